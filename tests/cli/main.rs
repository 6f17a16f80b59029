//! Tests of the `wfx` binary. They are modules of one target, because each target costs a link.

mod check;
mod cost;
mod docs;
mod estimator;
mod explaining;
mod fixture_format;
mod freeze;
mod hook;
mod hook_settings;
mod looking;
mod mock_client;
mod narrow_terminals;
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
mod slips;
mod suggestions;
mod support;
mod terminal;
