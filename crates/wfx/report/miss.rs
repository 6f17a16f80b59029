//! Why a resume missed, in the words of `wfx why-miss`.

use serde::Serialize;
use wf_core::Trace;
use wf_diff::explain::{CallRef, Origin};
use wf_diff::{Explanation, Miss};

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

pub fn blocks(explanation: &Explanation, trace: &Trace, censor: &Censor<'_>) -> Vec<Block> {
    let mut page = Page::default();
    if censor.text(|| explanation::write(&mut page, explanation, ByteOptions::default())).is_none() {
        let later = explanation.lead().filter(|lead| explanation.first_miss.as_ref() != Some(*lead));
        for (heading, miss) in [("First miss:", explanation.first_miss.as_ref()), ("Reuse ends at:", later)] {
            miss.inspect(|miss| write_without_text(&mut page, heading, miss, trace, censor));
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

fn write_without_text(page: &mut Page, heading: &str, miss: &Miss, trace: &Trace, censor: &Censor<'_>) {
    let title = |call: &CallRef| match censor.label(&trace[call.index]) {
        label if label == format!("call {}", call.index) => label,
        label => format!("call {} \"{label}\"", call.index),
    };
    let place = miss.call.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    let headline = format!(" {}{place}: {}", title(&miss.call), causes::headline(miss));
    page.spans([(Tone::Strong, heading), (Tone::Plain, &headline)]);
    let sentences = |origin: &Origin| match origin {
        Origin::Args(_) => vec!["From the args.".into()],
        Origin::Result { call, .. } => vec![format!("From the result of call {}.", call.index)],
        Origin::Script(_)
        | Origin::Client { .. }
        | Origin::Race { .. }
        | Origin::Budget { .. }
        | Origin::LostScript => origins::sentences(origin, miss),
    };
    let mut sentences: Vec<String> = miss.origins.iter().flat_map(sentences).collect();
    sentences.dedup();
    sentences.extend(miss.inferred.then(|| "The recorded keys do not confirm this.".into()));
    sentences.iter().for_each(|sentence| page.line(sentence));
}
