//! Calls that finished before, from which live calls are priced. A transcript is read when its usage is asked for.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::Store;
use wf_core::files::transcript::Closing;
use wf_core::history::Settings;
use wf_core::run::RunSummary;
use wf_core::trace::{Basis, Site};
use wf_core::{AgentId, Call, CallIndex, History, Options, Run, RunId, Trace, Usage};
use wf_diff::Counterparts;

use super::Work;

/// How many of the newest runs are looked at for their workflow's name.
const MOST_SEARCHED: usize = 100;
/// How many earlier runs give samples.
const MOST_SAMPLED: usize = 3;

/// One finished call, and what it used.
pub struct Sample<'a> {
    pub(super) label: Arc<str>,
    pub(super) phase: Option<Arc<str>>,
    /// In the scripts of the plan.
    pub(super) site: Option<Site>,
    /// As the script wrote it.
    pub(super) model: Option<String>,
    pub(super) options: Options,
    pub(super) prompt_bytes: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Stored(&'a Usage),
    Agent(&'a Run, AgentId),
    File(Vec<PathBuf>, OnceLock<Option<Box<Closing>>>),
}

impl<'a> Sample<'a> {
    /// `call` is the call as it was when it used this.
    pub fn stored(call: &Call, usage: &'a Usage) -> Self {
        Self::new(call, Source::Stored(usage))
    }

    fn in_run(call: &Call, run: &'a Run) -> Option<Self> {
        call.outcome.result()?;
        Some(Self::new(call, Source::Agent(run, call.agent.clone()?)))
    }

    fn new(call: &Call, source: Source<'a>) -> Self {
        let (label, phase, options) = (call.label.clone(), call.phase.clone(), call.options.clone());
        Self { label, phase, site: None, model: model_of(call), options, prompt_bytes: call.prompt.len(), source }
    }

    /// `None` if it tells nothing of what a successful attempt uses.
    pub(super) fn usage(&self) -> Option<&Usage> {
        let closing = match &self.source {
            Source::Stored(usage) => return Some(*usage).filter(|usage| !usage.batches.is_empty()),
            Source::Agent(run, agent) => run.closing(agent)?,
            Source::File(parts, read) => {
                read.get_or_init(|| Closing::read_parts(parts).ok().map(Box::new)).as_deref()?
            }
        };
        (closing.api_error.is_none() && !closing.usage.batches.is_empty()).then_some(&closing.usage)
    }
}

/// `None` for a call that takes the session's model.
pub(super) fn model_of(call: &Call) -> Option<String> {
    call.options.model().filter(|model| !model.is_empty() && model != "inherit")
}

/// With none at all, every call is priced as a typical one.
#[derive(Default)]
pub struct Evidence<'a> {
    /// The model of calls that name none, if a file says.
    pub default_model: Option<Arc<str>>,
    pub(super) samples: Vec<Sample<'a>>,
    /// With an offset into `samples`, if there is one.
    pub(super) own: FxHashMap<CallIndex, (Option<usize>, Work)>,
    elsewhere: Option<Elsewhere<'a>>,
    earlier: OnceLock<Vec<Sample<'a>>>,
}

struct Elsewhere<'a> {
    store: &'a Store,
    except: Option<&'a RunId>,
    settings: &'a Settings,
}

impl<'a> Evidence<'a> {
    pub fn of_resume(history: &'a History<'_>, plan: &Trace, counterparts: &Counterparts<'_>) -> Self {
        let run = history.run;
        let default_model = run.launches.iter().rev().find_map(|it| it.record.as_ref()?.default_model.as_deref());
        let mut evidence = Self { default_model: default_model.map(Arc::from), ..Self::default() };
        let mut taken = FxHashSet::default();
        for call in &plan.calls {
            let (earlier, identical) = match counterparts.of(call.index) {
                _ if call.is_cached() => (call, true),
                Some(counterpart) if counterpart.finished => (counterpart.call, counterpart.identical),
                _ => continue,
            };
            taken.insert(&earlier.agent);
            evidence.add_repeat(call, Sample::in_run(earlier, run), identical);
        }
        let last = &history.last().trace;
        for call in last.calls.iter().filter(|call| !taken.contains(&call.agent)) {
            let site = site_in(plan, call, last);
            evidence.samples.extend(Sample::in_run(call, run).map(|sample| Sample { site, ..sample }));
        }
        evidence
    }

    /// `call`, of the plan, finished before as `sample`. If it is cached, that still prices its siblings.
    pub fn add_own(&mut self, call: &Call, sample: Sample<'a>, is_identical: bool) {
        self.add_repeat(call, Some(sample), is_identical);
    }

    /// A call that the plan does not repeat.
    pub fn add(&mut self, sample: Sample<'a>) {
        self.samples.push(sample);
    }

    fn add_repeat(&mut self, call: &Call, sample: Option<Sample<'a>>, is_identical: bool) {
        let work = if is_identical && call.basis != Basis::Projected { Work::Avoidable } else { Work::Changed };
        self.own.insert(call.index, (sample.as_ref().map(|_| self.samples.len()), work));
        let placed = |sample| Sample { site: call.site, phase: call.phase.clone(), ..sample };
        self.samples.extend(sample.map(placed));
    }

    /// Lets a call with no siblings be priced from other runs of the plan's workflow.
    pub fn look_in_earlier_runs(&mut self, store: &'a Store, except: Option<&'a RunId>, settings: &'a Settings) {
        self.elsewhere = Some(Elsewhere { store, except, settings });
    }

    pub(super) fn earlier(&self, plan: &Trace) -> &[Sample<'a>] {
        self.earlier.get_or_init(|| self.elsewhere.as_ref().and_then(|it| it.samples(plan)).unwrap_or_default())
    }
}

impl Elsewhere<'_> {
    fn samples(&self, plan: &Trace) -> Option<Vec<Sample<'static>>> {
        let runs = runs_named(self.store, &plan.scripts.first()?.meta()?.name, self.except);
        let mut samples = Vec::new();
        for run in runs.take(MOST_SAMPLED) {
            let history = History::new(&run, Settings { limits: self.settings.limits, ..Settings::default() });
            let last = &history.last().trace;
            samples.extend(last.calls.iter().filter(|call| call.outcome.result().is_some()).filter_map(|call| {
                let source = Source::File(run.location.transcript_parts(call.agent.as_ref()?), OnceLock::new());
                Some(Sample { site: site_in(plan, call, last), ..Sample::new(call, source) })
            }));
        }
        Some(samples)
    }
}

/// A line means the same only in the same text.
fn site_in(plan: &Trace, call: &Call, own: &Trace) -> Option<Site> {
    call.site.filter(|site| plan.scripts.get(site.script) == own.scripts.get(site.script))
}

/// Runs of the workflow with this `meta.name`, newest first: this project's or, if it has no runs, anyone's.
pub fn runs_named(store: &Store, name: &str, except: Option<&RunId>) -> impl Iterator<Item = Run> {
    let mut locations = Some(store.project_runs()).filter(|own| !own.is_empty()).unwrap_or_else(|| store.all_runs());
    locations.retain(|location| Some(&location.id) != except);
    Store::sort_newest_first(&mut locations);
    let is_named = move |summary: RunSummary| summary.agents > 0 && summary.name.is_none_or(|known| known == name);
    let likely = locations.into_iter().take(MOST_SEARCHED).filter(move |it| RunSummary::read(it).is_ok_and(is_named));
    likely.filter_map(|location| Run::open(location, store).ok()).filter(move |run| run.name() == Some(name))
}
