//! The list of commands in `wfx --help`, grouped by job.

use std::fmt::Write;

use clap::Command;

/// A command that is not named here is listed under [`OTHER`].
const JOBS: [(&str, &[&str]); 5] = [
    ("Protect your runs", &["doctor", "hook"]),
    ("See what ran, and what it cost", &["runs", "show", "watch", "cost", "report"]),
    ("Resume without paying twice", &["plan", "salvage", "args"]),
    ("Find out why a resume missed the cache", &["why-miss", "diff", "replay"]),
    ("Write and test a workflow", &["check", "freeze", "test", "simulate"]),
];
const OTHER: &str = "Other";

/// clap lists all commands under one heading, so the list goes into its template.
pub fn grouped_by_job(wfx: Command) -> Command {
    let heading = *wfx.get_styles().get_header();
    let shown: Vec<&Command> = wfx.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let has_job = |name: &&str| JOBS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<&str> = shown.iter().map(|command| command.get_name()).filter(|name| !has_job(name)).collect();
    let width = shown.iter().map(|command| command.get_name().len()).max().unwrap_or_default();

    let mut list = String::new();
    for (job, names) in JOBS.into_iter().chain([(OTHER, &others[..])]) {
        _ = writeln!(list, "{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| wfx.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            _ = writeln!(list, "  {:width$}  {about}", command.get_name());
        }
        list.push('\n');
    }
    wfx.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}\n\n\
         `wfx COMMAND --help` tells more of one command."
    ))
}
