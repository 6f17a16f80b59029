//! A [`Report`] as one HTML page that loads nothing.
//!
//! | File | Job |
//! |---|---|
//! | `ledger`, `rankings` | The chart of what was spent and saved; the costliest calls, the slowest, and the models |
//! | `launch`, `time_axis`, `miss` | A launch's section: its calls, in lanes, on a time axis, and why it missed |
//! | `calls`, `details`, `pool` | A call in words; the data of the page's script; texts with their repeats stored once |
//! | `disclosure` | Which of the user's text may be in the page. All of it passes through here |
//! | `geometry` | Positions as style rules, since the page's policy forbids inline styles |
//! | `target` | Where the page may be written |
//! | `page.html`, `page.css` | The page. It reads without its script |
//! | `page.js`, `script/` | The script: `page.js` opens and filters calls, and uses the files in `script/` |

mod calls;
mod details;
mod disclosure;
mod geometry;
mod launch;
mod ledger;
mod miss;
mod pool;
mod rankings;
pub mod target;
mod time_axis;

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use sha2::{Digest, Sha256};
use wf_answers::{CallMark, Report};
use wf_core::RunId;
use wf_core::files::record::Status;

pub use disclosure::Disclosure;

use self::calls::Count;
use self::details::Details;
use self::disclosure::Censor;
use self::geometry::Geometry;
use self::launch::LaunchView;
use self::ledger::Chart;
use self::rankings::Rankings;
use crate::error::{CommandError, Result};
use crate::render::{money, words};

const SCRIPT: [&str; 7] = [
    include_str!("script/address.js"),
    include_str!("script/cover.js"),
    include_str!("script/details.js"),
    include_str!("script/folds.js"),
    include_str!("script/launches.js"),
    include_str!("script/order.js"),
    include_str!("page.js"),
];

#[derive(Serialize)]
struct View<'a> {
    run_id: &'a RunId,
    name: Option<&'a str>,
    verdict: String,
    has_text: bool,
    states: Vec<Count>,
    chart: Chart,
    #[serde(flatten)]
    rankings: Rankings,
    launches: Vec<LaunchView>,
    notes: Vec<String>,
    wfx_version: &'static str,
}

/// What the parts of a page share while it is put together.
struct Workshop<'a> {
    report: &'a Report,
    censor: Censor<'a>,
    geometry: Geometry,
    details: Details,
}

pub fn html(report: &Report, disclosure: Disclosure) -> Result<String> {
    let censor = Censor::new(report, disclosure);
    let mut workshop = Workshop { report, censor, geometry: Geometry::default(), details: Details::default() };
    let view = View {
        run_id: &report.run.run_id,
        name: report.run.name.as_deref(),
        verdict: verdict(report),
        has_text: disclosure == Disclosure::Everything,
        states: Count::all(&report.counts),
        chart: Chart::of(report, &mut workshop.geometry),
        rankings: Rankings::of(report, &workshop.censor),
        launches: report.launches.iter().map(|launch| LaunchView::of(&mut workshop, launch)).collect(),
        notes: workshop.censor.notes(&report.caveats),
        wfx_version: env!("CARGO_PKG_VERSION"),
    };
    render(&view, &workshop)
}

fn verdict(report: &Report) -> String {
    let mut sentences = vec![format!("{}.", words::count(report.launches.len(), "launch"))];
    if report.launches.last().is_some_and(|launch| launch.status == Status::Running) {
        sentences.push("The last is still running.".into());
    }
    let is_unverified = report.launches.iter().any(|launch| launch.caveats.unverified.is_some());
    sentences.push(match report.count(CallMark::PaidAgain) {
        0 if is_unverified => "wfx cannot tell whether a finished call was paid for again.".into(),
        0 => "No finished call is known to have been paid for again.".into(),
        calls => format!(
            "Paid again for {}: {}.",
            words::count(calls, "finished call"),
            money::both(&report.total.paid_again)
        ),
    });
    if let calls @ 1.. = report.count(CallMark::Served) {
        let saved = money::both(&report.total.saved_by_wfx);
        sentences.push(format!("wfx served {}, which saved {saved}.", words::count(calls, "call")));
    }
    match report.count(CallMark::Stale) {
        0 => {}
        1 => sentences.push("1 result is now stale.".into()),
        calls => sentences.push(format!("{calls} results are now stale.")),
    }
    sentences.join(" ")
}

fn render(view: &View<'_>, workshop: &Workshop<'_>) -> Result<String> {
    // A browser drops carriage returns before it hashes, and a checkout may have added them.
    let style = [include_str!("page.css"), workshop.geometry.rules()].concat().replace('\r', "");
    let script = SCRIPT.join("\n").replace('\r', "");
    let [style_hash, script_hash] = [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    // With no `<` in it, the data cannot end its element.
    let data = serde_json::to_string(&workshop.details)?.replace('<', "\\u003c");
    let [style, script, style_hash, script_hash, data] =
        [style, script, style_hash, script_hash, data].map(minijinja::Value::from_safe_string);
    let page = context! { run => Serde(view), style, script, style_hash, script_hash, data };
    // The name's ending turns on escaping for every other value.
    Environment::new().render_named_str("page.html", include_str!("page.html"), page).map_err(CommandError::new)
}
