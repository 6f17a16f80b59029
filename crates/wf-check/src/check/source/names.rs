//! The names that a script uses and nowhere declares.

use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, Program, SimpleAssignmentTarget};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::{BinaryOperator, UnaryOperator};
use rustc_hash::FxHashSet;

use super::range;

pub struct FreeName {
    pub name: String,
    /// Its first use that nothing guards.
    pub unguarded: Option<Range<usize>>,
    /// Outside strict mode that declares it.
    pub is_assigned: bool,
}

/// Scopes are not told apart: a name that is declared anywhere is left to the runs.
pub(super) fn free_in(program: &Program<'_>) -> Vec<FreeName> {
    let mut reader = Reader::default();
    // The client takes `meta` out before it runs the rest.
    program.body.iter().skip(1).for_each(|statement| reader.visit_statement(statement));
    let Reader { declared, assigned, used, mut tested, branches, tries, api_calls } = reader;

    tested.retain(|(name, _)| !declared.contains(name));
    let mut feature_tests: Vec<u32> = tested.iter().filter(|(name, _)| *name != "args").map(|(_, at)| *at).collect();
    feature_tests.sort_unstable();
    let holds = |span: Span, sorted: &[u32]| {
        sorted.get(sorted.partition_point(|at| *at < span.start)).is_some_and(|at| *at < span.end)
    };
    let mut guarded: Vec<_> =
        branches.iter().filter(|(test, _)| holds(*test, &feature_tests)).map(|(_, whole)| *whole).collect();
    // A `try` around the workflow's own steps only hides that they never get to run.
    guarded.extend(tries.iter().filter(|block| !holds(**block, &api_calls)));
    guarded.sort_unstable_by_key(|span| span.start);

    let tested: FxHashSet<&str> = tested.into_iter().map(|(name, _)| name).collect();
    let (mut guarded, mut guarded_until) = (guarded.into_iter().peekable(), 0);
    let mut free = std::collections::BTreeMap::new();
    for (name, span) in used.into_iter().filter(|(name, _)| !declared.contains(name) && *name != "arguments") {
        while let Some(guard) = guarded.next_if(|guard| guard.start <= span.start) {
            guarded_until = guarded_until.max(guard.end);
        }
        let first: &mut Option<_> = free.entry(name).or_default();
        if span.start >= guarded_until && !tested.contains(name) {
            first.get_or_insert(range(span));
        }
    }
    let describe =
        |(name, unguarded): (&str, _)| FreeName { name: name.into(), unguarded, is_assigned: assigned.contains(name) };
    free.into_iter().map(describe).collect()
}

#[derive(Default)]
struct Reader<'a> {
    declared: FxHashSet<&'a str>,
    assigned: FxHashSet<&'a str>,
    /// In the order of the text, as are `api_calls`.
    used: Vec<(&'a str, Span)>,
    /// Names whose presence the script asks about, and where.
    tested: Vec<(&'a str, u32)>,
    /// Each condition, with all that it decides.
    branches: Vec<(Span, Span)>,
    tries: Vec<Span>,
    api_calls: Vec<u32>,
}

impl<'a> Visit<'a> for Reader<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::BindingIdentifier(binding) => drop(self.declared.insert(binding.name.as_str())),
            AstKind::IdentifierReference(reference) => self.used.push((reference.name.as_str(), reference.span)),
            AstKind::UnaryExpression(unary) if unary.operator == UnaryOperator::Typeof => {
                if let Expression::Identifier(name) = unary.argument.without_parentheses() {
                    self.tested.push((name.name.as_str(), name.span.start));
                }
            }
            AstKind::StaticMemberExpression(member) if member.object.is_specific_id("globalThis") => {
                self.tested.push((member.property.name.as_str(), member.span.start));
            }
            AstKind::BinaryExpression(test)
                if test.operator == BinaryOperator::In && test.right.is_specific_id("globalThis") =>
            {
                if let Expression::StringLiteral(name) = &test.left {
                    self.tested.push((name.value.as_str(), test.span.start));
                }
            }
            AstKind::IfStatement(it) => self.branches.push((it.test.span(), it.span)),
            AstKind::ConditionalExpression(it) => self.branches.push((it.test.span(), it.span)),
            AstKind::LogicalExpression(it) => self.branches.push((it.left.span(), it.span)),
            AstKind::TryStatement(it) if it.handler.is_some() => self.tries.push(it.block.span),
            AstKind::CallExpression(call)
                if ["agent", "parallel", "pipeline", "workflow"].iter().any(|it| call.callee.is_specific_id(it)) =>
            {
                self.api_calls.push(call.span.start);
            }
            _ => {}
        }
    }

    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(name) = target {
            self.assigned.insert(name.name.as_str());
        }
        walk::walk_simple_assignment_target(self, target);
    }
}
