//! Tests of the `wfx` binary. They are modules of one target, because each target costs a link.

mod check;
mod cost;
mod docs;
mod engine_commands;
mod estimator;
mod explaining;
mod fixture_format;
mod freeze;
mod hook;
mod mock_client;
mod real_client;
mod real_files;
mod recordings;
mod report;
mod report_in_browser;
mod runaways;
mod salvage;
mod salvage_rule;
mod sandbox;
mod simulate;
mod support;
mod terminal;
