//! What calls that will run again changed when they ran before.

use wf_answers::RepeatedEffects;
use wf_core::files::transcript::{Effect, EffectKind};

use super::{Page, Tone, words};

/// How many calls are named, and how many files for each.
const MOST_NAMED: usize = 5;
const MOST_FILES: usize = 2;

pub fn write(page: &mut Page, calls: &[RepeatedEffects]) {
    if calls.is_empty() {
        return;
    }
    page.gap();
    let count = words::count(calls.len(), "call");
    page.toned(Tone::Warning, format!("{count} that will run again had side effects last time:"));
    for call in calls.iter().take(MOST_NAMED) {
        let deeds: Vec<_> = call.effects.chunk_by(|a, b| a.kind == b.kind).map(deed).collect();
        page.line(format!("  {} {}", words::call(call.index, &call.label), deeds.join("; ")));
    }
    if calls.len() > MOST_NAMED {
        page.line(format!("  and {} more, which --json lists", calls.len() - MOST_NAMED));
    }
}

/// Of effects of one kind, the certain ones first.
fn deed(effects: &[Effect]) -> String {
    let is_certain = effects[0].is_certain;
    let targets = effects.iter().filter(|it| it.is_certain == is_certain).filter_map(|it| it.target.as_deref());
    let targets: Vec<_> = targets.collect();
    let mut named: Vec<_> = targets.iter().take(MOST_FILES).map(|target| words::shortened(target, 100)).collect();
    named.extend((targets.len() > MOST_FILES).then(|| format!("and {} more", targets.len() - MOST_FILES)));
    let named = named.join(", ");
    let done = match effects[0].kind {
        EffectKind::OpenedPullRequest if named.is_empty() => "opened a pull request".into(),
        EffectKind::OpenedPullRequest => format!("opened a pull request ({named})"),
        EffectKind::Pushed => "pushed".into(),
        EffectKind::Committed => "committed".into(),
        EffectKind::WroteFile => {
            let files = if named.is_empty() { "files" } else { &named };
            format!("{} {files}", if is_certain { "wrote" } else { "written" })
        }
    };
    if is_certain { done } else { format!("may have {done}") }
}
