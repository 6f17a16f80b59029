//! A new run that serves every result that is still good.

mod caveats;
mod hints;
mod salvager;

use std::path::PathBuf;

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::{ClientVersion, Run, RunId, SessionId};
use wf_cost::Cost;
use wf_diff::Counterparts;
use wf_reuse::salvage::{Fate, LiveCalls, Wishes};

pub use self::caveats::SalvageCaveat;
pub(crate) use self::caveats::named;
pub use self::hints::{SalvageHint, WayOut};
pub use self::salvager::{EVERY_CHANGE, Saving};
pub(crate) use self::salvager::{Priced, Salvager};
use crate::{CallRow, Caveat, Caveats, Error, NextLaunch, RepeatedEffects, Result, RunTitle, Wfx, WorkflowCall};

/// Which run to salvage, and for which launch.
#[derive(Clone, Debug, Default)]
pub struct SalvageQuestion {
    /// The run.
    pub run: RunSelector,
    /// How the launch that resumes the new run differs from the old run's last.
    pub next: NextLaunch,
    /// What the user overrules.
    pub wishes: Wishes,
    /// Patterns of files whose changes make no result stale, besides those in the settings. See [`EVERY_CHANGE`].
    pub ignore_changes: Vec<String>,
    /// Whether to write nothing.
    pub dry_run: bool,
}

/// A salvage. The new run's id comes last as well as first, for scripts that take the last id printed.
#[derive(Clone, Debug, Serialize)]
pub struct Salvaged {
    /// The new run, if it was written.
    pub run_id: Option<RunId>,
    /// The run that the results came from.
    pub source_run_id: RunId,
    /// The same, with its name.
    #[serde(skip)]
    pub source: RunTitle,
    /// The new run's folder.
    pub path: Option<String>,
    /// The release that its keys are for.
    pub client: ClientVersion,
    /// In the order that a resume of it makes them.
    pub calls: Vec<SalvagedCall>,
    /// A resume of the old run is served the same results, so no new run is written.
    pub gains_nothing: bool,
    /// How many of the calls run live.
    pub live_calls: LiveCalls,
    /// How many would in a resume of the old run.
    pub live_calls_without: usize,
    /// How many results that resume would be served, and this one is not.
    pub withheld_calls: usize,
    /// How many results are certain to be served beyond what that resume would be served.
    pub recovered_calls: usize,
    /// What those cost when they ran.
    pub saved: Cost,
    /// The further results that hang on a live result or on timing.
    pub saved_if_lucky: Saving,
    /// If not, the project is not on this machine.
    pub files_checked: bool,
    /// What caution over the project's changes costs, if anything.
    pub if_changes_ignored: Option<WayOut>,
    /// What the live calls changed when they ran before, the most troublesome first.
    pub side_effects: Vec<RepeatedEffects>,
    /// What more could be asked for.
    #[serde(skip)]
    pub hints: Vec<SalvageHint>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The call that resumes the new run, or the old one if that is as good. `None` for a dry run.
    pub resume: Option<WorkflowCall>,
}

/// One call of a salvage.
#[derive(Clone, Debug, Serialize)]
pub struct SalvagedCall {
    /// The call.
    #[serde(flatten)]
    pub call: CallRow,
    /// What becomes of it, and why.
    #[serde(flatten)]
    pub fate: Fate,
    /// That hangs on no live result and on no timing.
    pub certain: bool,
}

impl Wfx {
    /// Writes a new run whose journal skips over the misses. The original run is not touched.
    pub fn salvage(&self, question: &SalvageQuestion) -> Result<Salvaged> {
        let (run, changes) = self.open_to_resume(&question.run, &question.next)?;
        if let Some(pid) = run.running_in() {
            return Err(Error::StillRunning { run: run.id().clone(), pid });
        }
        let session_dir = self.session_to_salvage_into(&run, changes.session.as_ref())?;
        let exempt = self.exempt(&run, &question.next, &question.ignore_changes)?;
        self.with_salvager(&run, &changes, &exempt, |salvager| self.answer_salvage(salvager, question, session_dir))
    }

    fn answer_salvage(
        &self,
        salvager: &Salvager<'_>,
        question: &SalvageQuestion,
        session_dir: Option<PathBuf>,
    ) -> Result<Salvaged> {
        let Salvager { history, resume, plain, inspector, .. } = *salvager;
        let run = history.run;
        let Priced { salvage, recovered, if_lucky } = salvager.plan(&question.wishes)?;
        let way_out = WayOut::of(salvager, &salvage, question, self.word_for(&question.run, run));

        let script_file = if resume.script_is_recorded_copy { None } else { resume.inputs.script.path() };
        let old_run_can_resume = resume.refusal.is_none() && resume.finds_journal && script_file.is_some();
        let gains_nothing = old_run_can_resume && salvage.changes_nothing();
        let call_to = |script_path, run_id: &RunId| WorkflowCall {
            script_path,
            args: salvage.inputs.args.clone(),
            resume_from_run_id: run_id.clone(),
        };
        let (mut written, mut call) = (None, None);
        if !question.dry_run && gains_nothing {
            let absolute = script_file.map(|file| std::path::absolute(file).unwrap_or_else(|_| file.to_owned()));
            call = absolute.map(|file| call_to(file.to_string_lossy().into_owned(), run.id()));
        } else if !question.dry_run {
            let session_dir = session_dir.ok_or_else(|| Error::NoSessionToSalvageInto(run.id().clone()))?;
            let new_run = salvage.write(history, &session_dir, script_file)?;
            call = Some(call_to(new_run.script_path, &new_run.location.id));
            written = Some(new_run.location);
        }

        let mut caveats = Caveats::of_plan(self, history, resume, &salvage.plan);
        // The salvage's own notes say which of its calls are left to chance.
        caveats.notes.retain(|caveat| !matches!(caveat, Caveat::LeftToChance(_)));
        caveats.notes.extend(SalvageCaveat::all(&salvage).into_iter().map(Caveat::Salvage));
        caveats.note_doubts(history, &salvage.plan, inspector);
        let calls = salvage.plan.calls.iter().zip(&salvage.fates).map(|(call, fate)| SalvagedCall {
            call: CallRow::of(call),
            fate: fate.clone(),
            certain: if call.is_cached() {
                salvage.promise.is_sure[call.index.offset()]
            } else {
                call.known_key().is_some()
            },
        });
        Ok(Salvaged {
            run_id: written.as_ref().map(|location| location.id.clone()),
            source_run_id: run.id().clone(),
            source: RunTitle::of(run),
            path: written.as_ref().map(|location| location.folder.to_string_lossy().into_owned()),
            client: salvage.inputs.client,
            calls: calls.collect(),
            gains_nothing,
            live_calls: salvage.live_calls(history),
            live_calls_without: plain.counts().live,
            withheld_calls: salvage.withheld(),
            recovered_calls: recovered.calls,
            saved: recovered.cost,
            saved_if_lucky: if_lucky,
            files_checked: inspector.checks_files(),
            if_changes_ignored: way_out,
            side_effects: RepeatedEffects::of_plan(
                history,
                &salvage.plan,
                &Counterparts::of_plan(history, &salvage.plan),
            ),
            hints: SalvageHint::all(&salvage, &question.wishes),
            caveats: caveats.close(run),
            resume: call,
        })
    }

    /// `None` for a run that was copied out of its session.
    fn session_to_salvage_into(&self, run: &Run, asked: Option<&SessionId>) -> Result<Option<PathBuf>> {
        let Some(session) = asked.filter(|asked| run.location.session().as_ref() != Some(asked)) else {
            return Ok(run.location.session_dir.clone());
        };
        let unknown =
            || Error::SessionHasNoFiles { session: session.clone(), config_dir: self.store.config_dir.clone() };
        self.store.session_dir(session).map(Some).ok_or_else(unknown)
    }
}
