//! Why a resume missed, in the words of `wfx why-miss`.

use serde::Serialize;
use wf_answers::{ReportedCall, ReportedLaunch};
use wf_diff::Miss;
use wf_diff::explain::Origin;

use super::disclosure::Censor;
use crate::render::explanation::{self, ByteOptions, causes, origins};
use crate::render::{Page, Tone};

type Line = Vec<(Tone, String)>;

#[derive(Serialize)]
pub struct Block {
    /// Its lines are in columns, as a difference is. Otherwise each is a sentence.
    is_aligned: bool,
    lines: Vec<Line>,
}

pub fn blocks(launch: &ReportedLaunch, censor: &Censor<'_>) -> Vec<Block> {
    let Some(explanation) = &launch.explanation else { return Vec::new() };
    let mut page = Page::default();
    if censor.text(|| explanation::write(&mut page, explanation, ByteOptions::default())).is_none() {
        let later = explanation.lead().filter(|lead| explanation.first_miss.as_ref() != Some(*lead));
        for (heading, miss) in [("First miss:", explanation.first_miss.as_ref()), ("Reuse ends at:", later)] {
            if let Some(miss) = miss {
                write_without_text(&mut page, heading, miss, &launch.calls[miss.call.index.offset()], censor);
            }
        }
    }
    let owned = |line: Vec<(Tone, &str)>| line.into_iter().map(|(tone, text)| (tone, in_common_signs(text))).collect();
    let lines: Vec<Line> = page.toned_lines().filter(|line| !line.is_empty()).map(owned).collect();
    let is_aligned = |line: &Line| line[0].1.starts_with("    ") || line[0].0 == Tone::Faint && line.len() > 1;
    let block = |lines: &[Line]| Block { is_aligned: is_aligned(&lines[0]), lines: lines.to_vec() };
    lines.chunk_by(|a, b| is_aligned(a) == is_aligned(b)).map(block).collect()
}

/// Many fonts lack the signs that terminals use for white space.
fn in_common_signs(text: &str) -> String {
    text.replace('␠', "␣").replace('␊', "↵").replace('␉', "⇥")
}

fn write_without_text(page: &mut Page, heading: &str, miss: &Miss, call: &ReportedCall, censor: &Censor<'_>) {
    let (number, label) = (format!("call {}", call.place.index), censor.label(call));
    let title = if label == number { number } else { format!("{number} \"{label}\"") };
    let place = call.made_at.as_ref().map(|line| format!(" ({})", censor.line(line))).unwrap_or_default();
    let headline = format!(" {title}{place}: {}", causes::headline(miss));
    page.spans([(Tone::Strong, heading), (Tone::Plain, &headline)]);
    let sentences = |origin: &Origin| match origin {
        Origin::Args(_) => vec!["From the args.".into()],
        Origin::Result { call, .. } => vec![format!("From the result of call {}.", call.index)],
        Origin::Script(edit) => vec![format!("From an edit at line {}.", edit.line)],
        Origin::Budget { .. } => vec!["Probably from the budget, which differs on a resume.".into()],
        Origin::Client { .. } | Origin::Race { .. } | Origin::LostScript => origins::sentences(origin, miss),
    };
    let mut sentences: Vec<String> = miss.origins.iter().flat_map(sentences).collect();
    sentences.dedup();
    sentences.extend(miss.inferred.then(|| "The recorded keys do not confirm this.".into()));
    sentences.iter().for_each(|sentence| page.line(sentence));
}
