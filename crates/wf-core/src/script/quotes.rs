//! The pieces of a script that the client's errors quote, as in `null is not an object (evaluating 'a.b')`.
//!
//! QuickJS reports only the last name that it evaluated, so the operation that failed is the nearest one of its kind.
//! The client rewrites a script before it runs it, and quotes the rewritten text.

use oxc_ast::AstKind;
use oxc_ast::ast::{
    AssignmentOperator, CallExpression, Expression, ForStatementLeft, MemberExpression, Program, Statement,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::edits::Edits;
use crate::Rules;

/// Something in a script that can fail.
pub(crate) struct Spot {
    pub operation: Operation,
    /// Where QuickJS may say that it failed.
    reach: Span,
    pub quoted: Span,
}

pub(crate) enum Operation {
    /// With the property's name, unless that is computed.
    Read(Option<String>),
    Write(Option<String>),
    Call {
        callee: Span,
    },
    /// A `new`, a tagged template, a `delete`, or a call that fails at the same place as the call around it.
    Unclear,
    Spread,
    ForOf {
        list: Span,
    },
    ArrayPattern {
        value: Option<Span>,
    },
    ObjectPattern {
        first_name: Option<String>,
    },
}

#[derive(Default)]
pub(crate) struct Quotes {
    /// By where they end.
    spots: Vec<Spot>,
    /// The client's rewriting without its guards, and with them.
    edits: [Edits; 2],
}

impl Quotes {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let mut finder = Finder {
            spots: Vec::new(),
            edits: Default::default(),
            functions: vec![Function { is_async: true, ..Function::default() }],
            value: None,
        };
        finder.visit_program(program);
        finder.spots.sort_by_key(|spot| spot.reach.end);
        Self { spots: finder.spots, edits: finder.edits.map(Edits::sorted) }
    }

    /// The innermost wanted spot around this byte.
    pub fn around(&self, at: u32, wanted: impl Fn(&Operation) -> bool) -> Option<&Spot> {
        self.ending_after(at).find(|spot| spot.reach.start <= at && wanted(&spot.operation))
    }

    /// The first wanted spot that ends after this byte.
    pub fn next(&self, at: u32, wanted: impl Fn(&Operation) -> bool) -> Option<&Spot> {
        self.ending_after(at).find(|spot| wanted(&spot.operation))
    }

    fn ending_after(&self, at: u32) -> impl Iterator<Item = &Spot> {
        self.spots[self.spots.partition_point(|spot| spot.reach.end <= at)..].iter()
    }

    pub fn quote(&self, text: &str, span: Span, rules: &Rules) -> String {
        if rules.hardened_sandbox {
            self.edits[usize::from(rules.loop_guards)].apply(text, span.start..span.end)
        } else {
            span.source_text(text).to_owned()
        }
    }
}

/// One of the functions around the present node.
#[derive(Default)]
struct Function {
    is_async: bool,
    /// The arguments of its method calls so far, less those that have ended.
    method_arguments: Vec<Span>,
}

struct Finder {
    spots: Vec<Spot>,
    edits: [Edits; 2],
    functions: Vec<Function>,
    /// The latest pattern that is given a value, and that value.
    value: Option<(Span, Span)>,
}

impl Finder {
    fn add(&mut self, operation: Operation, reach: Span, quoted: Span) {
        self.spots.push(Spot { operation, reach, quoted });
    }

    fn wrap(&mut self, value: &Expression<'_>) {
        let span = value.without_parentheses().span();
        for edits in &mut self.edits {
            edits.insert(span.start, " __wRg$((");
            edits.insert(span.end, "))");
        }
    }

    fn guard(&mut self, at: u32, text: &str) {
        self.edits[1].insert(at, text);
    }

    fn guard_loop(&mut self, body: &Statement<'_>) {
        self.guard(body.span().start, "{__wRg$l();");
        self.guard(body.span().end, "}");
    }

    fn function(&mut self) -> &mut Function {
        self.functions.last_mut().expect("the top level is never left")
    }

    fn enter_function(&mut self, is_async: bool) {
        self.functions.push(Function { is_async, ..Function::default() });
    }

    fn call(&mut self, call: &CallExpression<'_>) {
        let (span, callee) = (call.span, call.callee.span());
        let around = &mut self.function().method_arguments;
        around.retain(|arguments| arguments.end > span.start);
        let is_unclear = around.iter().any(|arguments| arguments.contains_inclusive(span));
        // `JSON.stringify` and its kind are never missing.
        let is_built_in = |object: &Expression<'_>| {
            ["JSON", "Object", "Promise", "Math", "Array", "console"].iter().any(|name| object.is_specific_id(name))
        };
        if !is_unclear && call.callee.as_member_expression().is_some_and(|method| !is_built_in(method.object())) {
            around.push(Span::new(callee.end, span.end));
        }
        self.add(if is_unclear { Operation::Unclear } else { Operation::Call { callee } }, span, span);
    }

    fn array_pattern(&mut self, span: Span) {
        let value = self.value.filter(|(pattern, _)| *pattern == span).map(|(_, value)| value);
        self.add(Operation::ArrayPattern { value }, span, span);
    }
}

fn name_of(member: &MemberExpression<'_>) -> Option<String> {
    member.static_property_name().map(str::to_owned)
}

impl<'a> Visit<'a> for Finder {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let span = node.span();
        match node {
            AstKind::StaticMemberExpression(it) => {
                self.add(Operation::Read(Some(it.property.name.to_string())), span, span)
            }
            AstKind::ComputedMemberExpression(_) => self.add(Operation::Read(None), span, span),
            AstKind::AssignmentExpression(it) => {
                if let Some(member) =
                    it.left.as_member_expression().filter(|_| it.operator == AssignmentOperator::Assign)
                {
                    self.add(Operation::Write(name_of(member)), span, span);
                }
                self.value = Some((it.left.span(), it.right.span()));
            }
            AstKind::VariableDeclarator(it) => self.value = it.init.as_ref().map(|init| (it.id.span(), init.span())),
            AstKind::CallExpression(it) => self.call(it),
            AstKind::NewExpression(_) | AstKind::TaggedTemplateExpression(_) => {
                self.add(Operation::Unclear, span, span)
            }
            AstKind::UnaryExpression(it) if it.operator.is_delete() => self.add(Operation::Unclear, span, span),
            AstKind::SpreadElement(_) => self.add(Operation::Spread, span, span),
            AstKind::ArrayPattern(_) | AstKind::ArrayAssignmentTarget(_) => self.array_pattern(span),
            AstKind::ObjectPattern(it) => {
                let first = it.properties.first().filter(|property| !property.computed);
                let first_name = first.and_then(|property| property.key.static_name()).map(Into::into);
                self.add(Operation::ObjectPattern { first_name }, span, span);
            }
            AstKind::ForOfStatement(it) => {
                let start = match &it.left {
                    ForStatementLeft::VariableDeclaration(left) => match left.declarations.as_slice() {
                        [only] if only.id.is_binding_identifier() => only.span.start,
                        _ => left.span.start,
                    },
                    left => left.span().start,
                };
                let list = it.right.span();
                self.add(Operation::ForOf { list }, list, Span::new(start, list.end));
                self.guard_loop(&it.body);
            }
            AstKind::ForStatement(it) => self.guard_loop(&it.body),
            AstKind::ForInStatement(it) => self.guard_loop(&it.body),
            AstKind::WhileStatement(it) => self.guard_loop(&it.body),
            AstKind::DoWhileStatement(it) => self.guard_loop(&it.body),
            AstKind::FunctionBody(_) => self.guard(span.start + 1, "__wRg$l();"),
            AstKind::Function(it) => self.enter_function(it.r#async),
            AstKind::ArrowFunctionExpression(it) => {
                self.enter_function(it.r#async);
                if let Some(value) = it.body.as_expression() {
                    self.guard(value.without_parentheses().span().start, "__wRg$l()?0:");
                    if it.r#async {
                        self.wrap(value);
                    }
                }
            }
            AstKind::AwaitExpression(it) => self.wrap(&it.argument),
            AstKind::ReturnStatement(it) if self.function().is_async => {
                it.argument.iter().for_each(|value| self.wrap(value));
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if matches!(node, AstKind::Function(_) | AstKind::ArrowFunctionExpression(_)) {
            self.functions.pop();
        }
    }
}
