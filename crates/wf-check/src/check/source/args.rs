//! Args made up from how a script uses them, for a check that was given none.

use std::collections::BTreeMap;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrowFunctionExpression, AssignmentExpression, BindingPattern, CallExpression, ChainElement, Expression,
    ForOfStatement, ForStatementLeft, FormalParameters, Function, MemberExpression, ObjectPropertyKind,
    VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator};
use oxc_syntax::scope::ScopeFlags;
use serde_json::Value;
use wf_core::{Json, Script};

use super::hints::{literal, matching};
use super::range;

const ITERATING: [&str; 8] = ["map", "flatMap", "forEach", "filter", "find", "some", "every", "sort"];
const OF_ARRAYS: [&str; 6] = ["join", "reduce", "push", "shift", "entries", "flat"];
/// Methods whose result is used as their receiver would be.
const KEEPING: [&str; 7] = ["trim", "toLowerCase", "filter", "slice", "sort", "concat", "toString"];

/// Two sets: one with only what the script needs, and one with every switch turned on.
pub fn made_up_args(script: &Script) -> [Json; 2] {
    let mut reader =
        Reader { text: script.text(), shapes: vec![Shape::default()], names: vec![("args".into(), Some(ShapeId(0)))] };
    _ = script.with_program(|program| reader.visit_program(program));
    [false, true].map(|switches_on| Json::of(&reader.value(ShapeId(0), "args", switches_on)))
}

/// An offset into [`Reader::shapes`].
#[derive(Clone, Copy, PartialEq)]
struct ShapeId(usize);

/// What the uses of one value say about it.
#[derive(Default)]
struct Shape {
    fields: BTreeMap<String, ShapeId>,
    item: Option<ShapeId>,
    is_number: bool,
    /// The script asks whether it is a string, and parses no JSON.
    may_be_text: bool,
    /// The first literal that it is compared with.
    expected: Option<Value>,
    /// The script has a value of its own for it, or asks whether it is there.
    has_default: bool,
    is_switch: bool,
    is_demanded: bool,
}

struct Reader<'t> {
    text: &'t str,
    shapes: Vec<Shape>,
    /// The variables in scope, innermost last, each with the part of the args that it holds.
    names: Vec<(String, Option<ShapeId>)>,
}

impl Reader<'_> {
    fn value(&self, id: ShapeId, name: &str, switches_on: bool) -> Value {
        let shape = &self.shapes[id.0];
        let is_wanted = |field: &Shape| field.is_demanded || !(field.has_default || (field.is_switch && !switches_on));
        let fields = shape.fields.iter().filter(|(_, field)| is_wanted(&self.shapes[field.0]));
        match (shape.item, &shape.expected) {
            _ if shape.may_be_text && shape.fields.is_empty() && !switches_on && id.0 == 0 => "stub-arg-text".into(),
            (Some(item), _) if id.0 != 0 || shape.fields.is_empty() => {
                (1..=2).map(|nth| self.value(item, &format!("{name}{nth}"), switches_on)).collect()
            }
            _ if !shape.fields.is_empty() => {
                let named = |key: &str| if id.0 == 0 { key.to_owned() } else { format!("{name}-{key}") };
                Value::Object(
                    fields.map(|(key, field)| (key.clone(), self.value(*field, &named(key), switches_on))).collect(),
                )
            }
            (_, Some(expected)) if switches_on || shape.is_demanded => expected.clone(),
            _ if shape.is_number => 2.into(),
            _ => format!("stub-arg-{name}").into(),
        }
    }

    fn part(&mut self, of: ShapeId, field: Option<&str>) -> ShapeId {
        let (new, shape) = (ShapeId(self.shapes.len()), &mut self.shapes[of.0]);
        let id = *match field {
            Some(field) => shape.fields.entry(field.into()).or_insert(new),
            None => shape.item.get_or_insert(new),
        };
        self.shapes.extend((id == new).then(Shape::default));
        id
    }

    /// The part of the args that this expression gives.
    fn resolve(&mut self, expression: &Expression<'_>) -> Option<ShapeId> {
        match expression.without_parentheses() {
            Expression::Identifier(name) => self.names.iter().rfind(|(known, _)| known == name.name.as_str())?.1,
            Expression::LogicalExpression(it) if it.operator == LogicalOperator::And => self.resolve(&it.right),
            Expression::LogicalExpression(it) => self.resolve(&it.left).or_else(|| self.resolve(&it.right)),
            Expression::ConditionalExpression(it) => {
                self.resolve(&it.consequent).or_else(|| self.resolve(&it.alternate))
            }
            Expression::CallExpression(call) => self.resolve_call(call),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.resolve_call(call),
                other => self.resolve_member(other.member_expression()?),
            },
            Expression::ObjectExpression(object) => object.properties.iter().find_map(|property| match property {
                ObjectPropertyKind::SpreadProperty(spread) => self.resolve(&spread.argument),
                ObjectPropertyKind::ObjectProperty(_) => None,
            }),
            other => self.resolve_member(other.as_member_expression()?),
        }
    }

    fn resolve_member(&mut self, member: &MemberExpression<'_>) -> Option<ShapeId> {
        let (of, name) = (self.resolve(member.object())?, member.static_property_name()?);
        // `args.join ? … : …` asks whether it is a list.
        (!["length", "join", "map", "forEach"].contains(&name)).then(|| self.part(of, Some(name)))
    }

    fn resolve_call(&mut self, call: &CallExpression<'_>) -> Option<ShapeId> {
        let method = call.callee.get_member_expr();
        if let Some(method) = method.filter(|it| it.static_property_name().is_some_and(|name| KEEPING.contains(&name)))
        {
            return self.resolve(method.object());
        }
        if call.callee.is_specific_member_access("Object", "assign") {
            return call.arguments.iter().rev().find_map(|given| self.resolve(given.as_expression()?));
        }
        // A function that is given all of the args, or reads them, is taken to be their parser.
        if call.callee.without_parentheses().is_function() && self.text[range(call.callee.span())].contains("args") {
            return Some(ShapeId(0));
        }
        let given = self.resolve(call.arguments.first()?.as_expression()?)?;
        let converts =
            ["String", "Number", "parseInt", "parseFloat"].iter().any(|name| call.callee.is_specific_id(name));
        self.shapes[given.0].is_number |= converts && !call.callee.is_specific_id("String");
        (converts || (given.0 == 0 && !call.callee.is_specific_id("agent"))).then_some(given)
    }

    fn bind(&mut self, pattern: &BindingPattern<'_>, to: Option<ShapeId>) {
        match (pattern, to) {
            (BindingPattern::BindingIdentifier(name), _) => self.names.push((name.name.to_string(), to)),
            (BindingPattern::ObjectPattern(object), Some(of)) => {
                for property in &object.properties {
                    let field = property.key.static_name().map(|name| self.part(of, Some(&name)));
                    self.bind(&property.value, field);
                }
            }
            (BindingPattern::AssignmentPattern(with_default), Some(id)) => {
                self.note_default(id, &with_default.right);
                self.bind(&with_default.left, to);
            }
            _ => self.names.extend(pattern.get_binding_identifiers().iter().map(|name| (name.name.to_string(), None))),
        }
    }

    /// An empty default would leave the script nothing to do.
    fn note_default(&mut self, id: ShapeId, default: &Expression<'_>) {
        match &self.text[range(default.span())] {
            "[]" if id.0 != 0 => drop(self.part(id, None)),
            "[]" | "{}" | "''" | "\"\"" => {}
            "null" | "false" | "undefined" => self.shapes[id.0].is_switch = true,
            _ => self.shapes[id.0].has_default |= self.resolve(default).is_none(),
        }
    }

    fn note_defaults(&mut self, of: ShapeId, defaults: &[ObjectPropertyKind<'_>]) {
        for property in defaults.iter().filter_map(|it| it.as_property()) {
            if let Some(name) = property.key.static_name() {
                let field = self.part(of, Some(&name));
                self.note_default(field, &property.value);
            }
        }
    }

    fn note(&mut self, expression: &Expression<'_>, change: impl FnOnce(&mut Shape)) {
        if let Some(id) = self.resolve(expression) {
            change(&mut self.shapes[id.0]);
        }
    }

    fn item_of(&mut self, list: &Expression<'_>) -> Option<ShapeId> {
        self.resolve(list).map(|list| self.part(list, None))
    }

    /// `item` is what the parameter at its offset is given.
    fn within(
        &mut self,
        parameters: &FormalParameters<'_>,
        item: Option<(usize, ShapeId)>,
        body: impl FnOnce(&mut Self),
    ) {
        let outer = self.names.len();
        for (offset, parameter) in parameters.items.iter().enumerate() {
            self.bind(&parameter.pattern, item.filter(|(at, _)| *at == offset).map(|(_, item)| item));
        }
        body(self);
        self.names.truncate(outer);
    }
}

impl<'a> Visit<'a> for Reader<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::LogicalExpression(it) if it.operator != LogicalOperator::And => {
                self.resolve(&it.left).into_iter().for_each(|id| self.note_default(id, &it.right));
            }
            // `{ rounds: 3, ...args }`
            AstKind::ObjectExpression(object) => {
                if let Some((ObjectPropertyKind::SpreadProperty(last), defaults)) = object.properties.split_last()
                    && let Some(of) = self.resolve(&last.argument)
                {
                    self.note_defaults(of, defaults);
                }
            }
            AstKind::IfStatement(it) => self.note(&it.test, |shape| shape.is_switch = true),
            AstKind::ConditionalExpression(it) => self.note(&it.test, |shape| shape.is_switch = true),
            AstKind::UnaryExpression(it)
                if it.operator == UnaryOperator::LogicalNot && !self.text[..it.span.start as usize].ends_with('!') =>
            {
                self.note(&it.argument, |shape| shape.is_demanded = true);
            }
            AstKind::ArrayExpression(list) => {
                for element in &list.elements {
                    if let oxc_ast::ast::ArrayExpressionElement::SpreadElement(spread) = element {
                        self.item_of(&spread.argument);
                    }
                }
            }
            AstKind::BinaryExpression(it) if it.operator.is_equality() => {
                if let Expression::UnaryExpression(asked) = &it.left
                    && asked.operator == UnaryOperator::Typeof
                    && it.right.is_specific_string_literal("string")
                    && !self.text.contains("JSON.parse")
                {
                    self.note(&asked.argument, |shape| shape.may_be_text = true);
                }
                let boolean = if let Expression::BooleanLiteral(it) = &it.right { Some(it.value.into()) } else { None };
                let is_switch = boolean.is_some();
                if let Some(value) = literal(&it.right).or(boolean) {
                    self.note(&it.left, |shape| {
                        (shape.expected, shape.is_switch) =
                            (shape.expected.take().or(Some(value)), shape.is_switch || is_switch)
                    });
                }
            }
            AstKind::BinaryExpression(it)
                if it.operator.is_compare()
                    || (it.operator.is_arithmetic() && it.operator != BinaryOperator::Addition) =>
            {
                [&it.left, &it.right].into_iter().for_each(|side| self.note(side, |shape| shape.is_number = true));
            }
            _ => {}
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        self.resolve_member(member);
        walk::walk_member_expression(self, member);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let method = call.callee.get_member_expr();
        let name = method.and_then(MemberExpression::static_property_name).unwrap_or_default();
        let first = call.arguments.first().and_then(|first| first.as_expression());
        let is_pipeline = call.callee.is_specific_id("pipeline");
        let item = match (method, first) {
            (Some(method), _) if ITERATING.contains(&name) || OF_ARRAYS.contains(&name) => {
                self.item_of(method.object())
            }
            (_, Some(list)) if is_pipeline || name == "isArray" => self.item_of(list),
            (Some(method), Some(text)) if name == "test" => {
                if let Expression::RegExpLiteral(regex) = method.object() {
                    // Without the `!` it is mostly what the script refuses.
                    let is_required = self.text[..call.span.start as usize].ends_with('!');
                    self.note(text, |shape| {
                        if is_required {
                            shape.expected = shape.expected.take().or(matching(&regex.regex.pattern.text));
                        }
                    });
                }
                None
            }
            // `Object.assign({ rounds: 3 }, args.limits)`
            (_, Some(Expression::ObjectExpression(defaults)))
                if name == "assign" && !defaults.properties.is_empty() =>
            {
                for given in call.arguments.iter().skip(1).filter_map(|it| it.as_expression()) {
                    if let Some(of) = self.resolve(given) {
                        self.shapes[of.0].has_default = true;
                        self.note_defaults(of, &defaults.properties);
                    }
                }
                None
            }
            (_, Some(number)) if ["isInteger", "isFinite", "min", "max"].contains(&name) => {
                self.note(number, |shape| shape.is_number = true);
                None
            }
            _ => None,
        };
        // A method's name is not a field.
        self.visit_expression(method.map_or(&call.callee, MemberExpression::object));
        for (offset, argument) in call.arguments.iter().enumerate() {
            match (argument.as_expression(), item) {
                (Some(Expression::ArrowFunctionExpression(callback)), Some(item)) if name != "reduce" => {
                    let at = usize::from(is_pipeline && offset > 1);
                    self.within(&callback.params, Some((at, item)), |this| {
                        walk::walk_arrow_function_expression(this, callback)
                    });
                }
                _ => self.visit_argument(argument),
            }
        }
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        walk::walk_variable_declarator(self, it);
        let to = it.init.as_ref().and_then(|value| self.resolve(value));
        self.bind(&it.id, to);
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        walk::walk_assignment_expression(self, it);
        if let Some(to) = self.resolve(&it.right)
            && it.operator.is_assign()
            && it.left.as_member_expression().is_none()
            && let Some(name) = it.left.get_identifier_name()
        {
            self.names.push((name.into(), Some(to)));
        }
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        self.visit_expression(&it.right);
        let (outer, item) = (self.names.len(), self.item_of(&it.right));
        if let ForStatementLeft::VariableDeclaration(declaration) = &it.left {
            declaration.declarations.iter().for_each(|declarator| self.bind(&declarator.id, item));
        }
        self.visit_statement(&it.body);
        self.names.truncate(outer);
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        self.within(&it.params, None, |this| walk::walk_function(this, it, flags));
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.within(&it.params, None, |this| walk::walk_arrow_function_expression(this, it));
    }
}
