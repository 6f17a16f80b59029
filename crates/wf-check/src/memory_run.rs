//! Several launches of one run, with the journal kept in memory.

use wf_core::engine::{Agent, Engine, JournalCache, Reply, Schedule};
use wf_core::files::journal::{Event, Row};
use wf_core::trace::Trace;
use wf_core::{AgentId, Call, JournalWriter, Json, Script};

use crate::check::memory::Slimmer;

/// Each launch resumes the one before it, and adds the rows that its client would have written. Clone it to branch.
///
/// ```
/// use wf_check::MemoryRun;
/// use wf_core::engine::{Engine, Stub, VirtualTime};
/// use wf_core::{Rules, Script};
///
/// let script = Script::new(
///     "export const meta = { name: 'gate', description: 'Waits for approval' }
///      const plan = await agent('Plan it.')
///      return args ? await agent(`Build ${plan}`) : plan",
/// );
/// let (engine, mut run) = (Engine::new(Rules::newest()), MemoryRun::default());
/// run.launch(&engine, &script, None, &mut Stub::new(0), &mut VirtualTime);
/// let resumed = run.launch(&engine, &script, Some(&"true".parse()?), &mut Stub::new(0), &mut VirtualTime);
/// assert_eq!(resumed.calls.iter().map(|call| call.is_cached()).collect::<Vec<_>>(), [true, false]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemoryRun {
    journal: JournalWriter,
    launches: usize,
}

impl MemoryRun {
    /// A run whose journal holds each result of `trace`, cached or live, and whose first input is not known.
    pub(crate) fn holding(trace: &Trace) -> Self {
        let mut run = Self { journal: JournalWriter::default(), launches: 1 };
        for call in &trace.calls {
            if let Some(result) = call.outcome.result().cloned() {
                run.write(Event::Result { key: call.key, agent: call.agent.clone(), result, follows_failure: false });
            }
        }
        run
    }

    /// The journal so far.
    pub fn rows(&self) -> &[Row] {
        self.journal.rows()
    }

    /// Later launches count as changed, as if they had an arg that no call uses.
    pub(crate) fn forget_first_input(&mut self) {
        let mut rows = self.rows().to_vec();
        rows.retain(|row| row.input_hash().is_none());
        self.journal = rows.into();
    }

    /// `args` are as they would be sent. A reply that names no agent is given an id of its own.
    pub fn launch(
        &mut self,
        engine: &Engine<'_>,
        script: &Script,
        args: Option<&Json>,
        agent: &mut dyn Agent,
        schedule: &mut dyn Schedule,
    ) -> Trace {
        let rules = engine.rules;
        let mut cache = JournalCache::new(self.rows(), rules, script, args);
        let trace = engine.run(script, args, &mut cache, &mut Named { agent, launch: self.launches }, schedule);
        self.add(&trace, script, args);
        trace
    }

    /// The same, with long prompts slimmed.
    pub(crate) fn launch_slimmed(
        &mut self,
        engine: &Engine<'_>,
        script: &Script,
        args: Option<&Json>,
        agent: &mut dyn Agent,
        schedule: &mut dyn Schedule,
    ) -> Trace {
        let mut cache = JournalCache::new(self.rows(), engine.rules, script, args);
        let mut agent = Named { agent, launch: self.launches };
        let trace = engine.run_rewritten(script, args, &mut Slimmer::default(), &mut cache, &mut agent, schedule);
        self.add(&trace, script, args);
        trace
    }

    /// Adds the rows of a launch that was run some other way.
    pub(crate) fn add(&mut self, trace: &Trace, script: &Script, args: Option<&Json>) {
        if self.launches == 0
            && let Some(row) = Event::first_launch(&trace.rules, script, args)
        {
            self.write(row);
        }
        self.launches += 1;
        self.journal.write_launch(trace);
    }

    pub(crate) fn write(&mut self, event: Event) {
        self.journal.write(event);
    }
}

/// Keys after a re-run hold the agent's id, so every attempt needs one.
struct Named<'a> {
    agent: &'a mut dyn Agent,
    launch: usize,
}

impl Agent for Named<'_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let mut reply = self.agent.answer(call);
        reply
            .agent
            .get_or_insert_with(|| AgentId::from(format!("launch{}-call{}", self.launch + 1, call.index).as_str()));
        reply
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        self.agent.output_tokens(call)
    }
}
