//! A new run that serves every result that is still good.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::history::Settings;
use wf_core::trace::Basis;
use wf_core::{Call, ClientVersion, History, Run, RunId, SessionId};
use wf_cost::Cost;
use wf_diff::explain::CallRef;
use wf_reuse::salvage::{Fate, Salvage, Wishes};

use crate::{CallRow, Caveat, Caveats, Error, NextLaunch, Result, RunTitle, Throw, Wfx, WorkflowCall, predict, words};

/// Which run to salvage, and for which launch.
#[derive(Clone, Debug, Default)]
pub struct SalvageQuestion {
    /// The run.
    pub run: RunSelector,
    /// How the launch that resumes the new run differs from the old run's last.
    pub next: NextLaunch,
    /// What the user overrules.
    pub wishes: Wishes,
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
    /// How many of them run live.
    pub live_calls: usize,
    /// How many would in a resume of the old run.
    pub live_calls_without: usize,
    /// How many results are served beyond what that resume would be served.
    pub recovered_calls: usize,
    /// What those cost when they ran.
    pub saved: Cost,
    /// What more could be asked for.
    #[serde(skip)]
    pub hints: Vec<SalvageHint>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The call that resumes the new run.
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
}

/// What more a salvage could be asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SalvageHint {
    /// Go on without the failed calls.
    AcceptFailures,
    /// Be given a result for a failure that cannot be accepted.
    SupplyResult,
    /// Reuse stale results.
    Keep,
}

/// What was asked for or was good, and is still not served.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum SalvageCaveat {
    BehindGap { calls: Vec<CallRef>, client: ClientVersion },
    KeyUnknown(Vec<CallRef>),
    NotKept(Vec<CallRef>),
    ServedIfReached(Vec<CallRef>),
    NeedsSameInput,
    Throws(String),
}

impl Wfx {
    /// Writes a new run whose journal skips over the misses. The original run is not touched.
    pub fn salvage(&self, question: &SalvageQuestion) -> Result<Salvaged> {
        let (run, changes) = self.open_to_resume(&question.run, &question.next)?;
        if let Some(pid) = run.running_in(self.now) {
            return Err(Error::StillRunning { run: run.id().clone(), pid });
        }
        let session_dir = self.session_to_salvage_into(&run, changes.session.as_ref())?;
        let settings = Settings { track_waits: true, ..self.history_settings(&changes) };
        let history = History::new(&run, settings.clone());
        let resume = history.resume(&changes)?;
        let source_runs = run.sources(&self.store)?;
        let sources: Vec<_> = source_runs.iter().map(|source| History::new(source, settings.clone())).collect();
        let plain = match resume.refusal {
            Some(_) => history.plan_against(&[], &resume.inputs),
            None => history.plan(&resume),
        };
        predict::ensure_it_ran(&plain)?;
        let salvage = Salvage::new(&history, &sources, &resume.inputs, plain, &question.wishes)?;
        predict::ensure_it_ran(&salvage.plan)?;

        let mut written = None;
        if !question.dry_run {
            let session_dir = session_dir.ok_or_else(|| Error::NoSessionToSalvageInto(run.id().clone()))?;
            let script_file = if resume.script_is_recorded_copy { None } else { resume.inputs.script.path() };
            written = Some(salvage.write(&history, &session_dir, script_file)?);
        }

        let cost_of = |agent| {
            let owner = source_runs.iter().find(|source| source.closing(agent).is_some());
            Cost::of_agents(owner.unwrap_or(&run), [agent], &self.prices)
        };
        let saved = salvage.recovered().filter_map(|call| call.agent.as_ref()).map(cost_of).sum();
        let mut caveats = Caveats::of_plan(self, &history, &resume, &salvage.plan);
        caveats.notes.extend(SalvageCaveat::all(&salvage).into_iter().map(Caveat::Salvage));
        let calls = salvage.plan.calls.iter().zip(&salvage.fates);
        Ok(Salvaged {
            run_id: written.as_ref().map(|written| written.location.id.clone()),
            source_run_id: run.id().clone(),
            source: RunTitle::of(&run),
            path: written.as_ref().map(|written| written.location.folder.to_string_lossy().into_owned()),
            client: salvage.inputs.client,
            calls: calls.map(|(call, fate)| SalvagedCall { call: CallRow::of(call), fate: fate.clone() }).collect(),
            live_calls: salvage.plan.counts().live,
            live_calls_without: salvage.plain.counts().live,
            recovered_calls: salvage.recovered().count(),
            saved,
            hints: SalvageHint::all(&salvage, &question.wishes),
            caveats: caveats.close(&run),
            resume: written.map(|written| WorkflowCall {
                script_path: written.script_path,
                args: salvage.inputs.args.clone(),
                resume_from_run_id: written.location.id,
            }),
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

impl SalvageHint {
    fn all(salvage: &Salvage, wishes: &Wishes) -> Vec<Self> {
        let fates = &salvage.fates;
        let has_stale = fates.iter().any(Fate::is_stale);
        let mut hints = Vec::new();
        if fates.contains(&Fate::Failed) && (has_stale || fates.contains(&Fate::BehindGap)) {
            hints.push(if wishes.accept_failures { Self::SupplyResult } else { Self::AcceptFailures });
        }
        if has_stale && salvage.not_kept.is_empty() {
            hints.push(Self::Keep);
        }
        hints
    }
}

impl SalvageCaveat {
    fn all(salvage: &Salvage) -> Vec<Self> {
        let plan = &salvage.plan;
        let calls_where = |test: &dyn Fn(&Call, &Fate) -> bool| {
            let calls = plan.calls.iter().zip(&salvage.fates).filter(|(call, fate)| test(call, fate));
            Some(calls.map(|(call, _)| CallRef::of(plan, call)).collect::<Vec<_>>()).filter(|calls| !calls.is_empty())
        };
        let client = salvage.inputs.client;
        let mut caveats = Vec::new();
        caveats.extend(calls_where(&|_, fate| *fate == Fate::BehindGap).map(|calls| Self::BehindGap { calls, client }));
        caveats.extend(calls_where(&|_, fate| *fate == Fate::KeyUnknown).map(Self::KeyUnknown));
        caveats.extend(calls_where(&|call, _| salvage.not_kept.contains(&call.index)).map(Self::NotKept));
        let is_served_if_reached = |call: &Call, fate: &Fate| fate.is_served() && call.basis == Basis::Projected;
        caveats.extend(calls_where(&is_served_if_reached).map(Self::ServedIfReached));
        if salvage.is_ordered {
            caveats.push(Self::NeedsSameInput);
        }
        caveats.extend(Throw::certain_in(plan).map(|throw| Self::Throws(throw.error)));
        caveats
    }
}

impl fmt::Display for SalvageCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |calls: &[CallRef]| match calls.len() {
            1 => words::call(calls[0].index, &calls[0].label),
            count => format!("{} and {} more", words::call(calls[0].index, &calls[0].label), count - 1),
        };
        match self {
            Self::BehindGap { calls, client } => write!(
                f,
                "{} could not be recovered: Claude Code {client} serves nothing after a live call. \
                 Upgrade it, then salvage with --client VERSION",
                named(calls)
            ),
            Self::KeyUnknown(calls) => write!(
                f,
                "{} cannot be served: no key can be known in advance for a prompt that quotes a live result, \
                 or for a call after one",
                named(calls)
            ),
            Self::NotKept(calls) => {
                write!(f, "{} could not be kept: no earlier result is known to be its own", named(calls))
            }
            Self::ServedIfReached(calls) => {
                write!(f, "{} is served only if the live calls before it lead the script there", named(calls))
            }
            Self::NeedsSameInput => f.write_str(
                "the calls race, so resume with exactly this script and these args: any change loses their order",
            ),
            Self::Throws(error) => write!(f, "with these results the script throws {}", words::shortened(error, 200)),
        }
    }
}
