//! JavaScriptCore's words for the errors that QuickJS throws by itself.

use crate::script::{Operation, Quotes, Spot};
use crate::{Rules, Script};

const NOT_AN_OBJECT: &str = "Cannot convert undefined or null to object";
const NOT_ITERABLE: &str = "value is not iterable";
const ITERATOR: &str = "Symbol.iterator";
const NULL_SPREAD: &str = "Spread syntax requires ...iterable not be null or undefined";

/// The built-in that threw (empty for the language itself), QuickJS's message, and the client's, with `#` for the built-in.
const FIXED: &[(&str, &str, &str)] = &[
    ("", "object is not extensible", "Attempting to define property on object that is not extensible."),
    ("", "invalid 'instanceof' right operand", "Right hand side of instanceof is not an object"),
    ("", "toPrimitive", "No default value"),
    ("", "cannot convert symbol to string", "Cannot convert a symbol to a string"),
    ("", "BigInt division by zero", "0 is an invalid divisor value."),
    ("push", "object is not extensible", "Attempted to assign to readonly property."),
    ("values entries assign", NOT_AN_OBJECT, "Object.# requires that input parameter not be null or undefined"),
    ("fromEntries", "not an object", "Object.fromEntries requires the first iterable parameter yields objects"),
    ("Set Map", NOT_ITERABLE, "Type error"),
    ("Map", "not an object", "Type error"),
    ("reduce", "empty array", "reduce of empty array with no initial value"),
    ("map filter forEach", "not a function", "Array.prototype.# callback must be a function"),
    ("sort", "not a function", "Array.prototype.sort requires the comparator argument to be a function or undefined"),
    ("Array", "invalid array length", "Array length must be a positive integer of safe magnitude."),
    (
        "repeat",
        "invalid repeat count",
        "String.prototype.repeat argument must be greater than or equal to 0 and not be Infinity",
    ),
    ("toFixed", "invalid number of digits", "toFixed() argument must be between 0 and 100"),
    ("toISOString", "Date value is NaN", "Invalid Date"),
    ("RegExp", "expecting ')'", "Invalid regular expression: missing )"),
    ("RegExp", "nothing to repeat", "Invalid regular expression: nothing to repeat"),
    ("RegExp", "extraneous characters at the end", "Invalid regular expression: unmatched parentheses"),
    ("RegExp", "invalid class range", "Invalid regular expression: range out of order in character class"),
    ("RegExp", "invalid regular expression flags", "Invalid flags supplied to RegExp constructor."),
    (
        "replaceAll matchAll",
        "regexp must have the 'g' flag",
        "String.prototype.# argument must not be a non-global regular expression",
    ),
    ("startsWith", "regexp not supported", "Argument to String.prototype.# cannot be a RegExp"),
    ("decodeURIComponent", "expecting hex digit", "URI error"),
    ("encodeURIComponent", "expecting surrogate pair", "String contained an illegal UTF-16 sequence."),
    ("BigInt", "cannot convert to BigInt: not an integer", "Not an integer"),
    ("BigInt", "invalid BigInt literal", "Failed to parse String to BigInt"),
    ("stringify", "BigInt are forbidden in JSON.stringify", "JSON.stringify cannot serialize BigInt."),
    ("stringify", "circular reference", "JSON.stringify cannot serialize cyclic structures."),
];

/// Where an error was thrown.
pub(in crate::sandbox) struct Origin<'a> {
    /// The built-in function that threw it, or empty.
    pub built_in: &'a str,
    pub script: &'a Script,
    /// A byte of the script's text.
    pub at: u32,
    pub rules: &'a Rules,
}

/// `None` leaves the message as it is.
pub(in crate::sandbox) fn reword(message: &str, origin: &Origin<'_>) -> Option<String> {
    let built_in = origin.built_in;
    let fixed =
        FIXED.iter().find(|(names, theirs, _)| *theirs == message && names.split(' ').any(|name| name == built_in));
    if let Some((.., reworded)) = fixed {
        return Some(reworded.replace('#', built_in));
    }
    if let Some(name) = message.strip_suffix(" is not initialized") {
        return Some(format!("Cannot access '{name}' before initialization."));
    }
    if message.starts_with('\'') && message.ends_with("' is read-only") {
        return Some("Attempted to assign to readonly property.".into());
    }
    let access = |verb: &str| message.strip_prefix(verb)?.strip_prefix(" property '")?.rsplit_once("' of ");
    match (built_in, access("cannot read"), access("cannot set")) {
        ("", Some((ITERATOR, nothing)), _) => origin.iterating(nothing),
        ("", Some((name, nothing)), _) => {
            origin.accessing(nothing, name, |it| if let Operation::Read(name) = it { Some(name) } else { None })
        }
        ("", _, Some((name, nothing))) => {
            origin.accessing(nothing, name, |it| if let Operation::Write(name) = it { Some(name) } else { None })
        }
        ("", ..) if message == "not a function" => origin.calling(),
        ("", ..) if message == NOT_AN_OBJECT => origin.destructuring(),
        ("", ..) if message == NOT_ITERABLE => {
            Some(match origin.quotes().around(origin.at, |it| matches!(it, Operation::Spread)) {
                Some(_) => "Spread syntax requires ...iterable[Symbol.iterator] to be a function".into(),
                None => "{} is not iterable".into(),
            })
        }
        ("from", Some((ITERATOR, _)), _) => {
            Some("Array.from requires an array-like object - not null or undefined".into())
        }
        ("fromEntries", Some((ITERATOR, nothing)), _) => Some(format!("{nothing} is not an object")),
        ("all", Some((ITERATOR, nothing)), _) => Some(origin.not_an_object(nothing, origin.call()?)),
        // QuickJS does not say whether it was null; a missing field is the likelier.
        ("keys", ..) if message == NOT_AN_OBJECT => Some(origin.not_an_object("undefined", origin.call()?)),
        _ => None,
    }
}

impl Origin<'_> {
    fn quotes(&self) -> &Quotes {
        self.script.quotes()
    }

    fn quote(&self, span: oxc_span::Span) -> String {
        self.quotes().quote(self.script.text(), span, self.rules)
    }

    fn not_an_object(&self, nothing: &str, spot: &Spot) -> String {
        self.evaluating(nothing, spot.quoted)
    }

    fn evaluating(&self, nothing: &str, span: oxc_span::Span) -> String {
        format!("{nothing} is not an object (evaluating '{}')", self.quote(span))
    }

    fn accessing(
        &self,
        nothing: &str,
        name: &str,
        name_in: fn(&Operation) -> Option<&Option<String>>,
    ) -> Option<String> {
        let is_named = |it: &Operation| name_in(it).is_some_and(|own| own.as_deref() == Some(name));
        let is_computed = |it: &Operation| name_in(it).is_some_and(Option::is_none);
        let (quotes, at) = (self.quotes(), self.at);
        let spot = quotes.around(at, is_named).or(quotes.around(at, is_computed)).or(quotes.next(at, is_named))?;
        Some(self.not_an_object(nothing, spot))
    }

    fn call(&self) -> Option<&Spot> {
        self.quotes().around(self.at, |it| matches!(it, Operation::Call { .. } | Operation::Unclear))
    }

    /// QuickJS does not say what the callee was; a method that is missing is by far the likeliest.
    fn calling(&self) -> Option<String> {
        let Spot { operation: Operation::Call { callee }, quoted, .. } = self.call()? else { return None };
        let (callee, call) = (self.quote(*callee), self.quote(*quoted));
        Some(format!("{callee} is not a function. (In '{call}', '{callee}' is undefined)"))
    }

    fn destructuring(&self) -> Option<String> {
        Some(
            match &self
                .quotes()
                .next(self.at, |it| matches!(it, Operation::ObjectPattern { .. } | Operation::Unclear))?
                .operation
            {
                Operation::Unclear => return None,
                Operation::ObjectPattern { first_name: Some(name) } => {
                    format!("Cannot destructure property '{name}' from null or undefined value")
                }
                _ => "Cannot destructure null or undefined value".into(),
            },
        )
    }

    fn iterating(&self, nothing: &str) -> Option<String> {
        let around = self.quotes().around(self.at, |it| matches!(it, Operation::Spread | Operation::ForOf { .. }));
        let spot = around.or(self.quotes().next(self.at, |it| matches!(it, Operation::ArrayPattern { .. })))?;
        Some(match spot.operation {
            Operation::Spread => NULL_SPREAD.into(),
            Operation::ForOf { list: value } | Operation::ArrayPattern { value: Some(value) }
                if !self.rules.errors_quote_patterns =>
            {
                self.evaluating(nothing, value)
            }
            _ => self.not_an_object(nothing, spot),
        })
    }
}
