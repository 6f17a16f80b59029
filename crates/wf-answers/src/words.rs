//! Numbers, times and names as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use wf_core::files::record::Status;
use wf_core::{CallIndex, Json, Millis};

/// Such as `1 call` or `3 finished calls`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

/// At most `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() { text.into() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// Such as `2027-01-31 14:05`.
pub fn time(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Such as `40 ms`, `1.5 s` or `2 min 5 s`.
pub fn duration(Millis(millis): Millis) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        1..60 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Such as `completed`.
pub fn status(status: Status) -> &'static str {
    match status {
        Status::Completed => "completed",
        Status::Failed => "failed",
        Status::Stopped => "stopped",
        Status::Salvaged => "salvaged",
        Status::Running => "running",
        Status::Unfinished => "unfinished",
    }
}

/// Such as `call 3 "draft:email"`.
pub fn call(index: CallIndex, label: &str) -> String {
    format!("call {index} \"{}\"", shortened(label, 60))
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
