//! Several launches of one run, with the journal kept in memory.

use wf_core::engine::{Agent, Engine, JournalCache, Reply, Schedule, args_as_received};
use wf_core::files::journal::{Event, Row};
use wf_core::key::Hash;
use wf_core::trace::{CallSet, FanOut, Step, Trace};
use wf_core::{AgentId, Call, Json, Outcome, Script};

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
    rows: Vec<Row>,
    launches: usize,
}

impl MemoryRun {
    /// A run whose journal holds each result of `trace`, cached or live, and whose first input is not known.
    pub fn holding(trace: &Trace) -> Self {
        let mut run = Self { rows: Vec::new(), launches: 1 };
        for call in &trace.calls {
            if let Some(result) = call.outcome.result().cloned() {
                run.write(Event::Result { key: call.key, agent: call.agent.clone(), result, follows_failure: false });
            }
        }
        run
    }

    /// Within a launch, `started` rows come first, then the others in the order that their calls ended.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Later launches count as changed, as if they had an arg that no call uses.
    pub fn forget_first_input(&mut self) {
        self.rows.retain(|row| row.input_hash().is_none());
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
        let mut cache = JournalCache::new(&self.rows, rules, script, args);
        let trace = engine.run(script, args, &mut cache, &mut Named { agent, launch: self.launches }, schedule);
        self.add(&trace, script, args);
        trace
    }

    /// Adds the rows of a launch that was run some other way.
    pub fn add(&mut self, trace: &Trace, script: &Script, args: Option<&Json>) {
        let rules = trace.rules;
        if self.launches == 0 && rules.journal_order_delivery {
            let input_hash = Some(Hash::of_input(script.text(), args_as_received(&rules, args).as_ref()));
            self.write(Event::Launched { input_hash });
        }
        self.launches += 1;
        for call in trace.live_calls().filter(|call| call.started_at.is_some()) {
            let (label, phase) = (Some(call.label.to_string()), call.phase.as_deref().map(str::to_owned));
            self.write(Event::Started { key: call.key, agent: call.agent.clone(), label, phase });
        }
        let followers = followers_of_failures(trace);
        for step in &trace.steps {
            let Step::Ended(index) = *step else { continue };
            let call = &trace[index];
            let (key, agent) = (call.key, call.agent.clone());
            if let Outcome::Result(result) = call.outcome.clone() {
                let follows_failure = rules.failure_marks_followers && followers.contains(index);
                self.write(Event::Result { key, agent, result, follows_failure });
            } else if rules.failed_rows {
                self.write(Event::Failed { key, agent, marks_followers: rules.failure_marks_followers });
            }
        }
    }

    pub(crate) fn write(&mut self, event: Event) {
        self.rows.push(Row { line: self.rows.last().map_or(1, |last| last.line + 1), event });
    }
}

/// The calls that were made after a failure had reached their lane.
/// A failure reaches the lane above when its fan-out joins, and the slots that are forked after it.
fn followers_of_failures(trace: &Trace) -> CallSet {
    let (mut followers, mut is_reached) = (CallSet::default(), vec![false; trace.lanes.len()]);
    for step in &trace.steps {
        match *step {
            Step::Made(call) if is_reached[trace[call].lane.0] => followers.insert(call),
            Step::Ended(call) => is_reached[trace[call].lane.0] |= trace[call].outcome.result().is_none(),
            Step::Forked(offset) => {
                let FanOut { parent, slots, .. } = &trace.fan_outs[offset];
                slots.iter().for_each(|slot| is_reached[slot.0] = is_reached[parent.0]);
            }
            Step::Joined(offset) => {
                let FanOut { parent, slots, .. } = &trace.fan_outs[offset];
                is_reached[parent.0] |= slots.iter().any(|slot| is_reached[slot.0]);
            }
            Step::Made(_) | Step::Replaced(_) => {}
        }
    }
    followers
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
