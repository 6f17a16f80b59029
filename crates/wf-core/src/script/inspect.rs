//! Constructs for which some or all releases refuse a script.

use oxc_ast::ast::{
    BindingIdentifier, ImportExpression, NewExpression, NumericLiteral, Program, Statement, StaticMemberExpression,
    VariableDeclaration, VariableDeclarationKind, WithStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use rustc_hash::FxHashMap;

use super::Refusal;
use crate::Rules;

const NOT_DETERMINISTIC: &str =
    "Workflow scripts must be deterministic: Date.now()/Math.random()/new Date() are unavailable (breaks resume)";
const CONTROL_CHARACTER: &str = "the script holds a control character";
/// The client's own hooks have names that start with this.
const RESERVED: &str = "__wRg$";

/// The first use of each.
#[derive(Default)]
pub(super) struct Uses {
    clock: Option<Span>,
    module_statement: Option<Span>,
    redeclaration: Option<Span>,
    sloppy_syntax: Option<Span>,
    dynamic_import: Option<Span>,
    await_using: Option<Span>,
    reserved_name: Option<Span>,
    crlf: Option<Span>,
    control_character: Option<Span>,
}

impl Uses {
    pub fn of(program: &Program<'_>) -> Self {
        let module_statement = program.body.iter().skip(1).find(|each| each.is_module_declaration()).map(GetSpan::span);
        let mut uses = Self { module_statement, redeclaration: redeclaration(program), ..Self::default() };
        uses.visit_program(program);
        let text = program.source_text;
        for (at, found) in text.match_indices(|c: char| c.is_control() && c != '\n' && c != '\t') {
            let first = if text[at..].starts_with("\r\n") { &mut uses.crlf } else { &mut uses.control_character };
            first.get_or_insert(Span::sized(at as u32, found.len() as u32));
        }
        uses
    }

    pub fn refusal(&self, rules: &Rules) -> Option<Refusal> {
        let crlf_refused = rules.control_characters_refused && !rules.crlf_allowed;
        first_of([
            (self.control_character, rules.control_characters_refused, CONTROL_CHARACTER),
            (self.crlf, crlf_refused, "this client refuses a script with CRLF line ends"),
            (self.module_statement, true, "a script may not import, and may export only its meta"),
            (self.redeclaration, true, "Script parse error: this name has already been declared"),
            (self.sloppy_syntax, true, "Script parse error: strict mode allows neither `with` nor a leading zero"),
            (self.dynamic_import, rules.dynamic_import_refused, "import() is not available in workflow scripts"),
            (self.await_using, rules.hardened_sandbox, "'await using' is not supported in workflow scripts"),
            (self.reserved_name, rules.hardened_sandbox, "names that start with __wRg$ are reserved"),
        ])
    }

    pub fn inline_refusal(&self, text: &str, rules: &Rules) -> Option<Refusal> {
        let find = |needle: &str| text.find(needle).map(|at| Span::sized(at as u32, needle.len() as u32));
        let quoted_clock = ["Date.now", "Math.random", "new Date()"].into_iter().find_map(find);
        first_of([
            (self.clock, rules.quoted_clock_allowed, NOT_DETERMINISTIC),
            (quoted_clock, !rules.quoted_clock_allowed, NOT_DETERMINISTIC),
            (self.control_character, rules.inline_control_characters_refused, CONTROL_CHARACTER),
            (self.crlf, rules.inline_control_characters_refused, "a script with CRLF line ends cannot be sent inline"),
        ])
    }
}

/// The client parses a script as a module, where a second top-level function of one name is an error.
fn redeclaration(program: &Program<'_>) -> Option<Span> {
    let mut was_var = FxHashMap::from_iter([("meta", false)]);
    program.body.iter().find_map(|statement| {
        let (names, is_var) = match statement {
            Statement::FunctionDeclaration(function) => (function.id.iter().collect(), false),
            Statement::ClassDeclaration(class) => (class.id.iter().collect(), false),
            Statement::VariableDeclaration(variables) => {
                let names = variables.declarations.iter().flat_map(|each| each.id.get_binding_identifiers());
                (names.collect::<Vec<_>>(), variables.kind.is_var())
            }
            _ => return None,
        };
        let again = names
            .into_iter()
            .find(|name| was_var.insert(name.name.as_str(), is_var).is_some_and(|was| !(was && is_var)));
        again.map(|name| name.span)
    })
}

/// Of uses, each with whether it is refused and why.
fn first_of<const N: usize>(uses: [(Option<Span>, bool, &str); N]) -> Option<Refusal> {
    uses.into_iter().find_map(|(span, is_refused, reason)| Some(Refusal::at(span.filter(|_| is_refused)?, reason)))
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

    fn visit_variable_declaration(&mut self, declaration: &VariableDeclaration<'a>) {
        if declaration.kind == VariableDeclarationKind::AwaitUsing {
            self.await_using.get_or_insert(declaration.span);
        }
        walk::walk_variable_declaration(self, declaration);
    }

    fn visit_with_statement(&mut self, with: &WithStatement<'a>) {
        self.sloppy_syntax.get_or_insert(with.span);
    }

    fn visit_numeric_literal(&mut self, number: &NumericLiteral<'a>) {
        if number.raw.is_some_and(|raw| matches!(raw.as_bytes(), [b'0', b'0'..=b'9', ..])) {
            self.sloppy_syntax.get_or_insert(number.span);
        }
    }

    fn visit_binding_identifier(&mut self, name: &BindingIdentifier<'a>) {
        if name.name.starts_with(RESERVED) {
            self.reserved_name.get_or_insert(name.span);
        }
    }
}
