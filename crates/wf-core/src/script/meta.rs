//! The `export const meta = { … }` that every script must begin with.

use oxc_ast::ast::{Declaration, Expression, ObjectPropertyKind, Program, Statement, VariableDeclarationKind};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::UnaryOperator;
use serde_json::{Map, Value};

use super::Refusal;

const RESERVED_KEYS: [&str; 3] = ["__proto__", "constructor", "prototype"];

/// What a script's `export const meta` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    /// The workflow's name.
    pub name: String,
    /// What it is for.
    pub description: String,
}

/// The meta, and the statement that declares it.
pub(super) fn read(program: &Program<'_>) -> Result<(Meta, Span), Refusal> {
    let first = program.body.first();
    let statement = first.map_or(Span::empty(0), GetSpan::span);
    let object = first.filter(|_| program.directives.is_empty()).and_then(declared_value).ok_or_else(|| {
        let reason = "`export const meta = { name, description, phases }` must be the FIRST statement in the script";
        Refusal::at(statement, reason)
    })?;
    let value = literal(object)?;
    let text = |field: &str| match value[field].as_str() {
        Some(text) if !text.is_empty() => Ok(text.to_owned()),
        _ => Err(Refusal::at(object.span(), format!("meta.{field} must be a non-empty string"))),
    };
    Ok((Meta { name: text("name")?, description: text("description")? }, statement))
}

fn declared_value<'a>(statement: &'a Statement<'a>) -> Option<&'a Expression<'a>> {
    let Statement::ExportDeclaration(export) = statement else { return None };
    let Declaration::VariableDeclaration(declaration) = &export.declaration else { return None };
    let [only] = declaration.declarations.as_slice() else { return None };
    let is_meta = declaration.kind == VariableDeclarationKind::Const && only.id.get_identifier_name()? == "meta";
    let value = only.init.as_ref()?.without_parentheses();
    (is_meta && matches!(value, Expression::ObjectExpression(_))).then_some(value)
}

fn literal(expression: &Expression<'_>) -> Result<Value, Refusal> {
    let impure = |span| Refusal::at(span, "meta must be a pure literal: no variables, calls, spreads or operators");
    Ok(match expression.without_parentheses() {
        Expression::StringLiteral(string) => string.value.as_str().into(),
        Expression::NumericLiteral(number) => number.value.into(),
        Expression::BooleanLiteral(boolean) => boolean.value.into(),
        Expression::NullLiteral(_) | Expression::RegExpLiteral(_) | Expression::BigIntLiteral(_) => Value::Null,
        Expression::TemplateLiteral(template) => template.single_quasi().ok_or(impure(template.span))?.as_str().into(),
        Expression::UnaryExpression(unary)
            if unary.operator == UnaryOperator::UnaryNegation && unary.argument.is_number_literal() =>
        {
            literal(&unary.argument)?.as_f64().map(|number| -number).into()
        }
        Expression::ArrayExpression(array) => {
            let items = array.elements.iter().map(|item| literal(item.as_expression().ok_or(impure(item.span()))?));
            items.collect::<Result<_, _>>()?
        }
        Expression::ObjectExpression(object) => {
            let fields = object.properties.iter().map(|property| match property {
                ObjectPropertyKind::ObjectProperty(field) if !field.computed => {
                    let name = field.key.static_name().ok_or(impure(field.span))?;
                    if RESERVED_KEYS.contains(&&*name) {
                        return Err(Refusal::at(field.span, format!("meta may not have a key named {name}")));
                    }
                    Ok((name.into_owned(), literal(&field.value)?))
                }
                _ => Err(impure(property.span())),
            });
            fields.collect::<Result<Map<_, _>, _>>()?.into()
        }
        other => return Err(impure(other.span())),
    })
}
