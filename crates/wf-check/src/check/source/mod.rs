//! What reading a script tells, and copies of it that are edited to show more when they run.

mod args;
mod hints;
mod names;
pub mod probe;
mod silence;
mod watch;

use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, ForStatement, ObjectExpression, ObjectProperty};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use wf_core::Script;
use wf_core::script::Lines;

pub use args::made_up_args;
pub use hints::{Hints, texts_matching};
pub use names::FreeName;
use silence::Silence;
pub use watch::{Event, Test, events_in, fingerprint, watched};

#[derive(Default)]
pub struct Outline {
    /// Each `agent(…)` with its line.
    pub agent_calls: Vec<(u32, Range<usize>)>,
    /// Each `budget.spent` and `budget.remaining`.
    pub budget_reads: Vec<Range<usize>>,
    /// Backticks that end a literal early and yet leave valid code, as in ``` `the `.md` files` ```.
    pub stray_backticks: Vec<usize>,
    /// Each loop that awaits something and does not count its rounds in its head, outermost first.
    pub open_loops: Vec<Range<usize>>,
    /// Each `model` in `meta.phases`, with the title of its phase.
    pub phase_models: Vec<(String, Range<usize>)>,
    pub names: Vec<FreeName>,
    pub hints: Hints,
    pub silences: Vec<Silence>,
}

impl Outline {
    pub fn of(script: &Script) -> Self {
        let outline = script.with_program(|program| {
            let lines = Lines::of(script.text());
            let mut reader =
                Reader { outline: Self::default(), templates: Vec::new(), lines: &lines, text: script.text() };
            reader.visit_program(program);
            let silences = silence::read(program, &reader.templates, &lines);
            Self { names: names::free_in(program), silences, ..reader.outline }
        });
        outline.unwrap_or_default()
    }
}

/// The first object pattern from byte `from` on that takes `field`, or else the last one before it.
pub fn pattern_with(script: &Script, field: &str, from: usize) -> Option<Range<usize>> {
    struct Patterns<'f>(&'f str, Vec<Range<usize>>);

    impl<'a> Visit<'a> for Patterns<'_> {
        fn enter_node(&mut self, node: AstKind<'a>) {
            if let AstKind::ObjectPattern(pattern) = node
                && pattern.properties.iter().any(|property| property.key.is_specific_static_name(self.0))
            {
                self.1.push(range(pattern.span));
            }
        }
    }

    let mut patterns = Patterns(field, Vec::new());
    script.with_program(|program| patterns.visit_program(program))?;
    patterns.1.iter().find(|span| span.end > from).or(patterns.1.last()).cloned()
}

/// Replaces ranges that do not overlap, and adds `functions`, which are hoisted, after the last line.
pub fn edited(script: &Script, mut edits: Vec<(Range<usize>, String)>, functions: &str) -> Script {
    // Stable, so that what opens or closes at the same byte stays nested.
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        text.extend([&script.text()[copied..range.start], &replacement]);
        copied = range.end;
    }
    Script::new(format!("{text}{}\n;{functions}", &script.text()[copied..]))
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

struct Reader<'l> {
    outline: Outline,
    templates: Vec<Span>,
    lines: &'l Lines,
    text: &'l str,
}

impl Reader<'_> {
    fn note_loop(&mut self, whole: Span) {
        if self.text[range(whole)].contains("await") {
            self.outline.open_loops.push(range(whole));
        }
    }

    /// Its test reads a name that its update changes.
    fn counts_its_rounds(&self, it: &ForStatement<'_>) -> bool {
        let words = |part: &Option<Expression<'_>>| -> Vec<&str> {
            let code = part.as_ref().map_or("", |part| &self.text[range(part.span())]);
            code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
        };
        words(&it.update).first().is_some_and(|counter| words(&it.test).contains(counter))
    }

    fn note_meta(&mut self, meta: &ObjectExpression<'_>) {
        let Some(Expression::ArrayExpression(phases)) = field(meta, "phases").map(|it| &it.value) else { return };
        for phase in phases.elements.iter().filter_map(|it| it.as_expression()) {
            if let Expression::ObjectExpression(phase) = phase
                && let Some(model) = field(phase, "model")
                && let Some(Expression::StringLiteral(title)) = field(phase, "title").map(|it| &it.value)
            {
                self.outline.phase_models.push((title.value.to_string(), range(model.span)));
            }
        }
    }
}

fn field<'o, 'a>(object: &'o ObjectExpression<'a>, name: &str) -> Option<&'o ObjectProperty<'a>> {
    object.properties.iter().filter_map(|it| it.as_property()).find(|it| it.key.is_specific_static_name(name))
}

impl<'a> Visit<'a> for Reader<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.outline.hints.note(node);
        match node {
            AstKind::CallExpression(call) if call.callee.is_specific_id("agent") => {
                self.outline.agent_calls.push((self.lines.at(call.span.start), range(call.span)));
            }
            AstKind::StaticMemberExpression(member)
                if member.object.is_specific_id("budget")
                    && ["spent", "remaining"].contains(&&*member.property.name) =>
            {
                self.outline.budget_reads.push(range(member.span));
            }
            AstKind::WhileStatement(it) => self.note_loop(it.span),
            AstKind::DoWhileStatement(it) => self.note_loop(it.span),
            AstKind::ForStatement(it) if !self.counts_its_rounds(it) => {
                self.note_loop(it.span);
            }
            AstKind::VariableDeclarator(it) if it.id.get_identifier_name().is_some_and(|name| name == "meta") => {
                if let Some(Expression::ObjectExpression(meta)) = &it.init
                    && self.text[..it.span.start as usize].trim_end().ends_with("export const")
                {
                    self.note_meta(meta);
                }
            }
            AstKind::TemplateLiteral(template) => self.templates.push(template.span),
            AstKind::TaggedTemplateExpression(tagged) => {
                let mut first = &tagged.tag;
                while let Some(member) = first.as_member_expression() {
                    first = member.object();
                }
                if let Expression::TemplateLiteral(template) = first {
                    self.outline.stray_backticks.push(template.span.end as usize - 1);
                }
            }
            _ => {}
        }
    }
}
