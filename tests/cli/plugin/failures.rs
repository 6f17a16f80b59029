//! When wfx or its settings are at fault, the user hears of it.

use wf_record::Status;

use super::{assert_says, case, paid, record};
use crate::support::NEWEST;

const TWO_CALLS: &str = "await agent('One', { label: 'one' })\nreturn await agent('Two', { label: 'two' })";

#[test]
#[ignore = "runs a real client"]
fn without_the_binary_calls_run_and_the_user_is_told() {
    let launch = record(&case(TWO_CALLS, "[[step]]\nenv = { PATH = '/usr/bin:/bin' }"), NEWEST).remove(0);
    assert_eq!(paid(&launch), ["one", "two"]);
    assert_says(&launch.shown, "This workflow is unprotected");
    assert_says(&launch.told, "This workflow is unprotected");
}

#[test]
#[ignore = "runs a real client"]
fn if_wfx_dies_during_a_launch_calls_run_and_the_user_is_told() {
    let steps = "files = { 'dying/wfx' = '''#!/bin/sh\nexec timeout 2 \"$WFX\" \"$@\"''' }
                 [[agent]]\nmatch = 'One'\ndelay_ms = 4000
                 [[step]]\nbefore = 'chmod +x dying/wfx'\nenv = { PATH = 'dying:/usr/bin:/bin' }";
    let launch = record(&case(TWO_CALLS, steps), NEWEST).remove(0);
    assert_eq!(paid(&launch), ["one", "two"]);
    assert_says(&launch.shown, "This workflow is unprotected");
    assert_says(&launch.shown, "wfx ended");
}

#[test]
#[ignore = "runs a real client"]
fn a_mistake_in_the_settings_refuses_the_launch() {
    let launch = record(&case(TWO_CALLS, "[[step]]\nfiles = { '.claude/wfx.toml' = 'max_uds = 5' }"), NEWEST).remove(0);
    assert_eq!(launch.status, Status::Refused);
    assert!(launch.error.to_string().contains("max_uds"), "{}", launch.error);
    assert_says(&launch.shown, "max_uds");
}

#[test]
#[ignore = "runs a real client"]
fn a_client_without_mods_still_runs_the_hook() {
    let steps = "[[agent]]\nusage = { output_tokens = 100000 }\n[[step]]\nargs = '\"a\"'\n[[step]]\nargs = '\"a \"'";
    for release in ["2.1.207", "2.1.265"] {
        let launches = record(&case("return await agent(`Audit ${args}.`)", steps), release);
        assert_eq!(launches[1].status, Status::Refused, "{release}");
    }
}
