//! Holds the results of one run to the rule, for `salvage`, `plan` and the report.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::agents::AgentTypes;
use wf_core::files::map_in_parallel;
use wf_core::files::served::Served;
use wf_core::files::transcript::Activity;
use wf_core::models::{Model, Models};
use wf_core::{AgentId, Call, CallIndex, ClientVersion, History, Options, Run, Trace};

use crate::rule::Reach;
use crate::{BadGlob, Candidate, Exempt, Project, Reason};

/// From this many rejections on, an agent may have given up and sent the least that fits.
const MANY_REJECTIONS: usize = 2;
/// A result is far shorter than its siblings' if their median is this many times its length.
const FAR_SHORTER: usize = 3;

/// Says which results of a run are no longer good.
pub struct Inspector<'r> {
    run: &'r Run,
    /// Before any file was looked at.
    pub(crate) made_at: Timestamp,
    /// `None` if it is not on this machine.
    project: Option<Project>,
    paid: FxHashMap<AgentId, Paid>,
    models: Models,
    agent_types: AgentTypes,
    /// A salvage runs the script many times, and must get the same answers.
    reasons: Mutex<FxHashMap<Question, Option<Reason>>>,
    setups: Mutex<FxHashMap<Options, Arc<Setup>>>,
}

/// An agent, and the `reads` of the call that could be given its result.
type Question = (AgentId, Option<Arc<[String]>>);

#[derive(Clone)]
struct Paid {
    activity: Option<Arc<Activity>>,
    launch: Range<Timestamp>,
    checked_at: Option<Timestamp>,
    /// The user kept its result, whatever model gave it.
    is_kept: bool,
}

/// What a call's options come to now.
struct Setup {
    model: Model,
    agent_type: Option<String>,
}

impl<'r> Inspector<'r> {
    /// For a launch by `client` whose scripts are those of `plan`. This reads every transcript of the run.
    ///
    /// `sources` are the runs that a salvaged one has results from, newest first.
    pub fn new(
        history: &History<'r>,
        sources: &[Run],
        plan: &Trace,
        client: ClientVersion,
        exempt: &Exempt,
    ) -> Result<Self, BadGlob> {
        let (run, made_at) = (history.run, Timestamp::now());
        let line: Vec<&Run> = sources.iter().rev().chain([run]).collect();
        let mut paid = FxHashMap::default();
        let mut exempt = exempt.clone();
        exempt.own_files.extend(plan.scripts.iter().filter_map(|script| Some(script.path()?.to_owned())));
        for run in line {
            add_agents_of(run, &mut paid);
            let scripts = run.launches.iter().filter_map(|launch| launch.script_path.as_deref());
            exempt.own_files.extend(scripts.map(|path| run.places.locate(path)));
        }
        // A mistake in a pattern is one wherever the project is.
        let mut project = Project::open(&run.places, &exempt)?;
        for (agent, Paid { activity, .. }) in &paid {
            if let Some(activity) = activity {
                project.add_agent(agent.clone(), activity.clone());
            }
        }
        Ok(Self {
            run,
            made_at,
            project: project_is_here(run).then_some(project),
            paid,
            models: Models::for_resume(history, client),
            agent_types: AgentTypes::read(&run.places),
            reasons: Mutex::default(),
            setups: Mutex::default(),
        })
    }

    /// The same, but no change to the project matters.
    pub fn ignoring_every_change(&self) -> Self {
        Self {
            project: self.project.as_ref().map(Project::ignoring_every_change),
            paid: self.paid.clone(),
            models: self.models.clone(),
            agent_types: self.agent_types.clone(),
            reasons: Mutex::default(),
            setups: Mutex::default(),
            ..*self
        }
    }

    /// If not, the project is not on this machine, and its files are taken as unchanged.
    pub fn checks_files(&self) -> bool {
        self.project.is_some()
    }

    /// The calls of `trace` whose result, cached or paid for, is no longer good.
    pub fn stale_results(&self, trace: &Trace) -> Vec<(CallIndex, Reason)> {
        let found = map_in_parallel(&trace.calls, |call| {
            let agent = call.agent.as_ref().filter(|_| has_real_result(trace, call))?;
            let junk = self.run.junk(call).map(|junk| Reason::Junk { junk });
            Some((call.index, junk.or_else(|| self.reason(agent, call))?))
        });
        found.into_iter().flatten().collect()
    }

    /// The calls whose result came after repeated schema rejections, and is far shorter than their siblings'.
    pub fn doubtful_results(&self, trace: &Trace) -> Vec<CallIndex> {
        let length = |call: &Call| Some(call.outcome.result()?.text().len());
        let answered: Vec<&Call> = trace.calls.iter().filter(|call| has_real_result(trace, call)).collect();
        let mut doubtful = Vec::new();
        for call in &answered {
            let rejections = self.activity(call).map_or(0, |activity| activity.schema_rejections);
            if rejections < MANY_REJECTIONS {
                continue;
            }
            let siblings = answered.iter().filter(|other| other.index != call.index && other.options == call.options);
            let mut lengths: Vec<usize> = siblings.filter_map(|sibling| length(sibling)).collect();
            lengths.sort_unstable();
            if lengths.get(lengths.len() / 2).is_some_and(|median| *median >= FAR_SHORTER * length(call).unwrap_or(0)) {
                doubtful.push(call.index);
            }
        }
        doubtful
    }

    /// Whether the result of any cached call rests on the project's files, as far as its transcript tells.
    pub fn serves_work_on_files(&self, trace: &Trace) -> bool {
        trace.cached_calls().any(|call| {
            let is_known = call.agent.as_ref().is_some_and(|agent| self.paid.contains_key(agent));
            is_known
                && self.activity(call).is_none_or(|activity| !activity.steps.is_empty() || activity.has_custom_type)
        })
    }

    /// A folder that may have lost a file without a trace, since a cached call that ran commands was paid for.
    pub fn folder_that_may_hide_a_removal(&self, trace: &Trace) -> Option<String> {
        let ran_commands = |call: &&Call| {
            call.reads.is_none() && self.activity(call).is_none_or(|activity| Reach::of(activity) != Reach::NamedFiles)
        };
        let paid = trace.cached_calls().filter(ran_commands).filter_map(|call| self.paid.get(call.agent.as_ref()?));
        let earliest = paid.filter_map(|paid| paid.checked_at.max(Some(paid.launch.end))).min()?;
        self.project.as_ref()?.folder_that_may_hide_a_removal(earliest)
    }

    /// Why the result of `agent` is no longer good for `call`, which asks the same. Junk is the caller's to find.
    pub(crate) fn reason(&self, agent: &AgentId, call: &Call) -> Option<Reason> {
        let question = (agent.clone(), call.reads.clone());
        if let Some(known) = locked(&self.reasons).get(&question) {
            return known.clone();
        }
        let reason = self.judge(agent, call);
        locked(&self.reasons).insert(question, reason.clone());
        reason
    }

    /// Whether a program that this agent ran was the last to touch a file of the project.
    pub(crate) fn left_changes(&self, agent: &AgentId) -> bool {
        self.project.as_ref().is_some_and(|project| project.has_changes_by_programs_of(agent))
    }

    /// The agents of later launches that wrote files which this one had written, unless those are as it left them.
    pub(crate) fn later_writers_of_its_files(&self, agent: &AgentId) -> Vec<&AgentId> {
        match (&self.project, self.paid.get(agent)) {
            (Some(project), Some(Paid { activity: Some(activity), launch, checked_at, .. })) => {
                project.writers_after(checked_at.unwrap_or(launch.end).max(launch.end), activity)
            }
            _ => Vec::new(),
        }
    }

    fn judge(&self, agent: &AgentId, call: &Call) -> Option<Reason> {
        // A result that the user supplied has no agent to judge.
        let paid = self.paid.get(agent)?;
        let setup = self.setup_of(&call.options);
        let candidate = Candidate {
            checked_at: paid.checked_at,
            model: if paid.is_kept { None } else { Some(&setup.model) },
            definition: setup.agent_type.as_ref().and_then(|name| self.agent_types.get(name)),
            reads: call.reads.as_deref(),
            ..Candidate::new(agent, paid.activity.as_deref(), paid.launch.clone())
        };
        match &self.project {
            Some(project) => project.judge(&candidate).into_reason(),
            None => candidate.judge_without_files().into_reason(),
        }
    }

    fn setup_of(&self, options: &Options) -> Arc<Setup> {
        let find = || Arc::new(Setup { model: self.models.resolve(options), agent_type: options.agent_type() });
        locked(&self.setups).entry(options.clone()).or_insert_with(find).clone()
    }

    fn activity(&self, call: &Call) -> Option<&Activity> {
        self.paid.get(call.agent.as_ref()?)?.activity.as_deref()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no thread panics with the lock")
}

/// A live call of a plan has only a stand-in.
fn has_real_result(trace: &Trace, call: &Call) -> bool {
    call.outcome.result().is_some() && (call.is_cached() || !trace.had_stand_ins)
}

/// The folder that the run worked in exists, or the current one has the run's script where that one had it.
fn project_is_here(run: &Run) -> bool {
    let Some(recorded) = &run.places.recorded_cwd else { return false };
    let has_moved_here = |script: &str| {
        let (is_in_project, here) = (script.starts_with(recorded), run.places.locate(script));
        is_in_project && here.is_file() && here.starts_with(&run.places.cwd)
    };
    run.places.working_dir() == std::path::Path::new(recorded)
        || run.launches.iter().filter_map(|launch| launch.script_path.as_deref()).any(has_moved_here)
}

/// A run's sources must have been added before it.
fn add_agents_of(run: &Run, paid: &mut FxHashMap<AgentId, Paid>) {
    if let Some(salvage) = &run.salvage {
        let kept: FxHashSet<&AgentId> = salvage.kept.iter().collect();
        let checked_at = salvage.files_checked.then_some(salvage.created_at);
        for agent in run.salvaged_rows().iter().filter(|row| row.result().is_some()).filter_map(|row| row.agent()) {
            if crate::salvage::is_supplied(agent) {
                continue;
            }
            // Its source may be gone.
            let launch = salvage.created_at..salvage.created_at;
            let entry =
                paid.entry(agent.clone()).or_insert(Paid { activity: None, launch, checked_at, is_kept: false });
            entry.checked_at = entry.checked_at.max(checked_at);
            entry.is_kept |= kept.contains(agent);
        }
    }
    let served = Served::of(&run.location);
    for launch in &run.launches {
        let agents: Vec<&AgentId> = run.attempts(launch).iter().filter_map(|attempt| attempt.agent).collect();
        let works = map_in_parallel(&agents, |agent| run.work_behind(agent, &served));
        let times = || {
            works.iter().flatten().flat_map(|work| [work.activity.started_at, work.activity.ended_at, work.served_at])
        };
        // With no time at all, every file counts as newer.
        let start = launch.started_at.or_else(|| times().flatten().min()).unwrap_or(Timestamp::UNIX_EPOCH);
        let span = start..times().flatten().fold(start, Timestamp::max);
        for (agent, work) in agents.into_iter().zip(works) {
            let checked_at = work.as_ref().and_then(|work| work.served_at);
            let activity = work.map(|work| Arc::new(work.activity));
            paid.insert(agent.clone(), Paid { activity, launch: span.clone(), checked_at, is_kept: false });
        }
    }
}
