//! A copy of a script that logs what it does with its values: which way each test went, and what it compared, parsed or
//! looked up in vain. Runs of it only steer the search and clear up doubts; they may differ from the script's own.

use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{BinaryExpression, BindingPattern, CallExpression, Expression};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;
use wf_core::script::Lines;
use wf_core::{Script, Trace};

use super::{FreeName, edited, range};

const SEARCHING: [&str; 12] = [
    "includes",
    "indexOf",
    "lastIndexOf",
    "startsWith",
    "endsWith",
    "split",
    "match",
    "matchAll",
    "test",
    "exec",
    "has",
    "get",
];
const BUILT_IN: [&str; 6] = ["JSON", "Math", "Object", "Array", "Promise", "Number"];

/// A condition in a script: the script's [`fingerprint`], and a number within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Test(u32, u32);

/// What watch.js logs. `names` are the fields and variables in the code, with spaces between.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Event {
    Side {
        test: Test,
        side: bool,
        names: String,
    },
    /// A field or method was read that `owner` does not have. A promise shows as a list.
    Missing {
        owner: Value,
        name: String,
        line: u32,
    },
    /// The length of a made-up text was read.
    Measured {
        text: String,
    },
    /// As `json`, `list`, or a type that `typeof` gives.
    Used {
        text: String,
        r#as: String,
    },
    Compared {
        left: Value,
        right: Value,
        names: String,
    },
    /// A number was compared with a made-up text, with `NaN` or with `undefined`.
    Odd,
    Unmatched {
        text: String,
        pattern: String,
    },
    Lacks {
        text: String,
        phrase: String,
        method: String,
    },
    Unfound {
        key: Value,
        among: Vec<Value>,
    },
    /// The options that were passed to the `agent()` on this line.
    Options {
        script: u32,
        line: u32,
        names: Vec<String>,
    },
}

/// Each once, in the order logged.
pub fn events_in(trace: &Trace) -> Vec<Event> {
    let mut seen = FxHashSet::default();
    let logged = trace.logs.iter().filter_map(|log| log.strip_prefix('\u{1}')).filter(|json| seen.insert(*json));
    logged.filter_map(|json| serde_json::from_str(json).ok()).collect()
}

pub fn fingerprint(script: &Script) -> u32 {
    let hash = blake3::hash(script.text().as_bytes());
    u32::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

pub fn watched(script: &Script, free_names: &[FreeName]) -> Script {
    let mut watcher = Watcher {
        text: script.text(),
        lines: Lines::of(script.text()),
        free_names,
        probes: 0,
        wrappers: FxHashMap::default(),
        edits: Vec::new(),
    };
    script.with_program(|program| {
        let Some((meta, body)) = program.body.split_first() else { return };
        watcher.insert(meta.span().end, format!(";__wfxStart({});", fingerprint(script)));
        body.iter().for_each(|statement| watcher.visit_statement(statement));
    });
    let copy = edited(script, watcher.edits, include_str!("watch.js"));
    match script.path() {
        Some(path) => copy.at(path),
        None => copy,
    }
}

struct Watcher<'s> {
    text: &'s str,
    lines: Lines,
    free_names: &'s [FreeName],
    probes: usize,
    /// For expressions that are yet to be visited: the start of each call to put around them, outermost first.
    wrappers: FxHashMap<Span, Vec<String>>,
    edits: Vec<(Range<usize>, String)>,
}

impl Watcher<'_> {
    fn insert(&mut self, at: u32, code: String) {
        self.edits.push((at as usize..at as usize, code));
    }

    fn new_probe(&mut self) -> usize {
        self.probes += 1;
        self.probes
    }

    /// `details` are the arguments between the probe's number and the value, each with its comma.
    fn wrap(&mut self, value: Span, function: &str, details: &str) {
        let probe = self.new_probe();
        self.wrappers.entry(value).or_default().push(format!(" __wfx{function}({probe},{details}("));
    }

    fn wrap_test(&mut self, test: Span, function: &str) {
        if !self.wrappers.get(&test).is_some_and(|around| around.iter().any(|it| it.starts_with(" __wfxTest"))) {
            self.wrap(test, function, &format!("'{}',", self.names_in(test)));
        }
    }

    fn wrap_pair(&mut self, left: Span, operation: &str, rights: &[Span]) {
        let probe = self.new_probe();
        self.wrappers.entry(left).or_default().push(format!(" __wfxLeft({probe},("));
        for right in rights {
            let names =
                if ["==", "<"].contains(&operation) { self.names_in(left.merge(*right)) } else { String::new() };
            self.wrappers.entry(*right).or_default().push(format!(" __wfxRight({probe},'{operation}','{names}',("));
        }
    }

    fn names_in(&self, code: Span) -> String {
        const MOST_NAMES: usize = 16;
        let words = self.text[range(code)].split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| word.len() > 1).take(MOST_NAMES).collect::<Vec<_>>().join(" ")
    }

    fn note_comparison(&mut self, it: &BinaryExpression<'_>) {
        let (left, right) = (it.left.span(), it.right.span());
        if it.operator == BinaryOperator::In {
            return self.wrap_pair(left, "in", &[right]);
        }
        if let (Expression::UnaryExpression(asked), Expression::StringLiteral(name)) = (&it.left, &it.right)
            && asked.operator == UnaryOperator::Typeof
        {
            // Only `typeof` may touch a name that is not declared.
            let is_free = |free: &FreeName| free.name != "args" && asked.argument.is_specific_id(&free.name);
            if !self.free_names.iter().any(is_free) && ["number", "object", "boolean"].contains(&&*name.value) {
                self.wrap(asked.argument.span(), "Use", &format!("'{}',", name.value));
            }
        } else if it.operator.is_equality() || it.operator.is_compare() {
            self.wrap_pair(left, if it.operator.is_equality() { "==" } else { "<" }, &[right]);
        } else if it.operator.is_arithmetic() && it.operator != BinaryOperator::Addition {
            self.wrap(left, "Use", "'number',");
            self.wrap(right, "Use", "'number',");
        }
    }

    fn note_call(&mut self, call: &CallExpression<'_>) {
        let argument = |nth: usize| Some(call.arguments.get(nth)?.as_expression()?.span());
        let (Some(name), Some(first)) = (call.callee_name(), argument(0)) else { return };
        match (name, call.callee.get_member_expr()) {
            ("agent", None) => {
                if let Some(options) = argument(1) {
                    self.wrap(options, "Options", &format!("{},", self.lines.at(call.span.start)));
                }
            }
            ("parse", Some(method)) if method.object().is_specific_id("JSON") => self.wrap(first, "Use", "'json',"),
            ("pipeline" | "isArray", _) => self.wrap(first, "Use", "'list',"),
            ("Number" | "parseInt" | "parseFloat" | "isInteger" | "isFinite" | "min" | "max", _) => {
                for number in (0..2).filter_map(argument) {
                    self.wrap(number, "Use", "'number',");
                }
            }
            ("keys" | "entries" | "values", Some(_)) => self.wrap(first, "Use", "'map',"),
            ("hasOwn", _) => self.wrap_pair(first, "[]", argument(1).as_slice()),
            (_, Some(method)) if SEARCHING.contains(&name) && !method.object().is_super() => {
                self.wrap_pair(method.object().span(), name, &[first]);
                self.wrap_test(call.span, "Test");
            }
            _ => {}
        }
    }
}

/// Whether a `?.` on the way to this value can skip what follows it.
fn may_be_skipped(mut link: &Expression<'_>) -> bool {
    loop {
        let (is_optional, inner) = match (link, link.as_member_expression()) {
            (Expression::CallExpression(call), _) => (call.optional, &call.callee),
            (_, Some(member)) => (member.optional(), member.object()),
            _ => return false,
        };
        if is_optional {
            return true;
        }
        link = inner;
    }
}

impl<'a> Visit<'a> for Watcher<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IfStatement(it) => self.wrap_test(it.test.span(), "Test"),
            AstKind::ConditionalExpression(it) => self.wrap_test(it.test.span(), "Test"),
            AstKind::WhileStatement(it) => self.wrap_test(it.test.span(), "Test"),
            AstKind::DoWhileStatement(it) => self.wrap_test(it.test.span(), "Test"),
            AstKind::LogicalExpression(it) => {
                self.wrap_test(
                    it.left.span(),
                    if it.operator == LogicalOperator::Coalesce { "Present" } else { "Test" },
                );
            }
            AstKind::SwitchStatement(it) => {
                let cases: Vec<Span> = it.cases.iter().filter_map(|case| Some(case.test.as_ref()?.span())).collect();
                self.wrap_pair(it.discriminant.span(), "==", &cases);
            }
            AstKind::ForOfStatement(it) => self.wrap(it.right.span(), "Use", "'list',"),
            AstKind::VariableDeclarator(it) => {
                if let (BindingPattern::ObjectPattern(pattern), Some(value)) = (&it.id, &it.init) {
                    let names: Vec<_> = pattern.properties.iter().filter_map(|field| field.key.static_name()).collect();
                    let names = Value::from(names.join(" "));
                    self.wrap(value.span(), "Unpack", &format!("{},{names},", self.lines.at(it.span.start)));
                }
            }
            AstKind::StaticMemberExpression(it)
                if !it.object.is_super() && !BUILT_IN.iter().any(|name| it.object.is_specific_id(name)) =>
            {
                let details = format!("{},'{}',", self.lines.at(it.property.span.start), it.property.name);
                self.wrap(it.object.span(), "Read", &details);
            }
            AstKind::ComputedMemberExpression(it) if !it.object.is_super() => {
                self.wrap_pair(it.object.span(), "[]", &[it.expression.span()]);
            }
            _ => {}
        }
    }

    /// A wrapper ends a chain of `?.`, so the next link has to start a new one.
    fn leave_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::StaticMemberExpression(it) if !it.optional && may_be_skipped(&it.object) => {
                let dot = self.text[..it.property.span.start as usize].rfind('.').unwrap_or_default();
                self.insert(dot as u32, "?".into());
            }
            AstKind::ComputedMemberExpression(it) if !it.optional && may_be_skipped(&it.object) => {
                self.insert(it.object.span().end, "?.".into());
            }
            _ => {}
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let span = expression.span();
        match expression {
            Expression::BinaryExpression(it) => {
                if it.operator.is_equality() || it.operator.is_compare() {
                    self.wrap_test(span, "Test");
                }
                self.note_comparison(it);
            }
            Expression::CallExpression(call) => self.note_call(call),
            Expression::ChainExpression(chain) => {
                if let oxc_ast::ast::ChainElement::CallExpression(call) = &chain.expression {
                    self.note_call(call);
                }
            }
            _ => {}
        }
        let wrappers = self.wrappers.remove(&span).unwrap_or_default();
        if wrappers.is_empty() {
            return walk::walk_expression(self, expression);
        }
        self.insert(span.start, wrappers.concat());
        walk::walk_expression(self, expression);
        self.insert(span.end, "))".repeat(wrappers.len()));
    }

    /// A wrapper in its callee would be what is constructed.
    fn visit_new_expression(&mut self, new: &oxc_ast::ast::NewExpression<'a>) {
        self.visit_arguments(&new.arguments);
    }
}
