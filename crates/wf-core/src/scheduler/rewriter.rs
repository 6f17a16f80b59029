//! For a script that only approximates the calls that are wanted.

use super::Cache;
use crate::{Call, Json};

/// Changes or drops each call before the [`Cache`] is asked about it.
pub trait Rewriter {
    /// It may change anything, and must then set the key too. `cache` is for any calls that it adds of its own.
    fn rewrite(&mut self, call: &mut Call, cache: &mut dyn Cache) -> Rewrite;
}

/// What a [`Rewriter`] made of a call.
#[derive(Clone, Debug)]
pub enum Rewrite {
    /// The call is made, as it now stands.
    Keep,
    /// The call is left out of the trace and the chain, and the script is given this value.
    Omit(Json),
}
