//! Numbers, times and names as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use wf_core::files::record::Status;
use wf_core::{Call, Json, Millis, Run};

/// Such as `1 call` or `3 finished calls`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

/// At most `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() { text.into() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// In the local time zone.
pub fn time(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn duration(Millis(millis): Millis) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        1..60 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Completed => "completed",
        Status::Failed => "failed",
        Status::Stopped => "stopped",
        Status::Salvaged => "salvaged",
        Status::Unfinished => "unfinished",
    }
}

/// Such as `wf_8f5c6877-5fd (marketing-pack)`.
pub fn run_title(run: &Run) -> String {
    run.name().map_or_else(|| run.id().to_string(), |name| format!("{} ({})", run.id(), shortened(name, 60)))
}

/// Such as `call 3 "draft:email"`.
pub fn call_title(call: &Call) -> String {
    format!("call {} \"{}\"", call.index, shortened(&call.label, 60))
}

/// Such as `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// A string as its text, and anything else indented.
pub fn readable(value: &Json) -> String {
    value.as_string().unwrap_or_else(|| format!("{:#}", value.to_value()))
}
