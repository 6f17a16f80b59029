//! What reading a script tells, and copies of it that are edited to show more when they run.

mod args;
mod hints;
mod names;
pub mod probe;
mod silence;

use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use oxc_ast_visit::Visit;
use oxc_span::Span;
use wf_core::Script;
use wf_core::script::Lines;

pub use args::made_up_args;
pub use hints::Hints;
pub use names::FreeName;
use silence::Silence;

#[derive(Default)]
pub struct Outline {
    /// Each `agent(…)` with its line.
    pub agent_calls: Vec<(u32, Range<usize>)>,
    /// Each `budget.spent` and `budget.remaining`.
    pub budget_reads: Vec<Range<usize>>,
    /// Backticks that end a literal early and yet leave valid code, as in ``` `the `.md` files` ```.
    pub stray_backticks: Vec<usize>,
    pub names: Vec<FreeName>,
    pub hints: Hints,
    pub silences: Vec<Silence>,
}

impl Outline {
    pub fn of(script: &Script) -> Self {
        let outline = script.with_program(|program| {
            let lines = Lines::of(script.text());
            let mut reader = Reader { outline: Self::default(), templates: Vec::new(), lines: &lines };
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
