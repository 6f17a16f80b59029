//! Where a script's text calls `agent()`.

use std::ops::RangeInclusive;

use oxc_ast::ast::CallExpression;
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;

use super::{Lines, Script};

struct Finder(Vec<Span>);

impl<'a> Visit<'a> for Finder {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if call.callee.is_specific_id("agent") {
            self.0.push(call.span);
        }
        walk::walk_call_expression(self, call);
    }
}

impl Script {
    /// The lines of each `agent(…)`, in the order written. None for a script that does not parse.
    pub fn agent_calls(&self) -> Vec<RangeInclusive<u32>> {
        let mut finder = Finder(Vec::new());
        self.with_program(|program| finder.visit_program(program));
        let lines = Lines::of(self.text());
        finder.0.iter().map(|span| lines.at(span.start)..=lines.at(span.end)).collect()
    }
}
