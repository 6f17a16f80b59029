//! Text that depends on a locale: collation, numbers and dates, as the client's engine gives them.
//!
//! Whatever has not been compared with the client is [`Refusal::Unmodelled`], never a guess.

mod bindings;
mod collator;
mod date;
mod number;

use icu_locale_core::Locale;
use serde_json::{Map, Value};

pub(super) use bindings::natives;

/// The client uses this whatever the machine's language is.
const DEFAULT_LOCALE: &str = "en-US";

/// The locales whose collation and decimal numbers were compared with the client's.
const COMPARED: &str = "bg ca cs da de de-AT de-DE el en en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-US es es-419 \
    es-AR es-ES es-MX et fi fi-FI fr fr-CA fr-FR he he-IL hi hi-IN hr hu id id-ID it it-IT ja ja-JP ko ko-KR lt lv ms nb \
    nb-NO nl nl-NL no pl pl-PL pt pt-BR pt-PT ro ru ru-RU sk sr sv sv-SE th th-TH tr tr-TR uk uk-UA vi vi-VN zh zh-CN \
    zh-Hans zh-Hans-CN zh-Hant zh-TW cs-CZ da-DK";

/// Why no text can be given.
#[derive(Debug, PartialEq)]
enum Refusal {
    /// The client throws a `RangeError` with this message.
    Range(String),
    /// The client throws a `TypeError` with this message.
    Type(&'static str),
    /// The client gives something that wfx cannot vouch for. Names the feature.
    Unmodelled(String),
}

/// The two arguments that every locale-dependent function takes.
struct Request {
    tag: String,
    locale: Locale,
    options: Map<String, Value>,
}

impl Request {
    fn new(tag: Option<&str>, options: Map<String, Value>) -> Result<Self, Refusal> {
        let tag = tag.filter(|tag| !["default", "und"].contains(tag)).unwrap_or(DEFAULT_LOCALE);
        let locale: Locale = tag.parse().map_err(|_| Refusal::Range(format!("invalid language tag: {tag}")))?;
        let tag = locale.to_string();
        if !COMPARED.split_whitespace().any(|known| known == tag) {
            return Err(Refusal::Unmodelled(format!("the locale {tag}")));
        }
        Ok(Self { tag, locale, options })
    }

    fn is_american(&self) -> bool {
        matches!(self.tag.as_str(), "en" | "en-US")
    }

    fn unmodelled(&self, what: &str) -> Refusal {
        Refusal::Unmodelled(format!("{what} in the locale {}", self.tag))
    }

    fn without(&self, names: &[&str]) -> Result<(), Refusal> {
        match names.iter().find(|name| self.options.contains_key(**name)) {
            Some(name) => Err(Refusal::Unmodelled(format!("the Intl option {name}"))),
            None => Ok(()),
        }
    }

    fn odd(&self, name: &str) -> Refusal {
        Refusal::Unmodelled(format!("the Intl option {name}: {}", self.options[name]))
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, Refusal> {
        self.options.get(name).map(|value| value.as_bool().ok_or_else(|| self.odd(name))).transpose()
    }

    fn text(&self, name: &str) -> Result<Option<&str>, Refusal> {
        self.options.get(name).map(|value| value.as_str().ok_or_else(|| self.odd(name))).transpose()
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, Refusal> {
        let find = |text| choices.iter().find(|(word, _)| *word == text).map(|(_, value)| *value);
        self.text(name)?.map(|text| find(text).ok_or_else(|| self.odd(name))).transpose()
    }

    fn count(&self, name: &str, least: i16, most: i16) -> Result<Option<i16>, Refusal> {
        let Some(value) = self.options.get(name) else { return Ok(None) };
        let count = value.as_f64().ok_or_else(|| self.odd(name))?;
        if count < least.into() || count > most.into() {
            return Err(Refusal::Range(format!("{name} is out of range")));
        }
        Ok(Some(count as i16))
    }
}
