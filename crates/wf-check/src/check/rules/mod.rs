//! The rules, each in a file of its name or with its nearest kin.

mod always_fails;
mod bad_prompt;
mod budget;
mod endless;
mod fan_out;
mod gate;
mod globals;
pub mod launch;
mod null_crash;
mod optional;
mod options;
mod order;
mod racers;
mod retry;
mod schema;
mod silent_failure;
mod verdicts;

use super::lab::Lab;
use super::scenario::Scenario;
use super::search::Survey;
use super::{DeadEnd, Finding, Gap, Place};

type Check = fn(&Lab<'_>, &[Scenario], &Survey) -> Found;

/// The cheapest first, so that a check that runs out of time has done the most.
pub const ALL: [Check; 15] = [
    |lab, scenarios, _| launch::check(lab, scenarios),
    |lab, scenarios, _| globals::check(lab, scenarios),
    |lab, scenarios, _| schema::check(lab, scenarios),
    options::check,
    always_fails::check,
    |lab, scenarios, _| bad_prompt::check(lab, scenarios),
    |lab, scenarios, _| gate::check(lab, scenarios),
    |lab, scenarios, _| retry::check(lab, scenarios),
    |lab, scenarios, _| endless::check(lab, scenarios),
    |lab, scenarios, _| null_crash::check(lab, scenarios),
    |lab, scenarios, _| silent_failure::check(lab, scenarios),
    |lab, scenarios, _| order::check(lab, scenarios),
    |lab, scenarios, _| optional::check(lab, scenarios),
    |lab, scenarios, _| budget::check(lab, scenarios),
    |lab, scenarios, _| fan_out::check(lab, scenarios),
];

/// One rule's share of a [`Report`](super::Report).
#[derive(Default)]
pub struct Found {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub dead_end: Option<DeadEnd>,
    pub uncaught: Vec<Place>,
    pub carried_past_gate: Vec<Place>,
}

impl From<Vec<Finding>> for Found {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}
