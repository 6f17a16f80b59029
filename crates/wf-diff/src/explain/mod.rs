//! Why a call misses, and where the changed byte came from.
//!
//! | File | Job |
//! |---|---|
//! | `miss` | The answer, as plain values |
//! | `cause` | What differs about one call |
//! | `chain` | Which calls go into which other calls' keys |
//! | `doubt` | Whether a cause is proven, or only the likeliest |
//! | `suspects` | What differs about the inputs, in parts that can be restored one by one |
//! | `patch` | Putting old text back into a script |
//! | `probe` | Running the script again with some of those restored |
//! | `origin` | The fewest that bring the old call back |
//! | `later` | What would still miss after that |
//! | `of_run` | Choosing, among a run's launches, what to compare with |

mod cause;
mod chain;
mod doubt;
mod later;
mod miss;
mod of_run;
mod origin;
mod patch;
mod probe;
pub(crate) mod suspects;
#[cfg(test)]
mod tests;

use wf_core::engine::{Engine, JournalCache, args_as_received};
use wf_core::files::journal::Row;
use wf_core::history::Resume;
use wf_core::{CallIndex, ClientVersion, History, Json, LaunchNumber, Trace};

pub use miss::{CallRef, Cause, Detail, Explanation, Followers, LaterChange, Miss, Origin, Restored, ScriptEdit};
pub use of_run::Subject;

use crate::Alignment;

/// A trace with what it was made from.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// Its calls.
    pub trace: &'a Trace,
    /// As sent to the client.
    pub args: Option<&'a Json>,
    /// The release that it ran on.
    pub client: ClientVersion,
    /// Whether its scripts can be trusted to make its calls.
    pub script: ScriptSource,
    /// `None` for a trace that is no past launch.
    pub launch: Option<LaunchNumber>,
    /// It stands for a salvage, which started no call.
    pub is_salvage: bool,
    /// It is a past launch whose record a later one has overwritten, or that left none.
    pub lacks_record: bool,
    /// The journal as it found it.
    pub journal: &'a [Row],
}

/// How the scripts that a trace holds relate to its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptSource {
    /// They make these calls.
    Reproduces,
    /// The launched text is known, but wfx does not get these calls from it.
    Recorded,
    /// They are at most a guess.
    Lost,
}

impl<'a> Side<'a> {
    /// For a trace that belongs to no run. It need hold no script, but then no origin can be proved from one.
    pub fn new(trace: &'a Trace, args: Option<&'a Json>, client: ClientVersion) -> Self {
        let script = if trace.scripts.is_empty() { ScriptSource::Lost } else { ScriptSource::Reproduces };
        Self { trace, args, client, script, launch: None, is_salvage: false, lacks_record: false, journal: &[] }
    }

    /// For a past launch.
    pub fn of_launch(history: &'a History<'_>, number: LaunchNumber) -> Self {
        let (launch, replay) = (&history.run.launches[number.offset()], history.launch(number));
        Self {
            script: match (&replay.script, &launch.script) {
                (Some(_), _) => ScriptSource::Reproduces,
                (None, Some(_)) => ScriptSource::Recorded,
                (None, None) => ScriptSource::Lost,
            },
            launch: Some(number),
            is_salvage: history.run.salvage.is_some() && number == LaunchNumber::FIRST,
            lacks_record: launch.record.is_none(),
            journal: history.run.rows_before(launch),
            ..Self::new(&replay.trace, replay.args.as_ref(), replay.client)
        }
    }

    /// For a resume that has not happened yet.
    pub fn of_plan(history: &'a History<'_>, resume: &'a Resume, plan: &'a Trace) -> Self {
        Self { journal: history.rows_for(resume), ..Self::new(plan, resume.inputs.args.as_ref(), resume.inputs.client) }
    }

    fn script_is_known(&self) -> bool {
        self.script == ScriptSource::Reproduces
    }

    fn keeps_journal_order(&self) -> bool {
        let script = self.trace.scripts.first();
        script.is_some_and(|script| JournalCache::is_first_input(self.journal, self.trace.rules, script, self.args))
    }

    pub(crate) fn received_args(&self) -> Option<Json> {
        args_as_received(&self.trace.rules, self.args)
    }
}

/// Two sides, aligned.
///
/// ```
/// use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
/// use wf_core::{ClientVersion, Json, Rules, Script};
/// use wf_diff::explain::{Cause, Comparison, Origin, Side};
///
/// let script = Script::new("export const meta = { name: 'demo', description: 'Demo' }\nawait agent(`Hi ${args.name}`)");
/// let engine = Engine::new(Rules::newest());
/// let args = [r#"{"name":"Ann","n":1}"#, r#"{"name":"Ann ","n":2}"#].map(|text| text.parse::<Json>().unwrap());
/// let traces = args.each_ref().map(|args| engine.run(&script, Some(args), &mut NoCache, &mut Stub::new(1), &mut VirtualTime));
/// let [old, new] = [0, 1].map(|side| Side::new(&traces[side], Some(&args[side]), ClientVersion::NEWEST_TESTED));
///
/// let miss = Comparison::new(engine, old, new).difference().first_miss.unwrap();
/// assert_eq!((miss.cause, miss.byte_offset), (Cause::PromptChanged, Some(6)));
/// assert!(matches!(&miss.origins[..], [Origin::Args(change)] if change.path.to_string() == "name"));
/// ```
pub struct Comparison<'a> {
    /// Gives the limits and child workflows for replays; each side brings its own rules.
    engine: Engine<'a>,
    /// The side that has the results.
    pub old: Side<'a>,
    /// The side that would be served them.
    pub new: Side<'a>,
    /// Which call is which.
    pub alignment: Alignment,
}

/// All that is found out about one call.
pub(crate) struct Finding {
    pub miss: Miss,
    pub restored: Option<Restored>,
    pub later: Vec<LaterChange>,
}

impl<'a> Comparison<'a> {
    /// Aligns the two.
    pub fn new(engine: Engine<'a>, old: Side<'a>, new: Side<'a>) -> Self {
        Self { engine, old, new, alignment: Alignment::new(old.trace, new.trace) }
    }

    /// Why the old side's results would not serve this call of the new side.
    pub fn miss(&self, call: CallIndex) -> Miss {
        let mut miss = self.diagnose(call);
        miss.origins = origin::Search::new(self, &miss).run().origins;
        miss
    }

    /// The same, with what restoring its origins would bring and what would still differ.
    pub(crate) fn finding(&self, call: CallIndex) -> Finding {
        let miss = self.diagnose(call);
        let blame = origin::Search::new(self, &miss).run();
        let (restored, later) = later::after_restoring(self, &miss, &blame);
        Finding { miss: Miss { origins: blame.origins, ..miss }, restored, later }
    }
}
