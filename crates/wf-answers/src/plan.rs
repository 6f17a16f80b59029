//! What a resume will do.

use serde::Serialize;
use wf_check::count::Assumption;
use wf_core::files::RunSelector;
use wf_core::simulation::ExpectedDuration;
use wf_core::{Call, LaunchNumber};
use wf_diff::{Counterparts, Repeat};

use crate::cost::Terms;
use crate::outlook::Asker;
use crate::{CallRow, NextLaunch, Outlook, Result, SpendingLimits, StaleResult, UnderPlugin, Wfx, predict};

/// Which resume to plan. The default is that of the project's newest run, with nothing changed.
#[derive(Clone, Debug, Default)]
pub struct PlanQuestion {
    /// The run.
    pub run: RunSelector,
    /// How the resume differs from the last launch.
    pub next: NextLaunch,
    /// If any is set, they alone decide the verdict.
    pub limits: SpendingLimits,
    /// Sizes for the lists and loops that decide how many calls there are.
    pub assumed: Vec<Assumption>,
}

/// What a resume will do.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// Why it misses, what that costs, and what to do.
    #[serde(flatten)]
    pub outlook: Outlook,
    /// `None` if it runs no agent, or no times are known.
    pub expected_duration: Option<ExpectedDuration>,
    /// The calls that are served although their results are no longer good.
    pub stale_hits: Vec<StaleResult>,
    /// What the plugin will serve, where it is in use. All the rest is what the client would do alone.
    pub under_plugin: Option<UnderPlugin>,
    /// In the order made.
    pub calls: Vec<PlannedCall>,
}

/// One call of a plan.
#[derive(Clone, Debug, Serialize)]
pub struct PlannedCall {
    /// The call.
    #[serde(flatten)]
    pub call: CallRow,
    /// What the resume does with it.
    pub state: PlannedState,
    /// The launch whose finished call it repeats.
    pub finished_in: Option<LaunchNumber>,
}

/// What a resume does with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PlannedState {
    /// The journal serves it.
    Cached,
    /// The launch ends before it is let go.
    NeverStarts,
    /// It runs, though it had finished with the same input.
    PaidAgain,
    /// It runs, having finished before with another input.
    Changed,
    /// It runs, and has never finished.
    Live,
}

impl Wfx {
    /// Predicts a resume: which calls are cached, why the first miss, and at what cost.
    pub fn plan(&self, question: &PlanQuestion) -> Result<Plan> {
        let (run, changes) = self.open_to_resume(&question.run, &question.next)?;
        let history = self.history(&run, &changes);
        let (resume, mut plan) = predict::resume(&history, &changes)?;
        let mut terms = Terms::new(question.limits, &question.assumed);
        terms.count_resume(self, &history, &resume, &mut plan);
        let mut analysis = self.analyse_plan_on(&history, &resume, &plan, &terms);
        let mut stale_hits = Vec::new();
        if resume.refusal.is_none() && plan.cached_calls().next().is_some() {
            let inspector = self.inspector(&history, &plan, resume.inputs.client, &question.next)?;
            stale_hits = StaleResult::served_in(&plan, &inspector);
            analysis.outlook.caveats.note_stale_hits(&stale_hits);
            analysis.outlook.caveats.note_doubts(&history, &plan, &inspector);
        }

        let mut expected_duration = None;
        if resume.refusal.is_none() && plan.first_miss().is_some() {
            expected_duration = ExpectedDuration::of(&history, &resume, &plan, self.slots);
        }
        if let Some(expected) = &mut expected_duration {
            expected.is_lower_bound |= analysis.outlook.explanation.followers.unreached > 0;
        }
        let calls = plan.calls.iter().map(|call| PlannedCall::of(call, &analysis.counterparts)).collect();
        let asker = Asker { run_word: self.word_for(&question.run, &run), options: question.next.options() };
        let mut outlook = self.advise(analysis, &asker, &question.next, &changes)?;
        let under_plugin = self.under_plugin(&history, &resume)?;
        if let Some(plugin) = &under_plugin {
            plugin.amend(&mut outlook);
        }
        Ok(Plan { outlook, expected_duration, stale_hits, under_plugin, calls })
    }
}

impl PlannedCall {
    fn of(call: &Call, counterparts: &Counterparts<'_>) -> Self {
        let finished = counterparts.of(call.index).filter(|it| it.finished && counterparts.is_paid_again(call.index));
        let state = match counterparts.repeat(call.index) {
            _ if call.is_cached() => PlannedState::Cached,
            _ if !call.is_live() => PlannedState::NeverStarts,
            Some(Repeat::Identical) => PlannedState::PaidAgain,
            Some(Repeat::Changed) => PlannedState::Changed,
            None => PlannedState::Live,
        };
        Self { call: CallRow::of(call), state, finished_in: finished.map(|counterpart| counterpart.launch) }
    }
}
