//! Random histories of a run: what is changed before each launch, and what goes wrong during it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::render::{render, tag};
use super::script::{self, Call, Node, OPTIONS, Shape};
use crate::Release;
use crate::case::{Case, Fault, FileTool, Launch, Rule};

#[derive(Debug, Clone)]
pub struct History {
    script: Node,
    turns: Vec<Turn>,
    /// Answers differ at each launch, as a model's do.
    varies: bool,
    inline: bool,
    /// Ask for more live slots than the client would take.
    wide: bool,
    changed_with: Option<FileTool>,
}

#[derive(Debug, Clone)]
struct Turn {
    changes: Vec<Change>,
    delays: Vec<(Index, u64)>,
    faults: Vec<(Index, Fault)>,
    cut: Option<(Index, Cut)>,
    upgrade: Option<Index>,
    salvage: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Cut {
    Stop,
    Crash,
}

#[derive(Debug, Clone)]
enum Change {
    Comment,
    Reword(Index),
    Relabel(Index),
    Options(Index, &'static str),
    Insert(Index, Index, Call),
    Remove(Index, Index),
    Reverse(Index),
    Reshape(Index, Shape),
    Arg(&'static str, Value),
    /// Back to the first launch's script and args.
    Undo,
}

/// What a launch is given.
#[derive(Clone)]
struct Input {
    script: Node,
    comments: usize,
    args: Value,
}

pub fn history() -> impl Strategy<Value = History> {
    let odds = proptest::bool::weighted;
    let tool = select(&[None, None, Some(FileTool::Edit), Some(FileTool::Write)][..]);
    (vec(turn(), 2..=5), script::script(), odds(0.4), odds(0.2), odds(0.5), tool).prop_map(
        |(turns, script, varies, inline, wide, changed_with)| History {
            script,
            turns,
            varies,
            inline,
            wide,
            changed_with,
        },
    )
}

fn turn() -> impl Strategy<Value = Turn> {
    let index = any::<Index>;
    let changes = prop_oneof![4 => Just(Vec::new()), 5 => vec(change(), 1), 1 => vec(change(), 2..=3)];
    let delays = vec((index(), select(&[60, 150, 250][..])), 0..=3);
    let fault = select(&[Fault::ApiError, Fault::ApiError, Fault::NoStructuredOutput, Fault::UsageLimit][..]);
    let faults = prop_oneof![3 => Just(Vec::new()), 2 => vec((index(), fault), 1..=2)];
    let cut = proptest::option::weighted(0.2, (index(), select(&[Cut::Stop, Cut::Stop, Cut::Crash][..])));
    let upgrade = proptest::option::weighted(0.05, index());
    (changes, delays, faults, cut, upgrade, proptest::bool::weighted(0.3)).prop_map(
        |(changes, delays, faults, cut, upgrade, salvage)| Turn { changes, delays, faults, cut, upgrade, salvage },
    )
}

fn change() -> impl Strategy<Value = Change> {
    let index = any::<Index>;
    let args = vec![
        ("unused", json!(1)),
        ("answer", json!("yes")),
        ("topic", json!("tides ")),
        ("items", json!(["a", "b", "c"])),
        ("items", json!(["b", "a"])),
        ("items", json!(["a", "B"])),
    ];
    let shapes = &[Shape::Sequence, Shape::Parallel, Shape::All][..];
    prop_oneof![
        2 => Just(Change::Comment),
        4 => index().prop_map(Change::Reword),
        1 => index().prop_map(Change::Relabel),
        2 => (index(), select(&OPTIONS[..])).prop_map(|(call, options)| Change::Options(call, options)),
        2 => (index(), index(), script::call()).prop_map(|(group, place, call)| Change::Insert(group, place, call)),
        2 => (index(), index()).prop_map(|(group, place)| Change::Remove(group, place)),
        1 => index().prop_map(Change::Reverse),
        1 => (index(), select(shapes)).prop_map(|(group, shape)| Change::Reshape(group, shape)),
        5 => select(args).prop_map(|(name, value)| Change::Arg(name, value)),
        4 => Just(Change::Undo),
    ]
}

impl History {
    /// The history as a case that begins on `release`, and may be upgraded to one of `newer`.
    pub fn case(&self, release: Release, newer: &[Release], salvages: bool) -> Case {
        let args = json!({ "topic": "tides", "answer": null, "items": ["a", "b"] });
        let first = Input { script: self.script.clone(), comments: 0, args };
        let (mut input, mut client, mut text) = (first.clone(), release, String::new());
        let mut fresh_ids = 100..;
        let mut launches = Vec::new();
        for (number, turn) in (1..).zip(&self.turns) {
            if number > 1 {
                turn.changes.iter().zip(&mut fresh_ids).for_each(|(change, id)| input.apply(change, &first, id));
                client = client.max(turn.upgrade.and_then(|at| pick(at, newer.to_vec())).unwrap_or(client));
            }
            let (script, files) = render(&input.script);
            let script = script + &"// A note.\n".repeat(input.comments);
            let mut launch = Launch {
                args: Some(input.args.to_string()),
                script: (script != text).then(|| script.clone()),
                files,
                inline: self.inline && number == 1,
                client: (client != release).then_some(client),
                ..turn.mishaps(input.script.calls_mut().iter().map(|call| call.id).collect(), self.varies)
            };
            if self.wide {
                launch.env.insert("CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS".into(), "8".into());
            }
            if salvages && turn.salvage && number > 1 {
                let changes = format!("--script workflow.js --args '{}' --client {client}", input.args);
                launch.before = Some(format!(r#""$WFX" salvage "$RUN_ID" {changes} --json || true"#));
            } else if number > 1 {
                launch.changed_with = self.changed_with;
            }
            launches.push(launch);
            text = script;
        }
        let rules = self.varies.then(|| Rule { vary: true, ..Rule::default() }).into_iter().collect();
        Case { script: launches[0].script.take(), rules, launches, ..Case::default() }
    }
}

impl Turn {
    /// A launch with this turn's delays, failures and cut, aimed at the calls with these ids.
    fn mishaps(&self, ids: Vec<usize>, vary: bool) -> Launch {
        let target = |at: Index| pick(at, ids.clone());
        let held = self.cut.and_then(|(at, _)| target(at));
        let rules = ids.iter().filter_map(|&id| {
            let delay = self.delays.iter().find(|(at, _)| target(*at) == Some(id)).map(|(_, ms)| *ms);
            let fault = self.faults.iter().find(|(at, _)| target(*at) == Some(id)).map(|(_, fault)| *fault);
            let fail = if held == Some(id) { Some(Fault::Hang) } else { fault };
            let (delay_ms, tool_calls) = delay.map_or((0, 0), |ms| (ms, id % 2));
            let rule = Rule { pattern: tag(id), delay_ms, tool_calls, fail, vary, ..Rule::default() };
            (delay.is_some() || fail.is_some()).then_some(rule)
        });
        let crash = self.cut.is_some_and(|(_, cut)| cut == Cut::Crash);
        Launch { rules: rules.collect(), stop_at: held.map(tag), crash, ..Launch::default() }
    }
}

impl Input {
    fn apply(&mut self, change: &Change, first: &Self, fresh_id: usize) {
        match change {
            Change::Comment => self.comments += 1,
            Change::Reword(at) => self.edit_call(*at, |call| call.quote.push_str(" Be brief.")),
            Change::Relabel(at) => self.edit_call(*at, |call| call.label = "renamed"),
            Change::Options(at, options) => self.edit_call(*at, |call| call.options = options),
            Change::Insert(at, place, call) => self.edit_group(*at, |_, nodes| {
                nodes.insert(place.index(nodes.len() + 1), Node::Call(Call { id: fresh_id, ..call.clone() }));
            }),
            Change::Remove(at, place) => self.edit_group(*at, |_, nodes| {
                if nodes.len() > 1 {
                    nodes.remove(place.index(nodes.len()));
                }
            }),
            Change::Reverse(at) => self.edit_group(*at, |_, nodes| nodes.reverse()),
            Change::Reshape(at, new) => self.edit_group(*at, |shape, _| *shape = *new),
            Change::Arg(name, value) => self.args[name] = value.clone(),
            Change::Undo => self.clone_from(first),
        }
    }

    fn edit_call(&mut self, at: Index, edit: impl FnOnce(&mut Call)) {
        if let Some(call) = pick(at, self.script.calls_mut()) {
            edit(call);
        }
    }

    fn edit_group(&mut self, at: Index, edit: impl FnOnce(&mut Shape, &mut Vec<Node>)) {
        if let Some((shape, nodes)) = self.script.group_mut(at.index(self.script.groups())) {
            edit(shape, nodes);
        }
    }
}

fn pick<T>(at: Index, mut choices: Vec<T>) -> Option<T> {
    (!choices.is_empty()).then(|| choices.swap_remove(at.index(choices.len())))
}
