//! Puts the sandbox's hooks into a script's body, without moving any line.
//!
//! QuickJS has no async context, so each place where a function suspends goes through a hook that restores it.
//! Calls to the script API note their line, which is far cheaper than a stack trace.

use oxc_ast::ast::{
    Argument, ArrowFunctionExpression, AwaitExpression, CallExpression, ForOfStatement, Function, Program,
    ReturnStatement, Statement, YieldExpression,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use super::Lines;
use super::edits::Edits;

/// The parameters under which rewritten code finds its hooks.
pub(crate) const HOOKS: &str = "__wfxAwait, __wfxReturn, __wfxIterate, __wfxLine";

const API_WITH_A_SITE: [&str; 3] = ["agent", "parallel", "pipeline"];

/// A script's body as the sandbox runs it, line for line.
pub(crate) struct Body {
    pub code: String,
    /// What stands for the meta: its line ends.
    head: usize,
    meta_end: usize,
    edits: Edits,
}

impl Body {
    pub(super) fn of(program: &Program<'_>, meta: Span) -> Self {
        let text = program.source_text;
        let mut rewriter = Rewriter { edits: Edits::default(), lines: Lines::of(text), in_async_function: true };
        program.body.iter().skip(1).for_each(|statement| rewriter.visit_statement(statement));
        let (head, edits) = (rewriter.lines.at(meta.end) as usize - 1, rewriter.edits.sorted());
        let code = "\n".repeat(head) + &edits.apply(text, meta.end..text.len() as u32 + 1);
        Self { code, head, meta_end: meta.end as usize, edits }
    }

    /// The byte of the script behind a line and a column, in bytes, of the code; both count from 1.
    pub(super) fn byte_behind(&self, line: u32, column: usize) -> Option<u32> {
        let line_ends = memchr::memchr_iter(b'\n', self.code.as_bytes());
        let line_start = [0].into_iter().chain(line_ends.map(|end| end + 1)).nth(line as usize - 1)?;
        Some(self.edits.original((self.meta_end + line_start + column).checked_sub(self.head + 1)?))
    }
}

struct Rewriter {
    edits: Edits,
    lines: Lines,
    in_async_function: bool,
}

impl Rewriter {
    /// The inner parentheses keep `a, b` one argument.
    fn wrap(&mut self, span: Span, opening: &str, visit_inside: impl FnOnce(&mut Self)) {
        self.edits.insert(span.start, format!(" {opening}("));
        visit_inside(self);
        self.edits.insert(span.end, "))");
    }

    fn within_function(&mut self, is_async: bool, visit_inside: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.in_async_function, is_async);
        visit_inside(self);
        self.in_async_function = outer;
    }
}

impl<'a> Visit<'a> for Rewriter {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        walk::walk_statement(self, it);
        let may_lack_semicolon = matches!(
            it,
            Statement::ExpressionStatement(_)
                | Statement::VariableDeclaration(_)
                | Statement::ReturnStatement(_)
                | Statement::ThrowStatement(_)
        );
        // `await a++` before a line that opens with `(` ended by itself; the hook's call would not.
        if may_lack_semicolon && self.edits.last_place() == Some(it.span().end) {
            self.edits.insert(it.span().end, ";");
        }
    }

    fn visit_await_expression(&mut self, it: &AwaitExpression<'a>) {
        self.wrap(it.argument.span(), "__wfxAwait(", |this| this.visit_expression(&it.argument));
    }

    fn visit_yield_expression(&mut self, it: &YieldExpression<'a>) {
        match &it.argument {
            Some(value) if self.in_async_function => {
                let hook = if it.delegate { "__wfxIterate(" } else { "__wfxAwait(" };
                self.wrap(value.span(), hook, |this| this.visit_expression(value));
            }
            _ => walk::walk_yield_expression(self, it),
        }
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        if !it.r#await {
            return walk::walk_for_of_statement(self, it);
        }
        self.visit_for_statement_left(&it.left);
        self.wrap(it.right.span(), "__wfxIterate(", |this| this.visit_expression(&it.right));
        self.visit_statement(&it.body);
    }

    fn visit_return_statement(&mut self, it: &ReturnStatement<'a>) {
        match &it.argument {
            Some(value) if self.in_async_function => {
                self.wrap(value.span(), "__wfxReturn(", |this| this.visit_expression(value));
            }
            _ => walk::walk_return_statement(self, it),
        }
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        self.within_function(it.r#async, |this| walk::walk_function(this, it, flags));
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.within_function(it.r#async, |this| match it.body.as_expression() {
            Some(value) if it.r#async => {
                this.visit_formal_parameters(&it.params);
                this.wrap(value.span(), "__wfxReturn(", |this| this.visit_expression(value));
            }
            _ => walk::walk_arrow_function_expression(this, it),
        });
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let has_site = API_WITH_A_SITE.iter().any(|name| it.callee.is_specific_id(name));
        let Some((last, others)) = it.arguments.split_last().filter(|_| has_site) else {
            return walk::walk_call_expression(self, it);
        };
        others.iter().for_each(|argument| self.visit_argument(argument));
        // The last argument is evaluated just before the call, after any call or await among the others.
        let value = match last {
            Argument::SpreadElement(spread) => &spread.argument,
            _ => last.to_expression(),
        };
        let opening = format!("__wfxLine({}, ", self.lines.at(it.span.start));
        self.wrap(value.span(), &opening, |this| this.visit_expression(value));
    }
}
