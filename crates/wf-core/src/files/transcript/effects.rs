//! What an agent changed outside its transcript, as its tool calls and their results show.

use memchr::memmem::Finder;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::row::{ContentBlock, Row, text_of};
use super::shell;
use crate::files::jsonl::{Block, part};
use crate::{AgentId, Text};

/// The most calls whose results are looked for at once. A call that never gets one would slow every later row.
const MOST_OPEN: usize = 64;

/// From the least to the most troublesome to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectKind {
    /// It wrote or changed a file.
    WroteFile,
    /// It made a commit.
    Committed,
    /// It pushed to a remote.
    Pushed,
    /// It opened a pull request.
    OpenedPullRequest,
}

/// Something that an agent changed, and that a second run would change again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Effect {
    /// What it did.
    pub kind: EffectKind,
    /// The file's path or the pull request's address, where known.
    pub target: Option<String>,
    /// If not, the tool gave no result, or a list of commands failed at some point.
    pub is_certain: bool,
}

impl Effect {
    pub(super) fn tried(kind: EffectKind, target: Option<String>) -> Self {
        Self { kind, target, is_certain: false }
    }
}

/// A tool call whose result matters and has not been seen.
struct OpenCall {
    id: Finder<'static>,
    effects: Vec<Effect>,
    /// It can fail after it has had an effect.
    has_steps: bool,
}

#[derive(Default)]
pub struct ToolCalls {
    open: Vec<OpenCall>,
    effects: Vec<Effect>,
    pub subagents: Vec<AgentId>,
}

#[derive(Deserialize)]
struct Input {
    #[serde(alias = "notebook_path")]
    file_path: Option<Text>,
    command: Option<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: AgentId,
}

impl OpenCall {
    fn of(block: &ContentBlock<'_>) -> Option<Self> {
        let input = || part::<Input>(block.input);
        let one = |kind, target| (vec![Effect::tried(kind, target)], false);
        let (effects, has_steps) = match &*block.name.as_ref()?.0 {
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
                one(EffectKind::WroteFile, input()?.file_path.map(|path| path.0))
            }
            "Bash" | "PowerShell" => {
                let commands = shell::commands(&input()?.command?.0);
                let effects: Vec<_> = commands.iter().flat_map(shell::Command::effects).collect();
                (!effects.is_empty()).then_some((effects, commands.len() > 1))?
            }
            "Agent" | "Task" | "Skill" => (Vec::new(), false),
            name => match name.strip_prefix("mcp__")?.rsplit("__").next()? {
                "create_pull_request" | "create_merge_request" => one(EffectKind::OpenedPullRequest, None),
                "push_files" | "create_or_update_file" => one(EffectKind::Pushed, None),
                _ => return None,
            },
        };
        Some(Self { id: Finder::new(&*block.id.as_ref()?.0).into_owned(), effects, has_steps })
    }

    fn effects_given(mut self, result: &ContentBlock<'_>) -> Vec<Effect> {
        let output = || text_of(result.content).unwrap_or_default();
        if result.is_error == Some(true) {
            // Any other error is a refusal to run the tool.
            let ran_in_part = self.has_steps && output().starts_with("Exit code");
            return if ran_in_part { self.effects } else { Vec::new() };
        }
        for effect in &mut self.effects {
            effect.is_certain = true;
            if effect.kind == EffectKind::OpenedPullRequest {
                effect.target = pull_request_in(&output());
            }
        }
        self.effects
    }
}

fn pull_request_in(output: &str) -> Option<String> {
    let is_address = |word: &&str| {
        let numbered = word.rsplit_once('/').filter(|(_, number)| number.parse::<u64>().is_ok());
        word.starts_with("http")
            && numbered.is_some_and(|(path, _)| path.ends_with("/pull") || path.ends_with("/merge_requests"))
    };
    output.split(|c: char| c.is_whitespace() || c == '"').rfind(is_address).map(str::to_owned)
}

impl ToolCalls {
    pub fn take_calls(&mut self, reply: &Row<'_>) {
        self.open.extend(reply.message.blocks().iter().filter_map(OpenCall::of));
        let given_up = self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
        self.effects.extend(given_up.flat_map(|call| call.effects));
    }

    /// Only the results of open calls are parsed: the others are most of a transcript.
    pub fn take_results(&mut self, rows: &Block<'_>) {
        if self.open.is_empty() {
            return;
        }
        let ids: Vec<_> = self.open.iter().map(|call| call.id.as_ref()).collect();
        for row in rows.lines_with(&ids).into_iter().filter_map(|line| Row::of_kind("user", line.bytes).ok()?) {
            for result in row.message.blocks() {
                let is_its_call =
                    |call: &OpenCall| result.tool_use_id.as_ref().is_some_and(|id| id.0.as_bytes() == call.id.needle());
                let Some(offset) = self.open.iter().position(is_its_call) else { continue };
                self.effects.extend(self.open.remove(offset).effects_given(&result));
                let spawned = part::<Spawned>(row.tool_use_result).map(|spawned| spawned.agent_id);
                self.subagents.extend(spawned.filter(|agent| !self.subagents.contains(agent)));
            }
        }
    }

    pub fn finish(mut self) -> (Vec<Effect>, Vec<AgentId>) {
        self.effects.extend(self.open.into_iter().flat_map(|call| call.effects));
        let mut seen = FxHashSet::default();
        self.effects.retain(|effect| seen.insert(effect.clone()));
        self.effects.shrink_to_fit();
        (self.effects, self.subagents)
    }
}
