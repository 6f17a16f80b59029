//! `Number.prototype.toLocaleString` and `Intl.NumberFormat`.

use fixed_decimal::{Decimal, Sign, SignDisplay, SignedRoundingMode, UnsignedRoundingMode};
use icu_decimal::DecimalFormatter;
use icu_decimal::options::GroupingStrategy;

use super::{Refusal, Request};

/// Locales, their percentage, their own currency, and an amount of it; `#` stands for the digits.
/// ICU4X has these only in an unstable crate, whose data would slow every start of the program.
const PATTERNS: &[(&[&str], &str, &str, &str)] = &[
    (&["en", "en-US"], "#%", "USD", "$#"),
    (&["en-GB"], "#%", "GBP", "£#"),
    (&["en-AU"], "#%", "AUD", "$#"),
    (&["en-CA"], "#%", "CAD", "$#"),
    (&["en-IN"], "#%", "INR", "₹#"),
    (&["de", "de-DE", "es", "es-ES"], "#\u{a0}%", "EUR", "#\u{a0}€"),
    (&["fr", "fr-FR"], "#\u{a0}%", "EUR", "#\u{a0}€"),
    (&["pt", "pt-BR"], "#%", "BRL", "R$\u{a0}#"),
    (&["ru", "ru-RU"], "#\u{a0}%", "RUB", "#\u{a0}₽"),
    (&["ja", "ja-JP"], "#%", "JPY", "￥#"),
    (&["ko", "ko-KR"], "#%", "KRW", "₩#"),
    (&["zh", "zh-CN"], "#%", "CNY", "¥#"),
];
/// Foreign currencies in American English.
const FOREIGN: &[(&str, &str)] = &[
    ("EUR", "€#"),
    ("GBP", "£#"),
    ("JPY", "¥#"),
    ("CNY", "CN¥#"),
    ("KRW", "₩#"),
    ("INR", "₹#"),
    ("BRL", "R$#"),
    ("CAD", "CA$#"),
    ("AUD", "A$#"),
    ("MXN", "MX$#"),
];
const WITHOUT_CENTS: [&str; 2] = ["JPY", "KRW"];
const SHORT: [&str; 5] = ["", "K", "M", "B", "T"];
const LONG: [&str; 5] = ["", " thousand", " million", " billion", " trillion"];

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Decimal,
    Percent,
    Currency,
}

/// The least and the most digits to show.
#[derive(Clone, Copy)]
enum Precision {
    Fraction(i16, i16),
    Significant(i16, i16),
    /// Whole numbers, but two significant digits if that is more.
    Compact,
}

pub(super) struct NumberFormat {
    digits: DecimalFormatter,
    style: Style,
    pattern: &'static str,
    /// What follows the digits for each power of a thousand.
    compact: Option<[&'static str; 5]>,
    precision: Precision,
    integer_digits: i16,
    sign: SignDisplay,
    is_english: bool,
}

impl NumberFormat {
    pub(super) fn new(request: &Request) -> Result<Self, Refusal> {
        request.without(&["numberingSystem", "roundingIncrement", "roundingPriority", "trailingZeroDisplay"])?;
        // Releases of the client group Italian thousands in different ways.
        if request.locale.id.language.as_str() == "it" {
            return Err(request.unmodelled("numbers"));
        }
        request.choice("roundingMode", &[("halfExpand", ())])?;
        request.choice("currencyDisplay", &[("symbol", ())])?;
        request.choice("currencySign", &[("standard", ())])?;
        let styles = [("decimal", Style::Decimal), ("percent", Style::Percent), ("currency", Style::Currency)];
        let style = request.choice("style", &styles)?.unwrap_or(Style::Decimal);
        let names = request.choice("compactDisplay", &[("short", SHORT), ("long", LONG)])?.unwrap_or(SHORT);
        let compact = request.choice("notation", &[("standard", None), ("compact", Some(names))])?.flatten();
        if compact.is_some()
            && (!request.is_american() || style == Style::Percent || (style, names) == (Style::Currency, LONG))
        {
            return Err(request.unmodelled("this compact notation"));
        }

        let currency = request.text("currency")?.map(str::to_ascii_uppercase);
        let fraction = match style {
            Style::Decimal => (0, 3),
            Style::Currency if compact.is_some() => (0, 0),
            Style::Currency if !WITHOUT_CENTS.contains(&currency.as_deref().unwrap_or_default()) => (2, 2),
            Style::Percent | Style::Currency => (0, 0),
        };
        let grouping = match request.flag("useGrouping")? {
            Some(false) => GroupingStrategy::Never,
            // ICU4X's `Always` leaves four digits ungrouped where the locale does.
            Some(true) if !request.is_american() => return Err(request.unmodelled("useGrouping: true")),
            None if compact.is_some() => GroupingStrategy::Min2,
            _ => GroupingStrategy::Auto,
        };
        let signs = [
            ("auto", SignDisplay::Auto),
            ("always", SignDisplay::Always),
            ("exceptZero", SignDisplay::ExceptZero),
            ("negative", SignDisplay::Negative),
            ("never", SignDisplay::Never),
        ];
        Ok(Self {
            digits: DecimalFormatter::try_new((&request.locale).into(), grouping.into())
                .map_err(|_| request.unmodelled("numbers"))?,
            style,
            is_english: request.locale.id.language.as_str() == "en",
            pattern: pattern(request, style, currency.as_deref())?,
            compact,
            precision: precision(request, fraction, compact.is_some())?,
            integer_digits: request.count("minimumIntegerDigits", 1, 21)?.unwrap_or(1),
            sign: request.choice("signDisplay", &signs)?.unwrap_or(SignDisplay::Auto),
        })
    }

    /// Formats a number given as JavaScript writes it, so that big integers keep their digits.
    pub(super) fn format(&self, number: &str) -> Result<String, Refusal> {
        let word = match number {
            "NaN" if self.is_english => Some("NaN"),
            "NaN" => return Err(Refusal::Unmodelled("NaN in languages other than English".into())),
            "Infinity" | "-Infinity" => Some("∞"),
            _ => None,
        };
        let digits = number.replace("NaN", "0").replace("Infinity", "1").replace("e+", "e");
        let mut value: Decimal =
            digits.parse().map_err(|_| Refusal::Unmodelled(format!("formatting the number {number}")))?;
        if self.style == Style::Percent {
            value.multiply_pow10(2);
            value.trim_start();
        }
        let mut suffix = "";
        if let Some(names) = self.compact {
            let group = |value: &Decimal| (value.nonzero_magnitude_start() / 3).clamp(0, 4);
            let scaled = |group: i16| {
                Decimal::new(value.sign, value.absolute.clone().multiplied_pow10(-3 * group).trimmed_start())
            };
            // Rounding can carry into the next group: 999,999 is 1M.
            let mut rounded = self.round(scaled(group(&value)));
            rounded.multiply_pow10(3 * group(&value));
            let group = group(&rounded);
            suffix = names[group as usize];
            value = scaled(group);
        }
        let mut value = self.round(value).with_sign_display(self.sign);
        value.pad_start(self.integer_digits);

        let signed = self.digits.format_to_string(&value);
        let unsigned = self.digits.format_to_string(&value.with_sign(Sign::None));
        let sign = signed.strip_suffix(&unsigned).unwrap_or_default();
        let digits = word.map_or(unsigned + suffix, str::to_owned);
        Ok(format!("{sign}{}", self.pattern.replace('#', &digits)))
    }

    fn round(&self, mut value: Decimal) -> Decimal {
        let after = |value: &Decimal, digits: i16| value.nonzero_magnitude_start() + 1 - digits;
        let last = match self.precision {
            Precision::Fraction(_, most) => -most,
            Precision::Significant(_, most) => after(&value, most),
            Precision::Compact => after(&value, 2).min(0),
        };
        value.round_with_mode(last, SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand));
        value.trim_end();
        let padded_to = match self.precision {
            Precision::Fraction(least, _) => -least,
            Precision::Significant(least, _) => after(&value, least),
            Precision::Compact => 0,
        };
        value.pad_end(padded_to);
        value
    }
}

fn pattern(request: &Request, style: Style, currency: Option<&str>) -> Result<&'static str, Refusal> {
    let row = PATTERNS.iter().find(|(tags, ..)| tags.contains(&request.tag.as_str()));
    match (style, currency) {
        (Style::Decimal, _) => Ok("#"),
        (Style::Percent, _) => row.map(|row| row.1).ok_or_else(|| request.unmodelled("percentages")),
        (Style::Currency, None) => Err(Refusal::Type("currency must be a string")),
        (Style::Currency, Some(code)) => {
            let own = row.filter(|row| row.2 == code).map(|row| row.3);
            let foreign = FOREIGN.iter().find(|row| row.0 == code && request.is_american()).map(|row| row.1);
            own.or(foreign).ok_or_else(|| request.unmodelled(&format!("the currency {code}")))
        }
    }
}

fn precision(request: &Request, (least, most): (i16, i16), compact: bool) -> Result<Precision, Refusal> {
    let fewest = request.count("minimumSignificantDigits", 1, 21)?;
    let significant = request.count("maximumSignificantDigits", fewest.unwrap_or(1), 21)?;
    if fewest.or(significant).is_some() {
        return Ok(Precision::Significant(fewest.unwrap_or(1), significant.unwrap_or(21)));
    }
    Ok(match (request.count("minimumFractionDigits", 0, 100)?, request.count("maximumFractionDigits", 0, 100)?) {
        (None, None) if compact => Precision::Compact,
        (None, None) => Precision::Fraction(least, most),
        (None, Some(most)) => Precision::Fraction(least.min(most), most),
        (Some(least), None) => Precision::Fraction(least, most.max(least)),
        (Some(least), Some(most)) if least <= most => Precision::Fraction(least, most),
        (Some(_), Some(_)) => {
            return Err(Refusal::Range("Computed minimumFractionDigits is larger than maximumFractionDigits".into()));
        }
    })
}
