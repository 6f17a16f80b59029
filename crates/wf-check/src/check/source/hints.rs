//! The values that a script looks for in its answers. Stubs that offer them get further.

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use oxc_span::{GetSpan, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

#[derive(Default)]
pub struct Hints {
    /// By field name: `"done"` for `status`, from `reply.status === 'done'`.
    pub fields: FxHashMap<String, Vec<Value>>,
    /// For answers with no schema: `"LGTM"`, from `reply.includes('LGTM')`.
    pub phrases: Vec<Value>,
    /// It calls `split`, so the lines of a text may become calls.
    pub splits_text: bool,
    pub parses_json: bool,
    /// Each name that it reads as a field, with a dot or a pattern.
    pub read_fields: FxHashSet<String>,
    /// Fields that are only ever put into a text decide nothing; these are used in some other way too.
    decisive_fields: FxHashSet<String>,
    /// Fields that are put into a text, and are yet to be visited.
    quoted: FxHashSet<Span>,
}

fn add(values: &mut Vec<Value>, value: Value) {
    if !values.contains(&value) && value != "" {
        values.push(value);
    }
}

pub(super) fn literal(expression: &Expression<'_>) -> Option<Value> {
    match expression.without_parentheses() {
        Expression::StringLiteral(string) => Some(string.value.as_str().into()),
        Expression::NumericLiteral(number) => Some((number.value.ceil() as i64).into()),
        _ => None,
    }
}

/// The field or variable whose value this is, through calls such as `.trim()`.
fn subject<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.without_parentheses() {
        Expression::Identifier(name) => Some(name.name.as_str()),
        Expression::CallExpression(call) => subject(call.callee.get_member_expr()?.object()),
        Expression::ChainExpression(chain) => chain.expression.member_expression()?.static_property_name(),
        Expression::LogicalExpression(either) => subject(&either.left),
        other => other.as_member_expression()?.static_property_name(),
    }
}

impl Hints {
    /// Whether the value of a field by this name could change which calls are made.
    pub fn may_decide(&self, field: &str) -> bool {
        self.decisive_fields.contains(field)
    }

    fn note_read(&mut self, field: &str, is_only_quoted: bool) {
        self.read_fields.insert(field.into());
        if !is_only_quoted {
            self.decisive_fields.insert(field.into());
        }
    }

    pub(super) fn note(&mut self, node: AstKind<'_>) {
        match node {
            AstKind::TemplateLiteral(template) => self.quoted.extend(template.expressions.iter().map(GetSpan::span)),
            AstKind::StaticMemberExpression(member) => {
                let is_only_quoted = self.quoted.remove(&member.span);
                self.note_read(&member.property.name, is_only_quoted);
            }
            AstKind::BindingProperty(property) => {
                property.key.static_name().into_iter().for_each(|name| self.note_read(&name, false));
            }
            AstKind::ComputedMemberExpression(member) => {
                member.static_property_name().into_iter().for_each(|name| self.note_read(&name, false));
            }
            AstKind::BinaryExpression(test) if test.operator.is_equality() || test.operator.is_compare() => {
                for (side, other) in [(&test.left, &test.right), (&test.right, &test.left)] {
                    let value = literal(other);
                    let past = if test.operator.is_compare() { value.as_ref().and_then(Value::as_i64) } else { None };
                    self.field(side, past.map(|limit| limit.saturating_add(1).into()).or(value.clone()));
                    let is_text = matches!(side, Expression::CallExpression(_) | Expression::Identifier(_));
                    value.filter(|it| is_text && it.is_string()).into_iter().for_each(|it| add(&mut self.phrases, it));
                }
            }
            AstKind::SwitchStatement(switch) => {
                self.field(&switch.discriminant, switch.cases.iter().filter_map(|case| literal(case.test.as_ref()?)));
            }
            AstKind::CallExpression(call) => {
                let Some(callee) = call.callee.get_member_expr() else { return };
                let Some(argument) = call.arguments.first().and_then(|first| first.as_expression()) else { return };
                match (callee.static_property_name(), callee.object()) {
                    (Some("split" | "matchAll"), _) => self.splits_text = true,
                    (Some("parse"), _) => self.parses_json = true,
                    (Some("includes"), Expression::ArrayExpression(list)) => {
                        self.field(argument, list.elements.iter().filter_map(|item| literal(item.as_expression()?)));
                    }
                    (Some("includes" | "startsWith" | "endsWith"), text) => self.phrase(text, literal(argument)),
                    (Some("test" | "exec"), Expression::RegExpLiteral(regex)) => {
                        self.phrase(argument, matching(&regex.regex.pattern.text))
                    }
                    (Some("match"), text) => {
                        if let Expression::RegExpLiteral(regex) = argument {
                            self.phrase(text, matching(&regex.regex.pattern.text));
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn field(&mut self, of: &Expression<'_>, values: impl IntoIterator<Item = Value>) {
        let Some(name) = subject(of) else { return };
        values.into_iter().for_each(|value| add(self.fields.entry(name.into()).or_default(), value));
    }

    fn phrase(&mut self, of: &Expression<'_>, value: Option<Value>) {
        let value = value.filter(Value::is_string);
        self.field(of, value.clone());
        value.into_iter().for_each(|value| add(&mut self.phrases, value));
    }
}

/// A text that the pattern matches, if the stub knows its syntax.
pub(super) fn matching(pattern: &str) -> Option<Value> {
    texts_matching(pattern).into_iter().next().map(Value::from)
}

/// A few, so that each of a pattern's alternatives has a chance.
pub fn texts_matching(pattern: &str) -> Vec<String> {
    let schema = serde_json::json!({ "pattern": pattern });
    let tries = 1 + 3 * pattern.matches('|').count().min(4) as u64;
    let mut texts = Vec::new();
    for stub in (0..tries).map(wf_core::engine::Stub::new) {
        // For a pattern that it cannot read, the stub gives what it gives for none.
        let (text, unread) = (stub.value_for(&schema), stub.value_for(&Value::Null));
        if let Some(text) = text.as_str().filter(|text| unread != *text && !texts.iter().any(|known| known == text)) {
            texts.push(text.to_owned());
        }
    }
    texts
}
