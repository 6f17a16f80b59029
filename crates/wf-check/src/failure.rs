//! The ways in which an agent fails, as a script sees them.

use wf_core::trace::Thrown;
use wf_core::{Json, Outcome, Rules};

const API_ERROR: &str = "API Error: 500 made up by wfx";

/// How an agent is made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// The API refused its requests.
    ApiError,
    /// The user skipped the call, which gives `null` on every release.
    Skipped,
    /// The agent of a call with a schema never returned an object.
    NoStructuredOutput,
}

impl Failure {
    /// What the script then gets on a release.
    pub fn outcome(self, rules: &Rules) -> Outcome {
        match self {
            Self::ApiError if rules.api_error_gives_null => Outcome::Null { error: API_ERROR.into() },
            Self::ApiError => Outcome::Result(Json::of(&API_ERROR.into())),
            Self::Skipped => Outcome::Null { error: "skipped by user".into() },
            Self::NoStructuredOutput => Outcome::Threw(Thrown::error(rules.no_structured_output_message())),
        }
    }
}
