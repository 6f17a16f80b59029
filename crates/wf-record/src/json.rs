//! JSON as JavaScript writes it.

use serde::de::DeserializeOwned;

/// Parses `text`, reading the escape of a lone surrogate as U+FFFD, as the client's keys do.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(text: &[u8]) -> Vec<u8> {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut clean = text.to_vec();
    let mut at = 0;
    while at < text.len() {
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                clean[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ if text[at] == b'\\' => 2,
            _ => 1,
        };
    }
    clean
}

#[test]
fn only_lone_surrogates_are_replaced() {
    let text: String = parse(br#""\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
    assert_eq!(text, "\u{fffd} \u{1f600} \\ud83d \u{fffd}");
}
