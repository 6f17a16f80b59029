//! A resume that is about to start: decided first, then salvaged or explained while there is time.

use rustc_hash::FxHashSet;
use wf_core::files::record::Status;
use wf_core::history::{Changes, Resume, ResumeRefusal};
use wf_core::{CallIndex, History, Json, Launch, Run, Trace};
use wf_diff::{Counterparts, Explanation};
use wf_live::{Policy, Prospect};
use wf_reuse::salvage::{Fate, Wishes};

use super::memory::Memory;
use super::{
    Decision, Explained, Fingerprint, Guard, Objection, Repeated, Swap, published_among, unless_it_cannot_run,
};
use crate::cost::Terms;
use crate::next_launch::CommandOption;
use crate::outlook::{Analysis, Asker, Offers};
use crate::salvage::{Priced, Salvager};
use crate::{Caveats, Forecast, NextLaunch, Result, RunTitle, SpendingLimits, Wfx, WorkflowCall, predict};

/// Longer args are not quoted: a model would have to copy them, which is how bytes change.
const MOST_QUOTED_ARGS: usize = 400;

/// The live calls of a plan that are not the hook's concern, since the plugin is there.
#[derive(Default)]
struct Spared {
    /// It will serve these.
    served: FxHashSet<CallIndex>,
    /// Their results are no longer good, so they are not paid for twice.
    stale: FxHashSet<CallIndex>,
}

enum Salvaging {
    Made(Swap),
    Offered(Offers),
}

impl Wfx {
    pub(super) fn guard_resume(&self, launch: &Guard<'_>, run: &Run, decide: &mut dyn FnMut(Decision)) -> Result<()> {
        if launch.is_the_resume_of_a_salvage(run) {
            decide(Decision::GoOn);
            return Ok(());
        }
        let changes = launch.changes(run)?;
        let history = self.history(run, &changes);
        let planned = unless_it_cannot_run(predict::resume(&history, &changes))?;
        let Some((resume, plan)) =
            planned.filter(|(resume, plan)| resume.refusal.is_some() || plan.first_miss().is_some())
        else {
            decide(Decision::GoOn);
            return Ok(());
        };
        if let Some(why) = Caveats::of_keys(run.last_launch(), history.last()).unverified {
            decide(Decision::Unchecked(why));
            return Ok(());
        }

        let analyse = || self.analyse_plan(&history, &resume, &plan, SpendingLimits::default());
        let mut analysis = None;
        let mut repeated = match launch.plugin {
            Some(policy) => self.repeated_under_plugin(&history, &resume, policy)?,
            None => self.repeated(&history, &resume, &plan, &Spared::default()),
        };
        // Only an explanation counts the finished calls that stand-in results do not lead to.
        let may_reach_more =
            launch.plugin.is_none() && plan.counts().cached + repeated.calls < finished_calls(&history);
        repeated.cost.is_lower_bound |= may_reach_more;
        if may_reach_more && !launch.threshold.is_passed_by(&repeated) {
            repeated.take_figures(analysis.insert(analyse()));
        }
        if resume.refusal.is_none() && !launch.threshold.is_passed_by(&repeated) {
            decide(Decision::GoOn);
            return Ok(());
        }

        let fingerprint = Fingerprint::new(launch, Some(run));
        let memory = fingerprint.recall(launch);
        let objection = |repeated: &Repeated, cause| {
            let (run, refusal, repeated) = (RunTitle::of(run), resume.refusal, repeated.clone());
            memory.decide(Objection::Resume { run, refusal, repeated, cause }, &fingerprint)
        };
        decide(objection(&repeated, None));
        if memory == Memory::DeniedBefore {
            return Ok(());
        }

        // The plugin serves all that a salvage would, and more. A salvage that cannot be planned is no remedy.
        let salvaging = if launch.plugin.is_none() { self.try_salvage(launch, run, &changes).ok() } else { None };
        let offers = match salvaging {
            Some(Salvaging::Made(swap)) => {
                decide(Decision::Swap(swap));
                return Ok(());
            }
            Some(Salvaging::Offered(offers)) => offers,
            None => Offers::default(),
        };

        let analysis = analysis.unwrap_or_else(analyse);
        if launch.plugin.is_none() {
            repeated.take_figures(&analysis);
        }
        let asker = Asker { run_word: run.id().to_string(), options: launch.options(run, &resume) };
        let outlook = analysis.advise_with(&asker, &offers);
        let corrected = match (outlook.explanation.corrected_args(), launch.script.path()) {
            (Some(args), Some(path)) if args.is_none_or(is_short) => Some(WorkflowCall {
                script_path: path.display().to_string(),
                args: args.cloned(),
                resume_from_run_id: run.id().clone(),
            }),
            _ => None,
        };
        decide(objection(&repeated, Some(Box::new(Explained { outlook, corrected }))));
        Ok(())
    }

    fn repeated(&self, history: &History<'_>, resume: &Resume, plan: &Trace, spared: &Spared) -> Repeated {
        let counterparts = Counterparts::of_plan(history, plan);
        let forecast =
            Forecast::of_resume(self, history, resume, plan, &counterparts, &Explanation::default(), &Terms::default());
        let mut repeated = Repeated { published: published_among(forecast.side_effects), ..Repeated::default() };
        repeated.published.retain(|call| !spared.served.contains(&call.index));
        for call in forecast.live_calls.iter().map(|call| &call.estimate) {
            if counterparts.is_paid_again(call.index)
                && !spared.served.contains(&call.index)
                && !spared.stale.contains(&call.index)
            {
                repeated.calls += 1;
                repeated.cost += call.range.expected;
            }
        }
        repeated
    }

    fn repeated_under_plugin(&self, history: &History<'_>, resume: &Resume, policy: &Policy) -> Result<Repeated> {
        let foresight = wf_live::foresee(history, resume, policy)?;
        let mut spared = Spared::default();
        for call in &foresight.calls {
            match call.prospect {
                Prospect::Served | Prospect::IfCommandsAgree | Prospect::IfUnaffected => {
                    spared.served.insert(call.index)
                }
                Prospect::Stale { .. } => spared.stale.insert(call.index),
            };
        }
        Ok(self.repeated(history, resume, &foresight.trace, &spared))
    }

    fn try_salvage(&self, launch: &Guard<'_>, run: &Run, changes: &Changes) -> Result<Salvaging> {
        let mut exempt = self.exempt(run, &NextLaunch::default(), &[])?;
        exempt.own_files.extend(launch.script.path().map(Into::into));
        self.with_salvager(run, changes, &exempt, |salvager| {
            let plain = salvager.plan(&Wishes::default())?;
            Ok(match self.swap(launch, salvager, &plain) {
                Some(swap) => Salvaging::Made(swap),
                None => Salvaging::Offered(Offers::plan(self, salvager, &plain)),
            })
        })
    }

    /// Writes the salvage if it leaves the user nothing to decide: no result is stale, and even its worst case is cheap.
    fn swap(&self, launch: &Guard<'_>, salvager: &Salvager<'_>, plain: &Priced) -> Option<Swap> {
        let Salvager { history, resume, inspector, .. } = *salvager;
        let salvage = &plain.salvage;
        let has_stale = salvage.fates.iter().any(|fate| matches!(fate, Fate::Stale(_)));
        let is_unchecked = !inspector.checks_files() && inspector.serves_work_on_files(&salvage.plan);
        let is_damaged = matches!(resume.refusal, Some(ResumeRefusal::DamagedLine(_)));
        let is_running = history.run.last_launch().status == Status::Running;
        if plain.recovered.calls == 0 || has_stale || is_unchecked || is_damaged || is_running {
            return None;
        }
        let mut left = self.repeated(history, resume, &salvage.plan, &Spared::default());
        let reaches_all = salvage.plan.calls.len() >= finished_calls(history);
        left.cost += plain.if_lucky.cost;
        if !reaches_all || launch.threshold.is_passed_by(&left) {
            return None;
        }
        let written = salvage.write(history, launch.session.dir()?, launch.script.path()).ok()?;
        Some(Swap { source: RunTitle::of(history.run), run_id: written.location.id, saved: plain.recovered })
    }
}

fn finished_calls(history: &History<'_>) -> usize {
    history.last().trace.calls.iter().filter(|call| call.outcome.result().is_some()).count()
}

impl Repeated {
    fn take_figures(&mut self, analysis: &Analysis<'_>) {
        let explanation = &analysis.outlook.explanation;
        self.calls = explanation.counts.paid_again + explanation.followers.unreached;
        self.cost = analysis.outlook.paid_again;
    }
}

impl Guard<'_> {
    /// Whoever made the salvage was shown what this launch runs.
    fn is_the_resume_of_a_salvage(&self, run: &Run) -> bool {
        let last = run.last_launch();
        last.status == Status::Salvaged
            && run.location.session() == self.session.id()
            && last.script.as_ref() == Some(self.script)
            && self.has_args_of(last)
    }

    fn has_args_of(&self, launch: &Launch) -> bool {
        let written = |args: &Option<Json>| args.as_ref().map(Json::as_javascript_writes_it);
        launch.args_are_known && written(&self.call.args) == written(&launch.args)
    }

    /// The options that tell a command how this call differs from the run's last launch.
    fn options(&self, run: &Run, resume: &Resume) -> Vec<CommandOption> {
        let (last, args) = (run.last_launch(), self.call.args.as_ref());
        let mut options = Vec::new();
        if run.script_on_disk(last).or(last.script.clone()).as_ref() != Some(self.script) {
            options.push(match self.script.path() {
                Some(path) => CommandOption::with("--script", path.display()),
                None => CommandOption::with("--script", "A-FILE-WITH-THIS-SCRIPT"),
            });
        }
        if !self.has_args_of(last) {
            options.push(match args {
                None => CommandOption { name: "--no-args", value: None },
                Some(args) if is_short(args) => CommandOption::with("--args", args.as_javascript_writes_it()),
                Some(_) => CommandOption::with("--args-file", "A-FILE-WITH-THESE-ARGS"),
            });
        }
        if !resume.finds_journal {
            options.extend(self.session.id().map(|id| CommandOption::with("--session", id)));
        }
        options
    }
}

pub(super) fn is_short(args: &Json) -> bool {
    args.text().len() <= MOST_QUOTED_ARGS
}
