//! Tokens and dollars as people read them, with what is not known of them.

use wf_cost::estimate::RANGE_PERCENT;
use wf_cost::{Cost, Range};

/// Such as `940`, `6.2k`, `437k` or `1.1M`.
pub fn count(tokens: u64) -> String {
    let units = [(1_000_000_000, 'B'), (1_000_000, 'M'), (1_000, 'k')];
    // A figure that would round to 1000 of a unit takes the next.
    let Some((unit, suffix)) = units.into_iter().find(|(unit, _)| tokens >= unit - unit / 2000) else {
        return tokens.to_string();
    };
    match tokens.saturating_add(unit / 20) / (unit / 10) {
        tenths @ ..100 => format!("{}.{}{suffix}", tenths / 10, tenths % 10),
        _ => format!("{}{suffix}", tokens.saturating_add(unit / 2) / unit),
    }
}

/// Such as `437k`, or `≥437k` for a lower bound.
pub fn tokens(cost: &Cost) -> String {
    format!("{}{}", if cost.is_lower_bound { "≥" } else { "" }, count(cost.total_tokens()))
}

/// Such as `$1.32`, `≥$1.32` or `unpriced`.
pub fn dollars(cost: &Cost) -> String {
    let is_partial = cost.is_lower_bound || cost.unpriced_tokens > 0;
    cost.known_usd().map_or("unpriced".into(), |usd| format!("{}{usd}", if is_partial { "≥" } else { "" }))
}

/// For a sentence: `437k tokens ($1.32)`.
pub fn both(cost: &Cost) -> String {
    format!("{} tokens ({})", tokens(cost), dollars(cost))
}

/// For an estimate in a sentence: `about 437k tokens ($1.32)`.
pub fn about(cost: &Cost) -> String {
    format!("{}{}", if cost.is_lower_bound { "" } else { "about " }, both(cost))
}

/// The ends of a range: `$0.90-$2.10` or, with no price, `300k-700k tokens`.
pub fn span(Range { expected, low, high }: &Range) -> String {
    match expected.known_usd() {
        Some(_) => format!("{}-{}", low.usd, high.usd),
        None => format!("{}-{} tokens", count(low.total_tokens()), count(high.total_tokens())),
    }
}

/// For a sentence: `90% likely $0.90-$2.10`.
pub fn likely(range: &Range) -> String {
    format!("{RANGE_PERCENT}% likely {}", span(range))
}

/// Such as `37%`, for a share from 0 to 1. Only all and nothing are `100%` and `0%`.
pub fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "<1%".into(),
        100.0 if share < 1.0 => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

/// For a table: `437k $1.32`, `-` for nothing, `?` for nothing that is known.
pub fn cell(cost: &Cost) -> String {
    match cost.total_tokens() {
        0 if cost.is_lower_bound => "?".into(),
        0 => "-".into(),
        _ => format!("{} {}", tokens(cost), dollars(cost)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_round_into_the_next_unit() {
        let counts = [999, 1_000, 9_949, 9_950, 62_400, 436_800, 999_499, 999_500, 1_123_200, 231_400_000];
        let shown = ["999", "1.0k", "9.9k", "10k", "62k", "437k", "999k", "1.0M", "1.1M", "231M"];
        assert_eq!(counts.map(super::count), shown);
    }
}
