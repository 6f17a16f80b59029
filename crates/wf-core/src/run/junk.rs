//! Text that the client saved as an agent's result, though it is no answer.

use serde::{Deserialize, Serialize};

use super::Run;
use crate::files::transcript::Closing;
use crate::{Call, Json};

/// The client's notices are one short line. A longer text that starts like one is an answer about one.
const LONGEST_NOTICE: usize = 400;

/// How the client's notices start, by its error reference.
const ERRORS: [&str; 8] = [
    "API Error: Repeated 529",
    "API Error: Connection error",
    "API Error: Request timed out",
    "API Error: Request rejected",
    "API Error: Server is temporarily",
    "API Error: Unable to connect",
    "Invalid API key ·",
    "Not logged in ·",
];
const WHOLE_ERRORS: [&str; 3] = ["API Error", "Prompt is too long", "Request timed out"];
const LIMITS: [&str; 4] = [
    "Claude AI usage limit reached",
    "Credit balance is too low",
    "You're out of extra usage",
    "You've run out of usage credits",
];

/// Why a result is no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Junk {
    /// The text of an API error.
    ApiError,
    /// The notice that a usage limit was reached.
    LimitNotice,
    /// The empty result of an agent that a hook stopped in the middle of its work.
    CutShort,
}

impl Junk {
    /// Judges a result by its text and by how its agent's transcript ends, if there is one.
    pub fn of(result: &Json, closing: Option<&Closing>) -> Option<Self> {
        let text = result.as_string()?.replace('’', "'");
        let text = text.trim();
        if text.is_empty() {
            let was_stopped = closing.is_some_and(|closing| closing.ended_at.is_some() && !closing.ended_turn);
            return was_stopped.then_some(Self::CutShort);
        }
        let is_one_short_line = text.len() <= LONGEST_NOTICE && !text.contains('\n');
        if is_one_short_line && is_limit_notice(text) {
            return Some(Self::LimitNotice);
        }
        let is_error = match closing {
            Some(closing) => closing.api_error.is_some(),
            None => has_error_prefix(text),
        };
        (is_error || (is_one_short_line && is_error_notice(text))).then_some(Self::ApiError)
    }

    /// What the result is, as in "its result is an API error".
    pub fn description(self) -> &'static str {
        match self {
            Self::ApiError => "an API error",
            Self::LimitNotice => "a usage limit notice",
            Self::CutShort => "empty, since its agent was cut short",
        }
    }
}

fn has_error_prefix(text: &str) -> bool {
    text.starts_with("API Error: ") || text.starts_with("API Error (")
}

fn is_error_notice(text: &str) -> bool {
    let status = text.strip_prefix("API Error: ").and_then(|rest| rest.split(' ').next()?.parse::<u16>().ok());
    matches!(status, Some(400..600))
        || WHOLE_ERRORS.contains(&text.trim_end_matches('.'))
        || ERRORS.iter().any(|start| text.starts_with(start))
}

/// Such as "You've hit your weekly limit · resets 3pm" or "5-hour limit reached ∙ resets 5am".
fn is_limit_notice(text: &str) -> bool {
    let (head, tail) = text.split_once(['·', '∙']).unwrap_or((text, ""));
    let head = head.trim_end_matches([' ', '.']);
    let is_hit = head.starts_with("You've hit your ") || head.starts_with("You've reached your ");
    (is_hit && head.ends_with(" limit"))
        || (head.ends_with(" limit reached") && tail.trim_start().starts_with("resets"))
        || LIMITS.iter().any(|start| text.starts_with(start))
}

impl Run {
    /// Why a call's result is no answer. `None` for a real result, and for a call that has none.
    pub fn junk(&self, call: &Call) -> Option<Junk> {
        let result = call.outcome.result()?;
        let text = result.text().strip_prefix('"')?;
        // This spares a read of the transcript for most real results.
        if text.len() > 2 * LONGEST_NOTICE && !has_error_prefix(text) {
            return None;
        }
        Junk::of(result, call.agent.as_ref().and_then(|agent| self.closing(agent)))
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn judged(text: &str, closing: Option<&Closing>) -> Option<Junk> {
        Junk::of(&Json::of(&text.into()), closing)
    }

    fn answered() -> Closing {
        Closing { ended_at: Some(Timestamp::UNIX_EPOCH), ended_turn: true, ..Closing::default() }
    }

    #[test]
    fn a_notice_is_junk_whoever_wrote_it() {
        for (text, junk) in [
            ("API Error: 529 Overloaded", Junk::ApiError),
            ("API Error: Connection error.", Junk::ApiError),
            ("Prompt is too long", Junk::ApiError),
            ("Not logged in · Please run /login", Junk::ApiError),
            ("You've hit your limit · resets 3pm (UTC)", Junk::LimitNotice),
            ("You’ve hit your weekly limit\n", Junk::LimitNotice),
            ("5-hour limit reached ∙ resets 5am", Junk::LimitNotice),
            ("Credit balance is too low", Junk::LimitNotice),
        ] {
            assert_eq!([judged(text, None), judged(text, Some(&answered()))], [Some(junk); 2], "{text}");
        }
    }

    #[test]
    fn an_answer_about_errors_is_a_result() {
        for text in [
            "API Errors are retried twice.",
            "You've hit your limit of three open files in upload.rs, so close one.",
            "Prompt is too long to read at a glance: split it.",
            "The API Error: 500 comes from the proxy.",
            "I can't help with that.",
        ] {
            assert_eq!([judged(text, None), judged(text, Some(&answered()))], [None; 2], "{text}");
        }
        assert_eq!(judged("API Error: 500 means trouble.\n\nIt is retried twice.", Some(&answered())), None);
    }

    #[test]
    fn the_transcript_settles_what_the_text_does_not() {
        let failed = Closing { api_error: Some("Something new.".into()), ..answered() };
        assert_eq!(judged("Something new.", Some(&failed)), Some(Junk::ApiError));
        let stopped = Closing { ended_turn: false, ..answered() };
        let empty = [Some(&stopped), Some(&answered()), None].map(|closing| judged("", closing));
        assert_eq!(empty, [Some(Junk::CutShort), None, None]);
    }
}
