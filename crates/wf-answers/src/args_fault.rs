//! Args that reach a script otherwise than their sender meant, and the way back to the good ones.

use std::fmt;

use serde::Serialize;
use wf_core::engine::{Engine, NoCache, Stub, VirtualTime, args_as_received};
use wf_core::history::Inputs;
use wf_core::trace::Ending;
use wf_core::{ClientVersion, History, Json, Key, Launch, LaunchNumber, Rules, Trace};
use wf_diff::json;

use crate::Result;
use crate::next_launch::args_of;

const RESUME: &str = "$resume";
const FILE: &str = "$file";

/// What is wrong with a launch's args. The client says nothing of it, and the script often goes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ArgsFault {
    /// A resume has none, though an earlier launch had. A resume does not inherit them.
    Lost {
        /// The last launch that had some.
        last_sent_in: LaunchNumber,
    },
    /// They are JSON inside a string, and the script is given the string.
    Unparsed {
        /// The release that does so.
        client: ClientVersion,
    },
    /// They stand for other args, and no hook put those in their place.
    Unresolved {
        /// `$resume` or `$file`.
        key: &'static str,
    },
}

impl ArgsFault {
    /// Of a launch that has happened.
    pub(crate) fn of_launch(history: &History<'_>, launch: &Launch) -> Option<Self> {
        let earlier = &history.run.launches[..launch.number.offset()];
        let client = launch.client.unwrap_or(ClientVersion::NEWEST_TESTED);
        let fault = Self::suspected(launch.args.as_ref(), client, earlier).filter(|_| launch.args_are_known)?;
        let script = launch.script.clone().or_else(|| history.launch(launch.number).script.clone());
        match script.or_else(|| history.run.script_on_disk(launch)) {
            Some(script) => {
                fault.if_it_matters(history, &Inputs { script, args: launch.args.clone(), client }, earlier)
            }
            // Many scripts parse a string themselves.
            None if matches!(fault, Self::Unparsed { .. }) => None,
            None => Some(fault),
        }
    }

    /// Of a resume that has not.
    pub(crate) fn of_resume(history: &History<'_>, inputs: &Inputs) -> Option<Self> {
        let earlier = &history.run.launches;
        Self::suspected(inputs.args.as_ref(), inputs.client, earlier)?.if_it_matters(history, inputs, earlier)
    }

    /// Of a first launch that has not happened, with the args that were meant. `engine` has the client's rules.
    pub(crate) fn of_first_launch(engine: Engine<'_>, inputs: &Inputs) -> Option<(Self, Json)> {
        let fault = Self::suspected(inputs.args.as_ref(), inputs.client, &[])?;
        let meant = in_strings(inputs.args.as_ref()?)?;
        if does_as_well(engine, inputs, Some(&meant)) { None } else { Some((fault, meant)) }
    }

    fn suspected(args: Option<&Json>, client: ClientVersion, earlier: &[Launch]) -> Option<Self> {
        let Some(received) = args_as_received(&Rules::of(client), args).filter(|args| !args.is_null()) else {
            let had_args = earlier.iter().rfind(|launch| launch.args.as_ref().is_some_and(|args| !args.is_null()))?;
            return Some(Self::Lost { last_sent_in: had_args.number });
        };
        let parsed = in_strings(&received);
        if let Some(key) = stand_in_key(parsed.as_ref().unwrap_or(&received)) {
            return Some(Self::Unresolved { key });
        }
        parsed.map(|_| Self::Unparsed { client })
    }

    fn if_it_matters(self, history: &History<'_>, inputs: &Inputs, earlier: &[Launch]) -> Option<Self> {
        let meant = self.meant(history, inputs.args.as_ref(), earlier);
        let is_harmless = !matches!(self, Self::Unresolved { .. })
            && does_as_well(history.engine(inputs.client), inputs, meant.as_ref());
        if is_harmless { None } else { Some(self) }
    }

    /// The args that the sender meant.
    pub(crate) fn meant(&self, history: &History<'_>, sent: Option<&Json>, earlier: &[Launch]) -> Option<Json> {
        let good = |launch: &Launch| good_args(history, launch).ok()?.args;
        let parsed = || sent.map(|sent| in_strings(sent).unwrap_or_else(|| sent.clone()));
        match self {
            Self::Lost { last_sent_in } => good(&earlier[last_sent_in.offset()]),
            Self::Unparsed { .. } => parsed(),
            Self::Unresolved { .. } => {
                let before = earlier.last().and_then(good);
                let fields: std::collections::HashMap<String, Json> = serde_json::from_str(parsed()?.text()).ok()?;
                match fields.get(RESUME).filter(|patch| patch.to_value().as_object().is_some_and(|it| !it.is_empty())) {
                    Some(patch) => Some(json::merge_patch(before.as_ref(), patch)),
                    None => before,
                }
            }
        }
    }
}

/// Whether the args as sent serve the script as well as `meant`. It may never read them, or parse a string itself.
fn does_as_well(engine: Engine<'_>, sent: &Inputs, meant: Option<&Json>) -> bool {
    let run = |args| engine.run(&sent.script, args, &mut NoCache, &mut Stub::new(0), &mut VirtualTime);
    let keys = |trace: &Trace| trace.calls.iter().map(|call| call.key).collect::<Vec<Key>>();
    let threw = |trace: &Trace| matches!(trace.ending, Ending::Threw { .. });
    let (as_sent, as_meant) = (run(sent.args.as_ref()), run(meant));
    if threw(&as_meant) && (!threw(&as_sent) || as_meant.calls.len() < as_sent.calls.len()) {
        return true;
    }
    keys(&as_sent) == keys(&as_meant) && threw(&as_sent) == threw(&as_meant)
}

/// The args to go on from.
pub(crate) struct GoodArgs {
    pub args: Option<Json>,
    /// Why they are not the launch's own.
    pub fault: Option<ArgsFault>,
}

/// A launch's own args or, if those were faulty, the ones that were meant.
pub(crate) fn good_args(history: &History<'_>, launch: &Launch) -> Result<GoodArgs> {
    let own = args_of(history.run, launch)?;
    let Some(fault) = ArgsFault::of_launch(history, launch) else { return Ok(GoodArgs { args: own, fault: None }) };
    let earlier = &history.run.launches[..launch.number.offset()];
    Ok(GoodArgs { args: fault.meant(history, own.as_ref(), earlier), fault: Some(fault) })
}

/// The object or array inside a string, however often it was encoded.
fn in_strings(args: &Json) -> Option<Json> {
    args.in_string().or_else(|| in_strings(&args.as_string()?.parse().ok()?))
}

fn stand_in_key(args: &Json) -> Option<&'static str> {
    [RESUME, FILE].into_iter().find(|key| args.text().contains(key) && args.to_value().get(key).is_some())
}

/// What follows "The script gets" or "got".
impl fmt::Display for ArgsFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lost { last_sent_in } => {
                write!(f, "no args, though launch {last_sent_in} had some: a resume does not inherit them")
            }
            Self::Unparsed { client } => {
                write!(f, "its args as one string, since Claude Code {client} does not parse the JSON in it")
            }
            Self::Unresolved { key } => {
                write!(f, "\"{key}\" in place of its args, which only wfx's hook or plugin can fill in")
            }
        }
    }
}
