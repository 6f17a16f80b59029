//! Calls that a resume would retry, only for them to fail as they did before.

use std::fmt;

use serde::Serialize;
use wf_core::files::agents::AgentTypes;
use wf_core::history::Inputs;
use wf_core::{Call, History, Outcome, Trace};
use wf_diff::Counterparts;
use wf_diff::explain::CallRef;

/// A live call whose last failure has a cause that is still there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Doomed {
    /// The call.
    #[serde(flatten)]
    pub call: CallRef,
    /// That cause.
    #[serde(flatten)]
    pub flaw: Flaw,
}

/// Why a call fails however often it is tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "flaw", rename_all = "kebab-case")]
pub enum Flaw {
    /// Each attempt was silent for longer than its `stallMs`.
    Stalls,
    /// No agent type has the name that it gives.
    UnknownAgentType {
        /// That name.
        name: String,
    },
    /// The client refuses its schema.
    BadSchema,
    /// Its prompt does not fit the model's context.
    PromptTooLong,
}

impl Doomed {
    /// In the order made.
    pub(super) fn in_plan(
        history: &History<'_>,
        inputs: &Inputs,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
    ) -> Vec<Self> {
        let mut doomed = Vec::new();
        let mut agent_types = None;
        for call in plan.live_calls() {
            let Some(earlier) = counterparts.of(call.index).filter(|earlier| earlier.identical) else { continue };
            let flaw = match Flaw::shown_by(earlier.call) {
                Some(Flaw::Stalls) => {
                    let before = history.launch(earlier.launch).inputs();
                    before.is_some_and(|before| has_same_patience(&before, inputs)).then_some(Flaw::Stalls)
                }
                Some(Flaw::UnknownAgentType { name }) => {
                    let defined = agent_types.get_or_insert_with(|| AgentTypes::read(&history.run.places));
                    // A plugin's types have its name in front, and wfx cannot tell which plugins a session will load.
                    let may_exist_now = defined.get(&name).is_some() || name.contains(':');
                    (!may_exist_now).then_some(Flaw::UnknownAgentType { name })
                }
                other => other,
            };
            doomed.extend(flaw.map(|flaw| Self { call: CallRef::of(plan, call), flaw }));
        }
        doomed
    }
}

impl Flaw {
    fn shown_by(call: &Call) -> Option<Self> {
        let error = match &call.outcome {
            Outcome::Null { error } => error,
            Outcome::Threw(thrown) => &thrown.message,
            Outcome::Result(_) | Outcome::Unsettled => return None,
        };
        if error.starts_with("stalled") || error.starts_with("agent stalled") {
            Some(Self::Stalls)
        } else if error.starts_with("agent({agentType})") && error.contains("not found") {
            Some(Self::UnknownAgentType { name: call.options.agent_type()? })
        } else if error.starts_with("agent({schema}) received") {
            Some(Self::BadSchema)
        } else if error.starts_with("Prompt is too long") && call.prompt.len() > LONG_PROMPT {
            Some(Self::PromptTooLong)
        } else {
            None
        }
    }
}

/// In bytes. An agent with a shorter prompt filled its context by what it read, and may go another way next time.
const LONG_PROMPT: usize = 400_000;

/// `stallMs` is in no key, so only the script's text can show that it is as it was.
fn has_same_patience(before: &Inputs, now: &Inputs) -> bool {
    fn settings(inputs: &Inputs) -> Vec<&str> {
        let after_each = inputs.script.text().split("stallMs").skip(1);
        after_each.filter_map(|rest| rest.split([',', '}', '\n']).next()).collect()
    }

    let is_literal =
        |setting: &&str| setting.chars().any(|c| c.is_ascii_digit()) && !setting.contains(char::is_alphabetic);
    let is_same_launch = before.script == now.script && before.args == now.args;
    is_same_launch || (settings(before) == settings(now) && settings(now).iter().all(is_literal))
}

/// To follow "since".
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stalls => f.write_str("it stalled on every attempt and its stallMs is the same"),
            Self::UnknownAgentType { name } => write!(f, "there is no agent type {name:?}"),
            Self::BadSchema => f.write_str("Claude Code refuses its schema"),
            Self::PromptTooLong => f.write_str("its prompt is too long for the model"),
        }
    }
}
