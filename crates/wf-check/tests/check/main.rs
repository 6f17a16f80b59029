//! Tests of the checker. They are modules of one target, because each target costs a link.

mod advice;
mod costly;
mod count;
mod reach;
mod real_client;
mod realistic;
mod rules;
mod stub;

use wf_check::check::{Checker, GivenArgs, Report, Rule};
use wf_core::{ClientVersion, Script};

/// Empty `args` leave them unknown.
fn checker(args: &str, gates: &[&str]) -> Checker<'static> {
    Checker {
        args: if args.is_empty() { GivenArgs::Unknown } else { GivenArgs::Known(Some(args.parse().unwrap())) },
        gates: gates.iter().map(|gate| gate.parse().unwrap()).collect(),
        // How long a test takes depends on what else the machine does.
        deadline: std::time::Duration::MAX,
        ..Checker::new(ClientVersion::NEWEST_TESTED)
    }
}

/// The body starts on line 2.
fn script(body: &str) -> Script {
    Script::new(format!("export const meta = {{ name: 'test', description: 'Test' }}\n{body}"))
}

fn found(report: &Report) -> Vec<(Rule, u32)> {
    report.findings.iter().map(|finding| (finding.rule, finding.place.line)).collect()
}
