//! A run as one HTML page that loads nothing.
//!
//! | File | Job |
//! |---|---|
//! | `launch`, `calls`, `lanes` | A launch's section: its calls, in lanes, on a time axis |
//! | `miss` | Why a resume missed |
//! | `ledger` | The chart of what was spent and saved |
//! | `disclosure` | Which of the user's text may be in the page. All of it passes through here |
//! | `geometry` | Positions as style rules, since the page's policy forbids inline styles |
//! | `target` | Where the page may be written |
//! | `page.html`, `page.css`, `page.js` | The page. It reads without its script, which opens and filters calls |

mod calls;
mod disclosure;
mod geometry;
mod lanes;
mod launch;
mod ledger;
mod miss;
pub mod target;

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use sha2::{Digest, Sha256};
use wf_answers::{Caveat, Wfx};
use wf_core::{History, RunId};
use wf_cost::Ledger;

pub use disclosure::Disclosure;

use self::calls::{Details, State};
use self::disclosure::Censor;
use self::geometry::Geometry;
use self::launch::LaunchView;
use self::ledger::Chart;
use crate::error::{CommandError, Result};
use crate::render::{money, words};

#[derive(Serialize)]
struct View<'a> {
    run_id: &'a RunId,
    name: Option<&'a str>,
    verdict: String,
    has_text: bool,
    states: Vec<StateCount>,
    chart: Chart,
    launches: Vec<LaunchView>,
    notes: Vec<Caveat>,
    wfx_version: &'static str,
}

#[derive(Serialize)]
struct StateCount {
    state: State,
    name: &'static str,
    calls: usize,
}

/// What the parts of a page share while it is put together.
struct Workshop<'a> {
    history: &'a History<'a>,
    wfx: &'a Wfx,
    censor: Censor<'a>,
    geometry: Geometry,
    details: Details,
}

pub fn html(wfx: &Wfx, history: &History<'_>, disclosure: Disclosure) -> Result<String> {
    let (run, ledger) = (history.run, Ledger::of(history, &wfx.prices));
    let censor = Censor::new(history, disclosure);
    let mut caveats = censor.run_caveats(run);
    caveats.note_cost(&ledger.total().without_journal(), &ledger.unpriced_models);
    caveats.note_prices(&wfx.prices);

    let mut workshop = Workshop { history, wfx, censor, geometry: Geometry::default(), details: Details::default() };
    let launches = run.launches.iter().zip(&ledger.launches);
    let mut launches: Vec<_> = launches.map(|(launch, books)| LaunchView::of(&mut workshop, launch, books)).collect();
    launches.iter_mut().for_each(|launch| launch.notes.retain(|note| !caveats.notes.contains(note)));
    let count = |state: State| {
        let calls = launches.iter().map(|launch| launch.calls_in(state)).sum();
        StateCount { state, name: state.name(), calls }
    };
    let view = View {
        run_id: run.id(),
        name: run.name(),
        verdict: verdict(&ledger),
        has_text: disclosure == Disclosure::Everything,
        states: State::ALL.into_iter().map(count).collect(),
        chart: Chart::of(&ledger, &mut workshop.geometry),
        launches,
        notes: caveats.notes,
        wfx_version: env!("CARGO_PKG_VERSION"),
    };
    render(&view, &workshop)
}

fn verdict(ledger: &Ledger) -> String {
    let (total, launches) = (ledger.total(), words::count(ledger.launches.len(), "launch"));
    match ledger.launches.iter().map(|launch| launch.calls_paid_again).sum() {
        0 => format!("{launches}. No finished call is known to have been paid for again."),
        calls => format!(
            "{launches}. Paid again for {}: {}.",
            words::count(calls, "finished call"),
            money::both(&total.paid_again)
        ),
    }
}

fn render(view: &View<'_>, workshop: &Workshop<'_>) -> Result<String> {
    // A browser drops carriage returns before it hashes, and a checkout may have added them.
    let style = [include_str!("page.css"), workshop.geometry.rules()].concat().replace('\r', "");
    let script = include_str!("page.js").replace('\r', "");
    let [style_hash, script_hash] = [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    // With no `<` in it, the data cannot end its element.
    let data = serde_json::to_string(&workshop.details)?.replace('<', "\\u003c");
    let [style, script, style_hash, script_hash, data] =
        [style, script, style_hash, script_hash, data].map(minijinja::Value::from_safe_string);
    let page = context! { run => Serde(view), style, script, style_hash, script_hash, data };
    // The name's ending turns on escaping for every other value.
    Environment::new().render_named_str("page.html", include_str!("page.html"), page).map_err(CommandError::new)
}
