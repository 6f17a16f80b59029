//! Comments such as `// wfx-ignore null-crash: the planner never fails`.

use std::ops::RangeInclusive;

use oxc_ast::ast::Program;
use oxc_span::Span;
use wf_core::script::Lines;

use super::range;
use crate::check::Rule;

const MARK: &str = "wfx-ignore";

pub struct Silence {
    /// Empty for every rule.
    rules: Vec<String>,
    lines: RangeInclusive<u32>,
}

impl Silence {
    pub fn covers(&self, rule: Rule, line: u32) -> bool {
        self.lines.contains(&line) && (self.rules.is_empty() || self.rules.iter().any(|name| name == rule.name()))
    }
}

/// A comment after code is about its own line, and one on a line of its own about the next line of code.
/// No comment can stand inside a template literal, so each of those counts as one line.
pub(super) fn read(program: &Program<'_>, templates: &[Span], lines: &Lines) -> Vec<Silence> {
    let text = program.source_text;
    let silence = |(offset, comment): (usize, &oxc_ast::Comment)| {
        let names = text[range(comment.content_span())].trim_start_matches(['*', ' ', '\t']).strip_prefix(MARK)?;
        let names = names.split(" --").next()?.trim_start_matches(':').split(':').next()?;
        let rules =
            names.split([',', ' ', '\t']).filter(|name| !name.is_empty()).map(|name| name.trim().into()).collect();
        let before = text[..comment.span.start as usize].rsplit('\n').next()?;
        let mut at = comment.span.start;
        if before.trim().is_empty() {
            let mut later = program.comments[offset..].iter().peekable();
            while let Some(skipped) = later.next_if(|next| next.span.start == at) {
                at = (text.len() - text[skipped.span.end as usize..].trim_start().len()) as u32;
            }
        }
        let line = lines.at(at);
        let touched =
            templates.iter().map(|it| (lines.at(it.start), lines.at(it.end))).filter(|it| it.0 == line || it.1 == line);
        let (first, last) = touched.fold((line, line), |all, one| (all.0.min(one.0), all.1.max(one.1)));
        Some(Silence { rules, lines: first..=last })
    };
    program.comments.iter().enumerate().filter_map(silence).collect()
}
