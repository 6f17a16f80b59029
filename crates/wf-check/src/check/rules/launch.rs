//! `launch-refused`: what the client would not start.

use wf_core::Script;
use wf_core::script::{Refusal, with_program};
use wf_core::trace::Ending;

use super::Found;
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::{Finding, Place, Rule};

/// How far back from a parse error the backtick that caused it is looked for.
const SUSPECTS: usize = 40;
pub const BACKTICK_FIX: &str = "Write each backtick inside a template literal as \\`.";
pub const CLOCK_FIX: &str = "Pass the time or a seed in args, or vary prompts by their index.";

/// A phrase of the client's reason, and what to do about it.
const FIXES: [(&str, &str); 8] = [
    ("meta", "Begin the script with `export const meta = { name: '…', description: '…' }`, written out in literals."),
    ("import", "A script has no modules. Paste the code in, or have an agent run it."),
    ("CRLF", "Save the script with LF line ends."),
    ("UTF-16", "Save the script as UTF-8."),
    ("control character", "Write the character as an escape, such as \\u001b."),
    ("bytes", "Move data into args or into files that the agents read."),
    ("reserved", "Rename it."),
    ("await using", "Use try and finally."),
];

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut findings = Vec::new();
    // Only compiling finds some errors.
    if let Some(Ending::Refused(refusal)) = scenarios.first().map(|scenario| &scenario.trace.ending) {
        findings.push(refused(lab.script, refusal));
    }
    for child in &lab.scripts()[1..] {
        findings.extend(child.refusal(&lab.rules).map(|refusal| refused(child, &refusal)));
    }
    if let Some(place) = clock_use(lab.script, lab) {
        let fix = if lab.rules.quoted_clock_allowed {
            CLOCK_FIX
        } else {
            "This release refuses the words in strings and comments too: reword them, or pass the value in args."
        };
        let message = format!(
            "`{}` is refused in a script that is sent inline; from a file the script starts, and a call of it throws",
            place.text()
        );
        findings.push(Finding::new(Rule::LaunchRefused, place, message, fix));
    }
    findings.into()
}

/// Line ends that are refused only inline do not count: they are the file's, and a model that sends its text sends LF.
pub fn clock_use(script: &Script, lab: &Lab<'_>) -> Option<Place> {
    let span = script.inline_refusal(&lab.rules)?.span?;
    (!script.text()[span.clone()].starts_with(char::is_control)).then(|| Place::new(script, span))
}

pub fn refused(script: &Script, refusal: &Refusal) -> Finding {
    let Refusal { reason, span } = refusal;
    let place = span.clone().map_or_else(|| Place::of_line(script, 1), |span| Place::new(script, span));
    let is_syntax = reason.starts_with("Script parse error") || reason.starts_with("SyntaxError");
    if is_syntax && let Some(at) = stray_backtick(script.text(), place.span.start) {
        let message = "a backtick ends the template literal here, so the rest of the prompt is read as code";
        return Finding::new(Rule::LaunchRefused, Place::new(script, at..at + 1), message, BACKTICK_FIX)
            .also(place, reason);
    }
    let known = FIXES
        .iter()
        .find(|(phrase, _)| !is_syntax && reason.contains(phrase) && (*phrase != "meta" || !reason.contains("import")));
    let fix = known.map_or("A script is plain JavaScript in strict mode, with no type annotations.", |(_, fix)| fix);
    Finding::new(Rule::LaunchRefused, place, reason, fix)
}

/// The backtick that closed a literal too early, if that is why the parser failed at `error`.
fn stray_backtick(text: &str, error: usize) -> Option<usize> {
    let parses = |text: &str| with_program(text, |_| ()).is_ok();
    if text.len() > wf_core::script::MAX_SCRIPT_BYTES || parses(text) {
        return None;
    }
    let bare: Vec<usize> =
        text.match_indices('`').map(|(at, _)| at).filter(|at| !text[..*at].ends_with('\\')).collect();
    let escaped = |ticks: &[usize]| {
        let mut mended = text.to_owned();
        ticks.iter().rev().for_each(|at| mended.insert(*at, '\\'));
        mended
    };
    let is_followed_by_code =
        |at: usize| text[at + 1..].trim_start_matches(' ').starts_with([',', ')', ';', '\n', '\r']);
    let suspects = (0..bare.partition_point(|at| *at <= error)).rev().take(SUSPECTS);
    let mends = |nth: &usize| {
        let pair = if is_followed_by_code(bare[*nth]) { None } else { bare.get(*nth..nth + 2) };
        parses(&escaped(&bare[*nth..=*nth])) || pair.is_some_and(|pair| parses(&escaped(pair)))
    };
    // With several strays no one repair is enough, but the first has prose right behind it.
    let runs_into_prose = |nth: &usize| {
        let after = text.get(bare[*nth] + 1..error).unwrap_or(",");
        let opens_code =
            text[bare[*nth] + 1..].starts_with(|c: char| c.is_alphanumeric() || "-/.$<[{@#*_~".contains(c));
        opens_code
            && !after.contains(['\n', ',', ')'])
            && !text[..bare[*nth]].trim_end().ends_with(['(', '=', ',', '+'])
    };
    let nth = suspects.clone().find(mends).or_else(|| suspects.take(2).filter(runs_into_prose).max())?;
    // A fence is three in a row.
    Some(text[..bare[nth]].trim_end_matches('`').len())
}
