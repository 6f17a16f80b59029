//! A copy of a script whose prompts say where each `undefined`, `NaN` and `[object …]` in them came from.
//!
//! Wherever a value becomes text, the first two characters of such a word give way to two private-use ones: what is known
//! about the value, and which expression gave it. The words in the script's own text are marked as its own. Lengths stay.

use std::collections::BTreeSet;
use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    CallExpression, ChainElement, ComputedMemberExpression, Expression, MemberExpression, NewExpression,
    TaggedTemplateExpression, TemplateLiteral,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::{BinaryOperator, UnaryOperator};
use rustc_hash::FxHashSet;
use wf_core::Script;

use super::{edited, range};

pub const WORDS: [&str; 3] = ["undefined", "NaN", "[object"];
const FIRST_KIND: u32 = 0xF8C0;
const FIRST_ID: u32 = 0xE000;
const LOOK_UPS: [&str; 14] = [
    "find",
    "findLast",
    "get",
    "at",
    "pop",
    "shift",
    "match",
    "exec",
    "split",
    "parse",
    "parseInt",
    "parseFloat",
    "Number",
    "getTime",
];

/// What is known about a marked value, in the order that probe.js has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Text that the script, its args or an answer spells out.
    Own,
    /// A field that an answer's schema lacks, or an object.
    Certain,
    /// A field of an answer that is text.
    Text,
    /// A field that some other object lacks.
    Script,
    /// It came through a variable, a function or arithmetic.
    Indirect,
    /// The same, after some look-up had found nothing.
    Lookup,
}

pub struct Mark {
    pub word: &'static str,
    /// The word with the class that follows `[object`.
    pub shown: String,
    pub origin: Origin,
    /// An offset into the expressions that [`probed`] listed.
    pub expression: usize,
}

pub fn marks_in(prompt: &str) -> impl Iterator<Item = Mark> {
    use Origin::*;
    prompt.chars().zip(prompt.char_indices().skip(1)).filter_map(|(kind, (at, id))| {
        let rest = &prompt[at + id.len_utf8()..];
        let (kind, id) = (u32::from(kind).checked_sub(FIRST_KIND)? as usize, u32::from(id).checked_sub(FIRST_ID)?);
        let origin = *[Own, Certain, Text, Script, Indirect, Lookup].get(kind / WORDS.len())?;
        let word = WORDS[kind % WORDS.len()];
        let class = rest.strip_prefix("bject ").and_then(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
        let shown = class.map_or_else(|| word.into(), |class| format!("{word} {class}]"));
        Some(Mark { word, shown, origin, expression: id as usize })
    })
}

/// Marks each of the words as [`Origin::Own`].
pub fn masked(text: &str) -> String {
    (FIRST_KIND..).zip(WORDS).fold(text.to_owned(), |text, (kind, word)| {
        let mark: String = [kind, FIRST_ID].into_iter().filter_map(char::from_u32).collect();
        text.replace(word, &(mark + &word[2..]))
    })
}

/// `shapes` is a JSON list of the answers' key lists. The expressions that can be marked are added to `expressions`.
pub fn probed(script: &Script, shapes: &str, expressions: &mut Vec<(Script, Range<usize>)>) -> Script {
    let mut prober = Prober {
        script,
        expressions,
        edits: Vec::new(),
        left_alone: FxHashSet::default(),
        operands: FxHashSet::default(),
        replacements: FxHashSet::default(),
    };
    _ = script
        .with_program(|program| program.body.iter().skip(1).for_each(|statement| prober.visit_statement(statement)));
    // Shorter words may well be a piece of a made-up text.
    let words: BTreeSet<_> =
        script.text().split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|it| it.len() > 2).collect();
    let words = Vec::from_iter(words).join(" ");
    let known = format!("function __wfxShapes() {{ return {shapes} }}\nfunction __wfxWords() {{ return ' {words} ' }}");
    edited(script, prober.edits, &format!("{known}\n{}", include_str!("probe.js")))
}

struct Prober<'s> {
    script: &'s Script,
    expressions: &'s mut Vec<(Script, Range<usize>)>,
    edits: Vec<(Range<usize>, String)>,
    /// Look-ups that cannot be wrapped or whose failure is provided for, and literals that are compared.
    left_alone: FxHashSet<Span>,
    /// Fields that take part in arithmetic.
    operands: FxHashSet<Span>,
    /// What the callbacks of `replace` give, which becomes text.
    replacements: FxHashSet<Span>,
}

fn is_text(expression: &Expression<'_>) -> bool {
    match expression.without_parentheses() {
        Expression::BinaryExpression(sum) => {
            sum.operator == BinaryOperator::Addition && (is_text(&sum.right) || is_text(&sum.left))
        }
        other => other.is_string_literal() || matches!(other, Expression::TemplateLiteral(_)),
    }
}

fn is_look_up(call: &CallExpression<'_>) -> bool {
    call.callee_name().is_some_and(|name| LOOK_UPS.contains(&name))
}

impl<'a> Prober<'_> {
    fn wrap(&mut self, span: Span, opening: &str, inside: impl FnOnce(&mut Self)) {
        let Range { start, end } = range(span);
        self.edits.push((start..start, format!(" {opening}(")));
        inside(self);
        self.edits.push((end..end, "))".into()));
    }

    /// For an expression whose value becomes text.
    fn show(&mut self, value: &Expression<'a>) {
        self.pass_through("__wfxShow", value);
    }

    fn pass_through(&mut self, probe: &str, value: &Expression<'a>) {
        if is_text(value) || self.expressions.len() >= (FIRST_KIND - FIRST_ID) as usize {
            return self.visit_expression(value);
        }
        let id = self.expressions.len();
        self.expressions.push((self.script.clone(), range(value.span())));
        match value {
            Expression::StaticMemberExpression(member) if !member.object.is_super() => {
                self.wrap(member.span, &format!("{probe}({id}, '{}', ", member.property.name), |this| {
                    this.wrap(member.object.span(), "__wfxOwner(", |this| this.visit_expression(&member.object));
                });
            }
            Expression::ComputedMemberExpression(member) if !member.object.is_super() => {
                self.wrap(member.span, &format!("{probe}({id}, '[]', "), |this| this.look_up(member));
            }
            Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::Typeof => {
                self.wrap(unary.span, "__wfxShow(-1, null, ", |this| this.visit_expression(value));
            }
            _ => self.wrap(value.span(), &format!("{probe}({id}, null, "), |this| this.visit_expression(value)),
        }
    }

    /// Turns `owner[key]` into a call, on the same lines.
    fn look_up(&mut self, member: &ComputedMemberExpression<'a>) {
        let (whole, owner, key) = (range(member.span), range(member.object.span()), range(member.expression.span()));
        let replace = |this: &mut Self, bytes: Range<usize>, code: &str| {
            let breaks = "\n".repeat(this.script.text()[bytes.clone()].matches('\n').count());
            this.edits.push((bytes, breaks + code));
        };
        replace(self, whole.start..owner.start, " __wfxAt((");
        self.visit_expression(&member.object);
        replace(self, owner.end..key.start, "), (");
        self.visit_expression(&member.expression);
        replace(self, key.end..whole.end, "))");
    }

    fn note_operand(&mut self, operand: &Expression<'a>) {
        self.operands.extend(operand.as_member_expression().map(GetSpan::span));
    }

    fn mask(&mut self, literal: Span) {
        let text = &self.script.text()[range(literal)];
        if !self.left_alone.contains(&literal) && WORDS.iter().any(|word| text.contains(word)) {
            self.edits.push((range(literal), masked(text)));
        }
    }

    /// Nothing inside `a?.[b].c` can be wrapped without ending the chain there.
    fn leave_links_alone(&mut self, mut link: &Expression<'a>) {
        loop {
            self.left_alone.insert(link.span());
            link = match (link, link.as_member_expression()) {
                (Expression::CallExpression(call), _) => &call.callee,
                (_, Some(member)) => member.object(),
                _ => return,
            };
        }
    }
}

impl<'a> Visit<'a> for Prober<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::StringLiteral(literal) => self.mask(literal.span),
            AstKind::BinaryExpression(test) if test.operator.is_equality() => {
                self.left_alone.extend([test.left.span(), test.right.span()])
            }
            AstKind::BinaryExpression(sum) if sum.operator.is_arithmetic() && !self.left_alone.contains(&sum.span) => {
                [&sum.left, &sum.right].into_iter().for_each(|operand| self.note_operand(operand));
            }
            AstKind::AssignmentExpression(sum) if sum.operator.is_arithmetic() => self.note_operand(&sum.right),
            AstKind::SwitchCase(case) => self.left_alone.extend(case.test.as_ref().map(GetSpan::span)),
            AstKind::UnaryExpression(unary) => self.left_alone.extend([unary.argument.without_parentheses().span()]),
            AstKind::LogicalExpression(either) if !matches!(either.right, Expression::ObjectExpression(_)) => {
                self.left_alone.extend([either.left.span()]);
                let inner = either.left.without_parentheses();
                self.left_alone.extend(matches!(inner, Expression::BinaryExpression(_)).then(|| inner.span()));
            }
            AstKind::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.leave_links_alone(&call.callee),
                other => other
                    .member_expression()
                    .map(MemberExpression::object)
                    .into_iter()
                    .for_each(|it| self.leave_links_alone(it)),
            },
            _ => {}
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        if self.replacements.remove(&expression.span()) {
            return self.show(expression);
        }
        if self.operands.remove(&expression.span()) {
            return self.pass_through("__wfxOperand", expression);
        }
        let may_find_nothing = match expression {
            Expression::ComputedMemberExpression(member)
                if !member.object.is_super() && !self.left_alone.contains(&member.span) =>
            {
                return self.look_up(member);
            }
            Expression::BinaryExpression(sum) if is_text(expression) => {
                self.show(&sum.left);
                return self.show(&sum.right);
            }
            Expression::ComputedMemberExpression(_) | Expression::ChainExpression(_) => true,
            Expression::CallExpression(call) => is_look_up(call),
            Expression::NewExpression(new) => new.callee.is_specific_id("Date"),
            Expression::UnaryExpression(unary) => unary.operator == UnaryOperator::UnaryPlus,
            _ => false,
        };
        let is_plain_chain = matches!(expression, Expression::ChainExpression(chain) if !self.script.text()[range(chain.span)].contains(['(', '[']));
        if may_find_nothing && !is_plain_chain && !self.left_alone.contains(&expression.span()) {
            self.wrap(expression.span(), "__wfxSaw(", |this| walk::walk_expression(this, expression));
        } else {
            walk::walk_expression(self, expression);
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.left_alone.insert(call.callee.without_parentheses().span());
        self.visit_expression(&call.callee);
        if let Some("replace" | "replaceAll") = call.callee_name()
            && let Some(Expression::ArrowFunctionExpression(callback)) =
                call.arguments.get(1).and_then(|it| it.as_expression())
        {
            self.replacements.extend(callback.get_expression().map(GetSpan::span));
        }
        for (offset, argument) in call.arguments.iter().enumerate() {
            match argument.as_expression() {
                Some(prompt) if offset == 0 && call.callee.is_specific_id("agent") => self.show(prompt),
                _ => self.visit_argument(argument),
            }
        }
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        self.visit_arguments(&new.arguments);
    }

    fn visit_template_literal(&mut self, template: &TemplateLiteral<'a>) {
        template.quasis.iter().for_each(|text| self.mask(text.span));
        template.expressions.iter().for_each(|value| self.show(value));
    }

    /// A tag gets the values themselves; what it returns is marked where that becomes text.
    fn visit_tagged_template_expression(&mut self, tagged: &TaggedTemplateExpression<'a>) {
        tagged.quasi.quasis.iter().for_each(|text| self.mask(text.span));
        tagged.quasi.expressions.iter().for_each(|value| self.visit_expression(value));
    }
}
