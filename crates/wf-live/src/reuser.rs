//! Finds the earlier result that a call may be given. Whether one is still good is for [`wf_reuse::rule`] to say.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::Places;
use wf_core::files::agents::AgentTypes;
use wf_core::files::transcript::{Act, Activity, Look, ToolUse};
use wf_core::models::{Model, Models};
use wf_core::{AgentId, Options};
use wf_reuse::rule::Reach;
use wf_reuse::{BadGlob, Candidate, Exempt, Project, Reason, Verdict};

use crate::Notes;
use crate::listing::Listing;
use crate::question::{CallName, Question};
use crate::stock::{Paid, Stock};

/// How long another run's answers from the web and from MCP servers are taken as unchanged.
const OUTSIDE_AGE: SignedDuration = SignedDuration::from_hours(24);
/// The project is gone through again after this long, in case the user edits it during the launch.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// But a large one at most this share of the time.
const TIME_BETWEEN_WALKS: u32 = 20;

pub(crate) struct Reuser {
    pub stock: Stock,
    pub models: Models,
    /// The time of the last event. What running agents have done since is not known yet.
    pub heard_until: Option<Timestamp>,
    places: Places,
    agent_types: AgentTypes,
    project: Project,
    listing: Listing,
    /// Until when `project` is trusted, unless a call that is waited for has changed it.
    fresh_until: Instant,
    /// The agents of this launch that may have changed the project since it was gone through.
    unseen_writers: FxHashSet<AgentId>,
    /// By the path that they name.
    writers: FxHashMap<String, Vec<AgentId>>,
}

/// A call that is about to run.
pub(crate) struct Asking<'a> {
    pub question: &'a Question,
    /// What the client resolved its model to, once that is known.
    pub model: Option<&'a Arc<str>>,
    pub reads: Option<&'a [String]>,
    /// The agents that did the work that it waits for.
    pub waits: &'a [AgentId],
}

/// Which results the calls of one launch have taken, so that identical calls each keep their own.
#[derive(Default)]
pub(crate) struct Claims {
    taken: FxHashSet<CallName>,
    /// Calls that the launch is known to make. No other call takes their results.
    expected: FxHashSet<CallName>,
    served: FxHashSet<AgentId>,
}

pub(crate) enum Choice {
    /// The result at this offset in the stock.
    Serve {
        result: usize,
    },
    /// The same, if each of these commands gives what it gave before.
    Check {
        result: usize,
        looks: Vec<Look>,
        reason: Reason,
    },
    /// There is a result, but it is not good any more.
    Stale {
        result: usize,
        reason: Reason,
    },
    Nothing,
}

impl Claims {
    pub fn expect(&mut self, name: &CallName) {
        self.expected.insert(name.clone());
    }

    /// The client serves this result itself.
    pub fn take_cached(&mut self, paid: &Paid) {
        self.taken.insert(paid.question.name.clone());
    }

    pub fn take(&mut self, paid: &Paid) {
        self.take_cached(paid);
        self.served.insert(paid.agent.clone());
    }
}

impl Reuser {
    pub fn new(stock: Stock, places: Places, exempt: Exempt, models: Models) -> Result<Self, BadGlob> {
        let mut writers = FxHashMap::<String, Vec<AgentId>>::default();
        let mut project = Project::open(&places, &exempt)?;
        for (agent, activity) in &stock.activities {
            project.add_agent(agent.clone(), activity.clone());
            for step in &activity.steps {
                if let Act::Wrote { path, .. } = &step.act {
                    writers.entry(path.clone()).or_default().push(agent.clone());
                }
            }
        }
        let agent_types = AgentTypes::read(&places);
        let mut listing = Listing::default();
        if !stock.results.is_empty() {
            listing = Notes::new(&places.config_dir).listing(places.working_dir());
        }
        let (fresh_until, unseen_writers) = (Instant::now(), FxHashSet::default());
        let mut reuser = Self {
            stock,
            models,
            heard_until: None,
            places,
            agent_types,
            project,
            listing,
            fresh_until,
            unseen_writers,
            writers,
        };
        reuser.look_at_project();
        Ok(reuser)
    }

    /// Notes what an agent of this launch has done so far.
    pub fn note_work(&mut self, agent: &AgentId, activity: Activity) {
        if activity.steps.iter().any(|step| matches!(step.act, Act::Wrote { .. } | Act::Ran)) {
            self.unseen_writers.insert(agent.clone());
        }
        self.project.add_agent(agent.clone(), Arc::new(activity));
    }

    /// Goes through the project again, if what was seen of it may be out of date for a call that waits for these.
    pub fn refresh(&mut self, waits: &[AgentId]) {
        if Instant::now() > self.fresh_until || waits.iter().any(|agent| self.unseen_writers.contains(agent)) {
            self.agent_types = AgentTypes::read(&self.places);
            self.look_at_project();
        }
    }

    fn look_at_project(&mut self) {
        let started = Instant::now();
        if !self.stock.results.is_empty() {
            let at = Timestamp::now();
            self.project.walk_now();
            if let Some(from) = self.heard_until {
                let steps = vec![ToolUse { from, until: Timestamp::now(), act: Act::Ran }];
                self.project.add_agent("unheard".into(), Arc::new(Activity { steps, ..Activity::default() }));
            }
            self.listing.update(self.project.files(), at);
            self.project.note_removals(self.listing.removals.clone());
        }
        self.fresh_until = Instant::now() + FRESH_FOR.max(started.elapsed() * TIME_BETWEEN_WALKS);
        self.unseen_writers.clear();
    }

    /// The call's own result comes first, then the newest of an identical call that the launch no longer makes.
    pub fn choose(&self, asking: &Asking<'_>, claims: &Claims) -> Choice {
        let name = &asking.question.name;
        let mut offered = self.stock.for_prompt(&name.prompt).to_vec();
        offered.retain(|at| {
            let earlier = &self.stock.results[*at].question.name;
            let is_spare = earlier == name || !claims.expected.contains(earlier);
            earlier.options == name.options && is_spare && !claims.taken.contains(earlier)
        });
        offered.sort_by_key(|at| self.stock.results[*at].question.name != *name);

        let mut choice = Choice::Nothing;
        for result in offered {
            match self.judge(&self.stock.results[result], asking, claims) {
                Verdict::Good => return Choice::Serve { result },
                Verdict::GoodIfSame { looks, reason }
                    if !matches!(choice, Choice::Check { .. }) && looks.iter().all(stays_in_its_folder) =>
                {
                    choice = Choice::Check { result, looks, reason };
                }
                Verdict::Stale(reason) | Verdict::GoodIfSame { reason, .. } if matches!(choice, Choice::Nothing) => {
                    choice = Choice::Stale { result, reason }
                }
                _ => {}
            }
        }
        choice
    }

    fn judge(&self, paid: &Paid, asking: &Asking<'_>, claims: &Claims) -> Verdict {
        let activity = &self.stock.activities[&paid.agent];
        if let Some(path) = self.other_folder(activity) {
            return Verdict::Stale(Reason::ProjectChanged { path });
        }
        let options = Options::from_canonical(&asking.question.name.options);
        let mut model = self.models.resolve(&options);
        if let Some(id) = asking.model {
            model = Model { id: id.clone(), is_assumed: false, ..model };
        }
        let mut writers = asking.waits.to_vec();
        writers.extend(self.later_writers(paid, activity, asking, claims).cloned());
        writers.extend(self.rivals(paid, activity).cloned());
        self.project.judge(&Candidate {
            junk: self.stock.junk(paid),
            model: Some(&model),
            definition: options.agent_type().and_then(|name| self.agent_types.get(&name)),
            reads: asking.reads,
            writers_that_count: &writers,
            outside_since: self.stock.is_from_another_run(paid).then(|| Timestamp::now() - OUTSIDE_AGE),
            ..Candidate::new(&paid.agent, Some(activity), paid.period.clone())
        })
    }

    /// The folder that an agent worked in, if the call would work in another, where the same words mean other files.
    fn other_folder(&self, activity: &Activity) -> Option<String> {
        let here = self.places.recorded_cwd.clone().unwrap_or_else(|| self.places.cwd.to_string_lossy().into_owned());
        let there = activity.cwd.as_ref()?;
        let is_same = match &activity.worktree {
            Some(worktree) => worktree.starts_with(&here),
            None => *there == here,
        };
        (!is_same && !activity.steps.is_empty()).then(|| there.clone())
    }

    /// Agents of later launches that ran in this result's place, or wrote a file that it wrote.
    fn rivals<'a>(&'a self, paid: &'a Paid, activity: &'a Activity) -> impl Iterator<Item = &'a AgentId> {
        let mut groups = Vec::from_iter(self.stock.by_label.get(&paid.question.name.label));
        for step in &activity.steps {
            if let Act::Wrote { path, .. } = &step.act {
                groups.extend(self.writers.get(path));
            }
        }
        let worked_later = |agent: &&AgentId| {
            self.stock.activities.get(*agent).is_some_and(|rival| rival.ended_at > Some(paid.period.end))
        };
        groups.into_iter().flatten().filter(move |agent| **agent != paid.agent).filter(worked_later)
    }

    /// Calls that came after this result and changed what it is known to have seen, as a fix does after a review. If
    /// it ran again it would see their work, unless a call that it waits for would first write the file anew.
    fn later_writers<'a>(
        &'a self,
        paid: &'a Paid,
        activity: &'a Activity,
        asking: &Asking<'_>,
        claims: &Claims,
    ) -> impl Iterator<Item = &'a AgentId> {
        let mut files: Vec<&Vec<AgentId>> = Vec::new();
        if matches!(Reach::of(activity), Reach::Looks(_)) {
            files.extend(self.writers.values());
        } else {
            for step in &activity.steps {
                if let Act::Read { path, .. } = &step.act {
                    files.extend(self.writers.get(path));
                }
            }
        }
        let writes_first = |agent: &AgentId| claims.served.contains(agent) && asking.waits.contains(agent);
        files.retain(|writers| !writers.iter().any(writes_first));
        files.into_iter().flatten().filter(move |writer| {
            let is_deeper = self.stock.depths.get(*writer).is_none_or(|depth| *depth > paid.question.depth);
            is_deeper && self.stock.activities[*writer].started_at >= activity.ended_at
        })
    }
}

/// A command is repeated in the main conversation's shell, which would stay wherever a `cd` took it.
fn stays_in_its_folder(look: &Look) -> bool {
    let command = look.input["command"].as_str().unwrap_or_default();
    let after_cd = |quote| command.strip_prefix(&format!("cd {quote}{}{quote} && ", look.cwd));
    let moves_on = |rest: &str| ["cd", "pushd", "popd"].iter().any(|word| rest.contains(word));
    !look.changes_folder || ["", "\"", "'"].into_iter().filter_map(after_cd).any(|rest| !moves_on(rest))
}

#[test]
fn a_command_may_only_change_to_the_folder_that_it_is_in() {
    let stays = |command: &str| {
        let (input, output) = (serde_json::json!({ "command": command }), wf_core::files::transcript::Digest::of(""));
        let (tool, cwd) = ("Bash".into(), "/p".into());
        stays_in_its_folder(&Look { tool, input, cwd, changes_folder: true, found: Vec::new(), output })
    };
    assert_eq!(
        ["cd /p && ls", "cd '/p' && ls", "cd /p/src && ls", "cd /p && cd src"].map(stays),
        [true, true, false, false]
    );
}
