//! What differs between client releases. A new release is a new row; versions are compared nowhere else.

mod models;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use self::models::ModelRules;
use crate::trace::Thrown;

/// A Claude Code release, such as 2.1.358.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientVersion([u32; 3]);

const fn release(patch: u32) -> ClientVersion {
    ClientVersion([2, 1, patch])
}

/// How the client wraps each `await` and async `return`, which sets how many microtasks they take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AwaitWrap {
    /// Not at all.
    #[default]
    None,
    /// As `Promise.resolve(value)`.
    Resolve,
    /// As `(async value => value)(value)`.
    Adopt,
}

/// How one release behaves. The default is the first release that had workflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    /// Scripts run in strict mode.
    pub strict_mode: bool,
    /// Otherwise the error's text is returned, and journaled, as the agent's answer.
    pub api_error_gives_null: bool,
    /// Otherwise `Date.now()` inside a string or comment refuses an inline script too.
    pub quoted_clock_allowed: bool,
    /// `effort` is part of a key.
    pub effort_keyed: bool,
    /// `disallowedTools` and `bashCommandClamp` are part of a key.
    pub tool_lists_keyed: bool,
    /// Otherwise a thunk that throws at once rejects `parallel()`.
    pub thunk_throw_gives_null: bool,
    /// No `WeakRef`, no `eval`, and values are copied as they leave a fan-out.
    pub hardened_sandbox: bool,
    /// In a script that is sent inline. CR counts as one.
    pub inline_control_characters_refused: bool,
    /// In a script file too.
    pub control_characters_refused: bool,
    /// Otherwise CRLF line ends in a script file count as control characters.
    pub crlf_allowed: bool,
    /// An object reads `[object]` and a function `[function]`, as a prompt and in `log()`.
    pub objects_read_as_placeholders: bool,
    /// What the script returns is copied as a fan-out's results are, so a `Date` in it becomes `{}`.
    pub result_copied: bool,
    /// `Temporal` exists.
    pub has_temporal: bool,
    /// A schema that no answer could satisfy is refused before its agent starts, and under another error name.
    pub schemas_vetted: bool,
    /// Errors of `for … of` and of array patterns quote the pattern, not the value.
    pub errors_quote_patterns: bool,
    /// The client puts a guard in each loop and function, which shows in errors that quote the source.
    pub loop_guards: bool,
    /// A script with `import()` is not launched.
    pub dynamic_import_refused: bool,
    /// Otherwise an agent is nudged twice for its structured output, which the error's text says.
    pub one_nudge: bool,
    /// How each `await` is wrapped.
    pub await_wrap: AwaitWrap,
    /// Microtasks between the client having an answer and the script's promise settling.
    pub answer_ticks: u8,
    /// Microtasks until a child that is called by name starts. With none, it starts in the next task, as a fan-out does.
    pub saved_child_ticks: Option<u8>,
    /// Args that are a string holding a JSON object or array are parsed.
    pub string_args_parsed: bool,
    /// A call that was in flight runs again without ending reuse.
    pub in_flight_keeps_reuse: bool,
    /// A call that fails gets a `failed` row.
    pub failed_rows: bool,
    /// A journal begins with a `launched` row.
    pub launched_row: bool,
    /// Otherwise everything runs again silently.
    pub missing_journal_refused: bool,
    /// A plugin's mod sees each agent of a workflow start. The release is from Claude Code's docs; 2.1.296 is recorded.
    pub mods_see_agents: bool,
    /// Otherwise a line that cannot be read is skipped.
    pub damaged_journal_refused: bool,
    /// Each lane of a fan-out has its own chain of keys.
    pub lanes: bool,
    /// A `started` row after a result voids that result.
    pub restart_voids_result: bool,
    /// A failure ends reuse only for calls made after its re-run ends.
    pub failure_marks_later_calls: bool,
    /// With the first launch's script and args, cached results arrive in journal order, and a new key does not end reuse.
    pub journal_order_delivery: bool,
    /// `CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS` sets how many calls run at once.
    pub concurrency_variable: bool,
    /// A transcript puts a frame around its prompt.
    pub prompts_framed: bool,
    /// A call that a subscription's usage limit refuses gets no `failed` row.
    pub usage_limit_leaves_no_row: bool,
    /// A resume goes on with an agent that was cut off after its first reply, under the same id.
    pub agents_taken_up_again: bool,
}

type Change = fn(&mut Rules);

const RELEASES: &[(ClientVersion, Change)] = &[
    (release(154), |r| r.saved_child_ticks = Some(2)),
    (release(163), |r| (r.strict_mode, r.hardened_sandbox) = (true, true)),
    (release(163), |r| (r.await_wrap, r.answer_ticks) = (AwaitWrap::Resolve, 2)),
    (release(166), |r| r.api_error_gives_null = true),
    (release(172), |r| r.quoted_clock_allowed = true),
    (release(178), |r| r.effort_keyed = true),
    (release(187), |r| (r.one_nudge, r.objects_read_as_placeholders) = (true, true)),
    (release(191), |r| r.inline_control_characters_refused = true),
    (release(193), |r| (r.control_characters_refused, r.result_copied) = (true, true)),
    (release(196), |r| r.thunk_throw_gives_null = true),
    (release(208), |r| r.errors_quote_patterns = true),
    (release(223), |r| r.dynamic_import_refused = true),
    (release(227), |r| r.tool_lists_keyed = true),
    (release(229), |r| (r.string_args_parsed, r.has_temporal) = (true, true)),
    (release(246), |r| (r.in_flight_keeps_reuse, r.failed_rows) = (true, true)),
    (release(260), |r| (r.saved_child_ticks, r.schemas_vetted) = (Some(3), true)),
    (release(265), |r| (r.missing_journal_refused, r.launched_row) = (true, true)),
    (release(269), |r| r.concurrency_variable = true),
    (release(277), |r| r.prompts_framed = true),
    (release(284), |r| r.answer_ticks = 3),
    (release(292), |r| r.mods_see_agents = true),
    (release(296), |r| r.crlf_allowed = true),
    (release(300), |r| r.damaged_journal_refused = true),
    (release(305), |r| (r.lanes, r.restart_voids_result) = (true, true)),
    (release(318), |r| r.usage_limit_leaves_no_row = true),
    (release(332), |r| r.loop_guards = true),
    (release(333), |r| (r.answer_ticks, r.saved_child_ticks) = (6, None)),
    (release(339), |r| r.await_wrap = AwaitWrap::Adopt),
    (release(345), |r| r.failure_marks_later_calls = true),
    (release(352), |r| r.agents_taken_up_again = true),
    (release(353), |r| r.journal_order_delivery = true),
];

impl Rules {
    /// How that release behaves.
    pub fn of(client: ClientVersion) -> Self {
        let mut rules = Self::default();
        RELEASES.iter().filter(|(from, _)| *from <= client).for_each(|(_, change)| change(&mut rules));
        rules
    }

    /// Those of [`ClientVersion::NEWEST_TESTED`].
    pub fn newest() -> Self {
        Self::of(ClientVersion::NEWEST_TESTED)
    }

    /// What `agent()` threw when it could not start its agent. The record keeps only the message.
    pub(crate) fn failure_to_start(&self, message: String) -> Thrown {
        let name = match message.as_str() {
            text if text.starts_with("Cannot create agent worktree") => "WorktreeIsolationError",
            text if !text.starts_with("agent({schema}) received") => "Error",
            _ if self.schemas_vetted => "TelemetrySafeError",
            _ => "TypeError",
        };
        Thrown { name: name.into(), message }
    }

    /// What `agent()` throws when its agent never returns an object.
    pub fn no_structured_output_message(&self) -> String {
        let nudges = if self.one_nudge { "in-conversation nudge" } else { "2 in-conversation nudges" };
        format!("agent({{schema}}): subagent completed without calling StructuredOutput (after {nudges})")
    }
}

impl ClientVersion {
    /// The last release that these rules were held against.
    pub const NEWEST_TESTED: Self = release(358);

    /// For a release outside those that the rules were held against, the one whose rules stand in.
    pub fn stand_in(self) -> Option<Self> {
        Some(self.clamp(RELEASES[0].0, Self::NEWEST_TESTED)).filter(|tested| *tested != self)
    }

    /// One release for each set of rules, newest first.
    pub fn one_per_rule_set() -> Vec<Self> {
        let mut releases: Vec<_> = RELEASES.iter().rev().map(|(from, _)| *from).collect();
        releases.dedup();
        releases
    }
}

/// Text that does not read as a [`ClientVersion`].
#[derive(Debug, thiserror::Error)]
#[error("expected a Claude Code version such as {}", ClientVersion::NEWEST_TESTED)]
pub struct NotAVersion;

impl FromStr for ClientVersion {
    type Err = NotAVersion;

    /// Takes what `claude --version` prints too, and ignores a pre-release suffix.
    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        let number = text.trim().trim_start_matches('v').split([' ', '-', '+']).next().unwrap_or_default();
        let parts: Vec<u32> = number.split('.').map(str::parse).collect::<Result<_, _>>().map_err(|_| NotAVersion)?;
        parts.try_into().map(Self).map_err(|_| NotAVersion)
    }
}

impl fmt::Display for ClientVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

impl<'de> Deserialize<'de> for ClientVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for ClientVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
