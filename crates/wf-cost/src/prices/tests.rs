use wf_core::Tokens;

use super::*;

const EACH: Tokens = Tokens::from_classes([1, 10, 100, 1_000, 10_000]);

fn price(prices: &Prices, model: &str, speed: Speed, requests: &[Tokens]) -> Option<f64> {
    let mut usage = Usage::default();
    requests.iter().for_each(|tokens| usage.add_request(&model.into(), speed, *tokens));
    prices.cost(&usage).known_usd().map(Usd::to_f64)
}

fn parse(models: &str) -> Result<Prices, PriceError> {
    Prices::parse(&format!(r#"{{"format_version": 1, "models": [{models}]}}"#), Path::new("p.json"))
}

const ROW: &str = r#"{"ids": ["claude-opus-5-6", "house"],
    "input": 1, "output": 0, "cache_write_5m": 0, "cache_write_1h": 0, "cache_read": 0}"#;

#[test]
fn each_class_has_its_own_price_under_every_spelling_of_the_model() {
    let prices = Prices::builtin();
    for model in [
        "claude-opus-4-5",
        "claude-opus-4-5-20251101[1m]",
        "claude-opus-4-5@20251101",
        "global.anthropic.claude-opus-4-5-20251101-v1:0",
        "anthropic/claude-opus-4.5",
    ] {
        assert_eq!(price(&prices, model, Speed::Standard, &[EACH]), Some(0.01588), "{model}");
    }
    assert_eq!(price(&prices, "claude-opus-4-5", Speed::Fast, &[EACH]), Some(0.03176));
    assert_eq!(price(&prices, "claude-opus-4-20250514", Speed::Standard, &[EACH]), Some(0.04764));
}

#[test]
fn an_unknown_model_is_not_priced_as_its_neighbour() {
    for model in ["claude-opus-5-9", "claude-opus-55", "opus", ""] {
        assert_eq!(price(&Prices::builtin(), model, Speed::Standard, &[EACH]), None, "{model}");
    }
}

#[test]
fn the_long_prompt_price_goes_by_each_request() {
    let read = |cache_read| Tokens { cache_read, ..Tokens::default() };
    let haiku = |requests: &[Tokens]| price(&Prices::builtin(), "claude-haiku-5-5", Speed::Standard, requests);
    assert_eq!(haiku(&[read(100_000), read(100_000)]), Some(0.002));
    assert_eq!(haiku(&[read(100_000), read(100_001)]), Some(0.00600005));
}

#[test]
fn a_file_overrides_only_the_models_that_it_names() {
    let prices = parse(ROW).unwrap();
    let of = |model| price(&prices, model, Speed::Standard, &[EACH]);
    assert_eq!(["claude-opus-5-6[1m]", "house", "claude-opus-5"].map(of), [1e-6, 1e-6, 0.01588].map(Some));
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    for (models, cause) in [
        (ROW.replace("\"output\": 0,", ""), "missing field `output`"),
        (ROW.replace("\"input\": 1", "\"input\": -1"), "-1 is out of range"),
        (ROW.replace("\"input\"", "\"long_promt\": 1, \"input\""), "unknown field `long_promt`"),
        (ROW.replace('}', r#", "long_prompt": {"over_tokens": 7, "multiplier": 2}}"#), "multiple of 50000"),
        (format!("{ROW},{ROW}"), "claude-opus-5-6 is listed twice"),
    ] {
        assert!(parse(&models).unwrap_err().to_string().contains(cause), "{cause}");
    }
    let newer = Prices::parse(r#"{"format_version": 2, "tiers": []}"#, Path::new("p.json"));
    assert!(matches!(newer, Err(PriceError::Newer { version: 2, .. })));
}

#[test]
fn a_region_has_a_premium_unless_the_model_is_old_or_the_file_prices_that_very_id() {
    let regional = ROW.replace("house", "eu.anthropic.claude-opus-5-6");
    for (prices, model, usd) in [
        (Prices::builtin(), "us.anthropic.claude-opus-4-5-20251101-v1:0", 0.017468),
        (Prices::builtin(), "us-gov.anthropic.claude-opus-4-5", 0.019056),
        (Prices::builtin(), "us.anthropic.claude-opus-4-1", 0.04764),
        (parse(&regional).unwrap(), "eu.anthropic.claude-opus-5-6", 1e-6),
        (parse(&regional).unwrap(), "us.anthropic.claude-opus-5-6", 1.1e-6),
    ] {
        assert_eq!(price(&prices, model, Speed::Standard, &[EACH]), Some(usd), "{model}");
    }
}

#[test]
fn an_entry_that_priced_nothing_is_named_with_the_models_that_kept_built_in_prices() {
    let prices =
        parse(&format!("{ROW},{}", ROW.replace(r#""claude-opus-5-6", "house""#, r#""claude-sonet-5""#))).unwrap();
    assert_eq!(prices.remarks(), []);
    for model in ["claude-opus-5.6", "claude-sonnet-5"] {
        price(&prices, model, Speed::Standard, &[EACH]);
    }
    let (entries, built_in) = (vec!["claude-sonet-5".into()], vec!["claude-sonnet-5".into()]);
    assert_eq!(prices.remarks(), [PriceRemark::UnusedEntries { entries, built_in }]);
}

#[test]
fn a_file_with_every_field_of_the_first_release_opens_whole() {
    let text = r#"{"format_version": 1, "as_of": "2027-02-01", "sources": ["Ours"], "fast_multiplier": 3, "models": [
        {"ids": ["claude-opus-5.6"], "input": 7, "output": 0, "cache_write_5m": 0, "cache_write_1h": 0, "cache_read": 0},
        {"ids": ["claude-opus-5-6"], "input": 1, "output": 0, "cache_write_5m": 0, "cache_write_1h": 0, "cache_read": 0,
         "long_prompt": {"over_tokens": 50000, "multiplier": 2}}]}"#;
    let prices = Prices::parse(text, Path::new("p.json")).unwrap();
    let long = Tokens { input: 1_000_000, ..Tokens::default() };
    assert_eq!(price(&prices, "claude-opus-5-6-20270101", Speed::Fast, &[long]), Some(6.0));
    assert_eq!(price(&prices, "claude-opus-5.6", Speed::Standard, &[long]), Some(7.0));
    assert_eq!((prices.as_of.as_deref(), &prices.sources[..]), (Some("2027-02-01"), &["Ours".to_owned()][..]));
}
