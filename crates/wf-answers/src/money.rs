//! Tokens and dollars as people read them, with what is not known of them.

use wf_cost::Cost;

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
