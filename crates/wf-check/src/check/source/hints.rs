//! The values that a script looks for in its answers. Stubs that offer them get further.

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use rustc_hash::FxHashMap;
use serde_json::Value;

#[derive(Default)]
pub struct Hints {
    /// By field name: `"done"` for `status`, from `reply.status === 'done'`.
    pub fields: FxHashMap<String, Vec<Value>>,
    /// For answers with no schema: `"LGTM"`, from `reply.includes('LGTM')`.
    pub phrases: Vec<Value>,
    /// It calls `split`, so the lines of a text may become calls.
    pub splits_text: bool,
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
    pub(super) fn note(&mut self, node: AstKind<'_>) {
        match node {
            AstKind::BinaryExpression(test) if test.operator.is_equality() || test.operator.is_compare() => {
                for (side, other) in [(&test.left, &test.right), (&test.right, &test.left)] {
                    let value = literal(other);
                    let past = value.as_ref().and_then(Value::as_i64).filter(|_| test.operator.is_compare());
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
                    (Some("split"), _) => self.splits_text = true,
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
    let text = wf_core::engine::Stub::new(0).value_for(&serde_json::json!({ "pattern": pattern }));
    text.as_str().is_some_and(|text| !text.starts_with("stub-")).then_some(text)
}
