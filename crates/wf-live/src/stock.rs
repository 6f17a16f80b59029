//! The results that earlier launches paid for, and what their agents did.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::served::{Served, Source};
use wf_core::files::transcript::Activity;
use wf_core::files::{RunLocation, Store, map_in_parallel};
use wf_core::history::Settings;
use wf_core::run::RunSummary;
use wf_core::{AgentId, History, Json, Junk, Key, Launch, LaunchNumber, Run, RunId, Usage};

use crate::Notes;
use crate::notes::Note;
use crate::question::{Namer, Question};

/// How many runs of the same workflow `reuse = "always"` draws on, with those that they drew on.
const MOST_EARLIER_RUNS: usize = 10;

#[derive(Default)]
pub(crate) struct Stock {
    runs: Vec<Run>,
    /// The first this many runs are the resumed one and those that it goes on from.
    own_runs: usize,
    pub results: Vec<Paid>,
    /// Offsets into `results`, the newest first.
    by_prompt: FxHashMap<Arc<str>, Vec<usize>>,
    by_agent: FxHashMap<AgentId, usize>,
    /// For each served agent, the one that was paid.
    payers: FxHashMap<AgentId, AgentId>,
    /// Of every agent that worked, whether or not it gave a result.
    pub activities: FxHashMap<AgentId, Arc<Activity>>,
    /// Those agents, by their calls' labels.
    pub by_label: FxHashMap<Arc<str>, Vec<AgentId>>,
    noted_usage: FxHashMap<AgentId, Usage>,
    pub depths: FxHashMap<AgentId, usize>,
    /// The hashes of the commands that the client marked read-only.
    pub read_only: FxHashSet<String>,
}

/// One result.
pub(crate) struct Paid {
    pub agent: AgentId,
    pub result: Json,
    pub question: Question,
    /// From the start of the launch that paid to the end of its last agent.
    pub period: Range<Timestamp>,
    launch: LaunchNumber,
    run: usize,
}

impl Stock {
    /// Takes in a run that is resumed, and every run that it has results from or shares them with.
    pub fn of_resume(resumed: RunLocation, store: &Store, settings: &Settings) -> Self {
        let mut stock = Self::default();
        stock.add_runs(vec![resumed], store, settings);
        stock.own_runs = stock.runs.len();
        stock
    }

    /// Takes in the project's newest runs of a workflow.
    pub fn add_earlier_runs(&mut self, workflow: &str, except: &RunId, store: &Store, settings: &Settings) {
        let mut runs = store.project_runs();
        Store::sort_newest_first(&mut runs);
        let is_earlier = |run: &RunLocation| {
            run.id != *except && RunSummary::read(run).is_ok_and(|it| it.name.is_none_or(|name| name == workflow))
        };
        self.add_runs(runs.into_iter().filter(is_earlier).take(MOST_EARLIER_RUNS).collect(), store, settings);
    }

    fn add_runs(&mut self, mut wanted: Vec<RunLocation>, store: &Store, settings: &Settings) {
        let notes = Notes::new(&store.config_dir);
        let mut seen: FxHashSet<RunId> = self.runs.iter().map(|run| run.id().clone()).collect();
        while let Some(location) = wanted.pop() {
            if !seen.insert(location.id.clone()) {
                continue;
            }
            let Ok(run) = Run::open(location, store) else { continue };
            wanted.extend(run.salvage.iter().flat_map(|salvage| salvage.ancestors(&run.location)));
            let mut located = FxHashSet::default();
            for (agent, source) in Served::of(&run.location).iter() {
                self.payers.insert(agent.clone(), source.agent.clone());
                if !seen.contains(&source.run) && located.insert(source.run.clone()) {
                    wanted.extend(source.locate(&run.location));
                }
            }
            let mut questions = FxHashMap::default();
            for note in notes.of_run(run.id()) {
                match note {
                    Note::Asked { agent, question } => _ = questions.insert(agent, question),
                    Note::Used { agent, usage } => _ = self.noted_usage.insert(agent, usage),
                    Note::ReadOnly(command) => _ = self.read_only.insert(command),
                    Note::SharesWith(other) if seen.contains(&other) => {}
                    Note::SharesWith(other) => wanted.extend(store.locate(&other, None)),
                }
            }
            self.add_run(run, questions, settings);
        }
        self.index();
    }

    fn add_run(&mut self, run: Run, mut questions: FxHashMap<AgentId, Question>, settings: &Settings) {
        let history = History::new(&run, Settings { track_waits: true, ..settings.clone() });
        for launch in &run.launches {
            let mut attempts = run.attempts(launch);
            attempts.retain(|attempt| attempt.agent.is_some_and(|agent| !self.payers.contains_key(agent)));
            let agents: Vec<&AgentId> = attempts.iter().filter_map(|attempt| attempt.agent).collect();
            let activities =
                map_in_parallel(&agents, |agent| Activity::read_parts(&run.location.transcript_parts(agent)));
            let times = || activities.iter().flatten().flat_map(|it| [it.started_at, it.ended_at]).flatten();
            let (Some(start), Some(end)) = (launch.started_at.or(times().min()), times().max()) else { continue };
            // An agent that a later launch took up again ended in that one.
            let next = run.launches.get(launch.number.offset() + 1).and_then(|next| next.started_at);
            let end = next.map_or(end, |next| end.min(next));
            for (agent, activity) in agents.into_iter().zip(activities) {
                self.activities.extend(activity.map(|activity| (agent.clone(), Arc::new(activity))));
            }

            let results: Vec<_> = attempts.iter().filter_map(|it| Some((it.key, it.agent?, it.result()?))).collect();
            let mut replayed = FxHashMap::default();
            if results.iter().any(|(_, agent, _)| !questions.contains_key(agent)) {
                replayed = questions_by_replay(&history, launch);
            }
            for (key, agent, result) in results {
                let Some(question) = questions.get(agent).cloned().or_else(|| replayed.remove(&key)) else { continue };
                questions.insert(agent.clone(), question.clone());
                let (agent, result, run) = (agent.clone(), result.clone(), self.runs.len());
                self.results.push(Paid { agent, result, question, period: start..end, launch: launch.number, run });
            }
        }
        for (agent, question) in questions {
            self.by_label.entry(question.name.label).or_default().push(agent.clone());
            self.depths.insert(agent, question.depth);
        }
        drop(history);
        self.runs.push(run);
    }

    fn index(&mut self) {
        let discarded: FxHashSet<&AgentId> =
            self.runs.iter().flat_map(|run| &run.salvage).flat_map(|salvage| &salvage.discarded).collect();
        // Without its transcript nothing shows which model gave a result, or that its agent did the work itself.
        let is_known = |agent| self.activities.get(agent).is_some_and(|it| it.model.is_some() && !it.was_served);
        let mut results = std::mem::take(&mut self.results);
        results.retain(|paid| !discarded.contains(&paid.agent));
        let mut usable: Vec<usize> = (0..results.len()).filter(|at| is_known(&results[*at].agent)).collect();
        usable.sort_by_key(|at| std::cmp::Reverse(results[*at].period.start));
        self.by_prompt.clear();
        self.by_agent.clear();
        for at in usable {
            self.by_prompt.entry(results[at].question.name.prompt.clone()).or_default().push(at);
            self.by_agent.insert(results[at].agent.clone(), at);
        }
        self.results = results;
    }

    /// The run that is resumed.
    pub fn resumed(&self) -> Option<&Run> {
        self.runs[..self.own_runs].first()
    }

    /// The files that the runs' scripts were launched from.
    pub fn script_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for run in &self.runs {
            files
                .extend(run.launches.iter().flat_map(|launch| &launch.script_path).map(|path| run.places.locate(path)));
        }
        files
    }

    /// The results for the prompt with this hash, the newest first.
    pub fn for_prompt(&self, hash: &str) -> &[usize] {
        self.by_prompt.get(hash).map_or(&[], Vec::as_slice)
    }

    /// The agent that did the work behind this one's result.
    pub fn payer<'a>(&'a self, agent: &'a AgentId) -> &'a AgentId {
        self.payers.get(agent).unwrap_or(agent)
    }

    pub fn result_of(&self, agent: &AgentId) -> Option<&Paid> {
        self.by_agent.get(self.payer(agent)).map(|at| &self.results[*at])
    }

    pub fn is_from_another_run(&self, paid: &Paid) -> bool {
        paid.run >= self.own_runs
    }

    pub fn junk(&self, paid: &Paid) -> Option<Junk> {
        Junk::of(&paid.result, self.runs[paid.run].closing(&paid.agent))
    }

    pub fn usage(&self, paid: &Paid) -> Option<&Usage> {
        let transcribed = self.runs[paid.run].closing(&paid.agent).map(|closing| &closing.usage);
        match (transcribed, self.noted_usage.get(&paid.agent)) {
            (Some(usage), Some(noted)) if noted.tokens().total() > usage.tokens().total() => Some(noted),
            (transcribed, noted) => transcribed.or(noted),
        }
    }

    pub fn source(&self, paid: &Paid) -> Source {
        let location = &self.runs[paid.run].location;
        Source {
            run: location.id.clone(),
            session: location.session(),
            launch: paid.launch,
            agent: paid.agent.clone(),
            usage: self.usage(paid).cloned().unwrap_or(Usage { is_lower_bound: true, ..Usage::default() }),
        }
    }
}

/// For a launch that the plugin did not note. A call counts only if its prompt and options give its key.
fn questions_by_replay(history: &History<'_>, launch: &Launch) -> FxHashMap<Key, Question> {
    let (mut namer, mut questions) = (Namer::default(), FxHashMap::default());
    for call in &history.launch(launch.number).trace.calls {
        let question = namer.question_of(call);
        if Key::new(call.prev, &call.prompt, &call.options) == call.key {
            questions.insert(call.key, question);
        }
    }
    questions
}
