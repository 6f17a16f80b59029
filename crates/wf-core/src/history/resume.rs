//! The next launch of a run: what it would be given, and what it would do.

use rustc_hash::FxHashSet;

use super::races::Luck;
use super::{History, Inputs, StandIns};
use crate::engine::{JournalCache, Schedule, VirtualTime};
use crate::files::journal::Row;
use crate::trace::Ending;
use crate::{Call, CallIndex, ClientVersion, Error, Json, Result, Rules, Script, SessionId, Trace};

/// What differs from the last launch. `None` leaves a thing as it is.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Another script.
    pub script: Option<Script>,
    /// `Some(None)` leaves the args out.
    pub args: Option<Option<Json>>,
    /// Another release.
    pub client: Option<ClientVersion>,
    /// The session that resumes the run.
    pub session: Option<SessionId>,
}

/// A launch that has not happened yet.
#[derive(Clone, Debug)]
pub struct Resume {
    /// What it is launched with.
    pub inputs: Inputs,
    /// If not, the session has no journal for the run: nothing is cached, and newer clients refuse.
    pub finds_journal: bool,
    /// The script's file is gone, so this is the text that was last launched.
    pub script_is_recorded_copy: bool,
    /// No file names a release and none was given, so the client is one whose rules fit the last launch.
    pub client_is_guess: bool,
    /// Why the client will not start it.
    pub refusal: Option<ResumeRefusal>,
}

/// Why the client will not start a resume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResumeRefusal {
    /// The session has no journal for the run.
    #[error("it finds no journal")]
    NoJournal,
    /// The client cannot read this line, counted from 1.
    #[error("line {0} of its journal is damaged")]
    DamagedLine(usize),
}

impl<'r> History<'r> {
    /// The last launch's script file as it is now, its args, and the client that its session uses, unless changed.
    pub fn resume(&self, changes: &Changes) -> Result<Resume> {
        let (run, last) = (self.run, self.run.last_launch());
        let current = changes.script.clone().or_else(|| run.script_on_disk(last));
        let script_is_recorded_copy = current.is_none();
        let recorded = || self.last().script.clone().or_else(|| self.possible_scripts(last).into_iter().next());
        let script = current
            .or_else(recorded)
            .ok_or_else(|| Error::ScriptUnknown { run: run.id().clone(), launch: last.number })?;
        let args = changes
            .args
            .clone()
            .unwrap_or_else(|| if last.args_are_known { last.args.clone() } else { self.likely_args(last) });
        let named_client = changes.client.or(last.client.max(run.session_client));
        let (client, client_is_guess) = (named_client.unwrap_or_else(|| self.last().client), named_client.is_none());
        let in_other_session =
            changes.session.as_ref().zip(run.location.session()).is_some_and(|(asked, own)| *asked != own);
        let (finds_journal, rules) = (run.has_journal && !in_other_session, Rules::of(client));
        let refusal = match finds_journal {
            true => {
                run.journal.unreadable_line().filter(|_| rules.damaged_journal_refused).map(ResumeRefusal::DamagedLine)
            }
            false => rules.missing_journal_refused.then_some(ResumeRefusal::NoJournal),
        };
        Ok(Resume {
            inputs: Inputs { script, args, client },
            finds_journal,
            script_is_recorded_copy,
            client_is_guess,
            refusal,
        })
    }

    /// What the client would do: the journal serves calls while its rules allow, and stand-ins answer the rest.
    pub fn plan(&self, resume: &Resume) -> Trace {
        std::thread::scope(|scope| {
            // A prediction is only trusted after a replay of the last launch, which can run meanwhile.
            if self.is_large() {
                scope.spawn(|| self.last());
            }
            self.plan_against(self.rows_for(resume), &resume.inputs)
        })
    }

    /// The same for a launch that finds `rows` in its journal.
    pub fn plan_against(&self, rows: &[Row], inputs: &Inputs) -> Trace {
        let trace = self.project(rows, inputs, self.stand_ins(), &mut VirtualTime);
        // Durations cost a read of each transcript, and only a timer can tell them from any others.
        if trace.used_timers && trace.first_miss().is_some() && !was_given_up(&trace) {
            return self.project(rows, inputs, self.stand_ins().with_durations(), &mut VirtualTime);
        }
        trace
    }

    /// The first call of `plan` that is cached or not by luck: by how soon a child loads or a live call ends.
    pub fn left_to_chance(&self, resume: &Resume, plan: &Trace) -> Option<CallIndex> {
        let has_race = plan.scripts.len() > 1 || (plan.used_timers && plan.first_miss().is_some());
        let differs = |mut luck: Luck| {
            let stand_ins = self.stand_ins().with_durations();
            let other = self.project(self.rows_for(resume), &resume.inputs, stand_ins, &mut luck);
            let served: FxHashSet<_> = other.cached_calls().map(Call::identity).collect();
            let is_served = |call: &Call| served.contains(&call.identity());
            let is_same = other.cached_calls().count() == plan.cached_calls().count();
            let changed = plan.calls.iter().find(|call| call.is_cached() != is_served(call));
            changed.or(plan.first_miss()).filter(|_| !is_same).map(|call| call.index)
        };
        [Luck::Quick, Luck::Slow].into_iter().filter(|_| has_race && !was_given_up(plan)).filter_map(differs).min()
    }

    /// The journal as the resume finds it.
    pub fn rows_for(&self, resume: &Resume) -> &[Row] {
        if resume.finds_journal { self.run.rows_to_resume() } else { &[] }
    }

    fn project(
        &self,
        rows: &[Row],
        inputs: &Inputs,
        mut stand_ins: StandIns<'_, 'r>,
        order: &mut dyn Schedule,
    ) -> Trace {
        let (engine, args) = (self.engine(inputs.client), inputs.args.as_ref());
        let mut cache = JournalCache::new(rows, engine.rules, &inputs.script, args);
        engine.run(&inputs.script, args, &mut cache, &mut stand_ins, order)
    }
}

/// Running such a script again would only use up the limit once more.
fn was_given_up(trace: &Trace) -> bool {
    matches!(trace.ending, Ending::Aborted(_))
}
