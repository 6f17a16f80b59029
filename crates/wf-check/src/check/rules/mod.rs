//! One file for each rule, and `optional`, which serves two.

mod bad_prompt;
mod budget;
mod fan_out;
mod gate;
mod globals;
pub mod launch;
mod null_crash;
mod optional;
mod order;
mod schema;

use super::lab::{Lab, Scenario};
use super::{Finding, Gap, Place};

pub const ALL: [fn(&Lab<'_>, &[Scenario]) -> Found; 10] = [
    launch::check,
    globals::check,
    order::check,
    gate::check,
    null_crash::check,
    bad_prompt::check,
    optional::check,
    budget::check,
    fan_out::check,
    schema::check,
];

/// One rule's share of a [`Report`](super::Report).
#[derive(Default)]
pub struct Found {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub uncaught: Vec<Place>,
}

impl From<Vec<Finding>> for Found {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}
