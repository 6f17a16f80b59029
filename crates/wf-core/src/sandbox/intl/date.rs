//! `toLocaleDateString` and its kin, and `Intl.DateTimeFormat`: American English, and plain dates in a few more locales.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Refusal, Request};

/// A date with no options, as a `strftime` pattern.
const PLAIN_DATES: &[(&[&str], &str)] = &[
    (&["en-CA", "sv", "sv-SE"], "%Y-%m-%d"),
    (&["en-GB", "fr", "fr-FR", "pt", "pt-BR"], "%d/%m/%Y"),
    (&["de", "de-DE"], "%-d.%-m.%Y"),
    (&["ja", "ja-JP", "zh", "zh-CN"], "%Y/%-m/%-d"),
];

/// What the function that was called shows when the options name no field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateParts {
    Date,
    Time,
    Both,
    /// `Intl.DateTimeFormat`: a date, unless any field is named.
    Any,
}

pub(super) struct DateFormat {
    pattern: String,
    zone: TimeZone,
}

impl DateFormat {
    pub(super) fn new(request: &Request, parts: DateParts) -> Result<Self, Refusal> {
        request.without(&[
            "calendar",
            "numberingSystem",
            "era",
            "dayPeriod",
            "fractionalSecondDigits",
            "timeZoneName",
        ])?;
        request.without(&["hourCycle", "dateStyle", "timeStyle"])?;
        let zone = match request.text("timeZone")? {
            Some(name) => TimeZone::get(name).map_err(|_| request.odd("timeZone"))?,
            None => TimeZone::system(),
        };
        let (date, time) = (date_pattern(request)?, time_pattern(request)?);
        let named = date.is_some() || time.is_some();
        if !request.is_american() {
            let plain = PLAIN_DATES.iter().find(|(tags, _)| tags.contains(&request.tag.as_str()));
            return match plain.filter(|_| !named && matches!(parts, DateParts::Date | DateParts::Any)) {
                Some((_, pattern)) => Ok(Self { pattern: (*pattern).to_owned(), zone }),
                None => Err(request.unmodelled("this date format")),
            };
        }
        let adds_date = parts == DateParts::Date || (!named && parts != DateParts::Time);
        let adds_time = parts == DateParts::Time || (!named && parts == DateParts::Both);
        let full_time = if request.flag("hour12")? == Some(false) { "%H:%M:%S" } else { "%-I:%M:%S %p" };
        let date = date.or_else(|| adds_date.then(|| "%-m/%-d/%Y".to_owned()));
        let time = time.or_else(|| adds_time.then(|| full_time.to_owned()));
        let pattern = match (date, time) {
            (Some(date), Some(time)) if !date.contains('d') => {
                return Err(request.unmodelled(&format!("the date format {date} {time}")));
            }
            (Some(date), Some(time)) => format!("{date}{}{time}", if date.contains("%B") { " at " } else { ", " }),
            (date, time) => date.or(time).unwrap_or_default(),
        };
        Ok(Self { pattern, zone })
    }

    pub(super) fn format(&self, epoch_ms: f64) -> Result<String, Refusal> {
        let moment =
            Timestamp::from_millisecond(epoch_ms as i64).map(|moment| moment.to_zoned_datetime(self.zone.clone()));
        match moment {
            // Before 1583 the client's calendar is the Julian one.
            Ok(moment) if moment.year() > 1582 => Ok(moment.strftime(&self.pattern).to_string()),
            _ => Err(Refusal::Unmodelled("dates before 1583 or after 9999 as text".to_owned())),
        }
    }
}

fn date_pattern(request: &Request) -> Result<Option<String>, Refusal> {
    let weekday = request.choice("weekday", &[("long", "%A"), ("short", "%a")])?;
    let year = request.choice("year", &[("numeric", "%Y"), ("2-digit", "%y")])?;
    let month = request.choice("month", &[("numeric", "%-m"), ("2-digit", "%m"), ("short", "%b"), ("long", "%B")])?;
    let day = request.choice("day", &[("numeric", "%-d"), ("2-digit", "%d")])?;
    let in_words = matches!(month, Some("%b" | "%B"));
    let date = match (month, day, year) {
        (None, None, None) => return Ok(weekday.map(str::to_owned)),
        (Some(month), Some(day), Some(year)) if in_words => format!("{month} {day}, {year}"),
        (Some(month), Some(day), Some(year)) => format!("{month}/{day}/{year}"),
        (Some(month), Some(day), None) => format!("{month}{}{day}", if in_words { ' ' } else { '/' }),
        (Some(month), None, Some(year)) if weekday.is_none() => {
            format!("{month}{}{year}", if in_words { ' ' } else { '/' })
        }
        (Some(one), None, None) | (None, Some(one), None) | (None, None, Some(one)) if weekday.is_none() => {
            one.to_owned()
        }
        _ => return Err(request.unmodelled("this choice of date fields")),
    };
    Ok(Some(weekday.map_or(date.clone(), |weekday| format!("{weekday}, {date}"))))
}

fn time_pattern(request: &Request) -> Result<Option<String>, Refusal> {
    let hour = request.choice("hour", &[("numeric", "%-I"), ("2-digit", "%I")])?;
    let minute = request.choice("minute", &[("numeric", ":%M"), ("2-digit", ":%M")])?;
    let second = request.choice("second", &[("numeric", ":%S"), ("2-digit", ":%S")])?;
    let rest = format!("{}{}", minute.unwrap_or_default(), second.unwrap_or_default());
    match (hour, minute, second) {
        (None, None, None) => Ok(None),
        (None, ..) | (_, None, Some(_)) => Err(request.unmodelled("this choice of time fields")),
        _ if request.flag("hour12")? == Some(false) => Ok(Some(format!("%H{rest}"))),
        (Some(hour), ..) => Ok(Some(format!("{hour}{rest} %p"))),
    }
}

/// The words in brackets that end `Date.prototype.toString`.
pub(super) fn local_zone_name(epoch_ms: f64) -> Result<&'static str, Refusal> {
    let zone = TimeZone::system();
    let moment = Timestamp::from_millisecond(epoch_ms as i64).unwrap_or_default();
    let offset = zone.to_offset_info(moment);
    Ok(match (offset.abbreviation(), offset.offset().seconds() / 60) {
        ("UTC", 0) => "Coordinated Universal Time",
        ("BST", 60) => "British Summer Time",
        ("CET", 60) => "Central European Standard Time",
        ("CEST", 120) => "Central European Summer Time",
        ("IST", 330) => "India Standard Time",
        ("JST", 540) => "Japan Standard Time",
        ("KST", 540) => "Korean Standard Time",
        ("EST", -300) => "Eastern Standard Time",
        ("EDT", -240) => "Eastern Daylight Time",
        ("CST", -360) => "Central Standard Time",
        ("CDT", -300) => "Central Daylight Time",
        ("MST", -420) => "Mountain Standard Time",
        ("MDT", -360) => "Mountain Daylight Time",
        ("PST", -480) => "Pacific Standard Time",
        ("PDT", -420) => "Pacific Daylight Time",
        (other, _) => return Err(Refusal::Unmodelled(format!("the name of the time zone {other} in a date's text"))),
    })
}
