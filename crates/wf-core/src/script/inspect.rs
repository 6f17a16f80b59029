//! Constructs for which some or all releases refuse a script.

use oxc_ast::ast::{ImportExpression, NewExpression, Program, StaticMemberExpression};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::Refusal;
use crate::Rules;

const NOT_DETERMINISTIC: &str =
    "Workflow scripts must be deterministic: Date.now()/Math.random()/new Date() are unavailable (breaks resume)";

/// The first use of each.
#[derive(Default)]
pub(super) struct Uses {
    clock: Option<Span>,
    module_statement: Option<Span>,
    dynamic_import: Option<Span>,
}

impl Uses {
    pub fn of(program: &Program<'_>) -> Self {
        let module_statement = program.body.iter().skip(1).find(|each| each.is_module_declaration()).map(GetSpan::span);
        let mut uses = Self { module_statement, ..Self::default() };
        uses.visit_program(program);
        uses
    }

    pub fn refusal(&self, text: &str, rules: &Rules) -> Option<Refusal> {
        let find = |needle: &str| text.find(needle).map(|at| Span::sized(at as u32, needle.len() as u32));
        let quoted_clock = || ["Date.now()", "Math.random()", "new Date()"].into_iter().find_map(find);
        [
            (self.clock, NOT_DETERMINISTIC),
            ((!rules.quoted_clock_allowed).then(quoted_clock).flatten(), NOT_DETERMINISTIC),
            (self.module_statement, "a script may not import, and may export only its meta"),
            (
                self.dynamic_import.filter(|_| rules.dynamic_import_refused),
                "import() is not available in workflow scripts",
            ),
            (
                rules.carriage_return_refused.then(|| find("\r")).flatten(),
                "this client refuses a script with CRLF line ends",
            ),
        ]
        .into_iter()
        .find_map(|(span, reason)| Some(Refusal::at(span?, reason)))
    }
}

impl<'a> Visit<'a> for Uses {
    fn visit_static_member_expression(&mut self, member: &StaticMemberExpression<'a>) {
        let is = |object, property| member.object.is_specific_id(object) && member.property.name == property;
        if is("Date", "now") || is("Math", "random") {
            self.clock.get_or_insert(member.span);
        }
        walk::walk_static_member_expression(self, member);
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        if new.callee.is_specific_id("Date") && new.arguments.is_empty() {
            self.clock.get_or_insert(new.span);
        }
        walk::walk_new_expression(self, new);
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.dynamic_import.get_or_insert(import.span);
    }
}
