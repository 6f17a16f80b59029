//! From the model's Workflow call to a launch that is followed.

use std::sync::Arc;

use jiff::Timestamp;
use wf_core::files::journal::Journal;
use wf_core::files::{Places, RunLocation, Store};
use wf_core::history::{Inputs, Settings};
use wf_core::models::Models;
use wf_core::{ClientVersion, Rules, RunId, Script};
use wf_cost::Prices;
use wf_reuse::Exempt;

use super::Launch;
use super::calls::Calls;
use super::holding::Gate;
use super::outlook::Outlook;
use super::tail::Tail;
use crate::event::{Input, Launching, Started};
use crate::follower::{Course, Follower};
use crate::limit::Limits;
use crate::listing::Lister;
use crate::notes::Note;
use crate::reuser::{Claims, Reuser};
use crate::stock::Stock;
use crate::{FirstLaunch, LaunchId, Notes, Notice, Policy, Reply, Reuse, Setup, Sign};

/// What has to be read before the client starts to write.
pub(crate) struct Preparation {
    launching: Launching,
    policy: Policy,
    prices: Prices,
    store: Store,
    stock: Stock,
    /// The resumed run's journal in this session, with its length.
    journal: Option<(Journal, u64)>,
    /// The run of another session that this launch goes on with.
    goes_on_from: Option<RunId>,
}

impl Preparation {
    pub fn new(launching: Launching, policy: Policy, prices: Prices, setup: &Setup) -> Self {
        let store = Store { cwd: launching.cwd.clone(), ..setup.store.clone() };
        let resumed = launching.resumes.as_ref().and_then(|id| store.locate(id, Some(&launching.session)));
        let (mut stock, mut journal, mut goes_on_from) = (Stock::default(), None, None);
        if let Some(location) = resumed {
            let is_here = location.session().as_ref() == Some(&launching.session) && location.journal.is_file();
            if is_here {
                let length = location.journal.metadata().map_or(0, |file| file.len());
                journal = Some((Journal::read(&location.journal).unwrap_or_default(), length));
            }
            if policy.reuse != Reuse::Never {
                stock = Stock::of_resume(location, &store, &setup.settings);
            }
            // The client's refusal is right for a run that is still going elsewhere.
            if !is_here && stock.resumed().is_some_and(|run| run.running.is_none()) {
                goes_on_from.clone_from(&launching.resumes);
            }
        }
        Self { launching, policy, prices, store, stock, journal, goes_on_from }
    }

    pub fn id(&self) -> &LaunchId {
        &self.launching.launch
    }

    pub fn reply(&self) -> Reply {
        let Launching { args, cwd, root, .. } = &self.launching;
        let Some(resumes) = self.goes_on_from.clone() else { return Reply::Go };
        Reply::StartAfresh { resumes, args: args.clone(), cwd: cwd.clone(), root: root.clone() }
    }

    pub fn start(
        self,
        input: Input,
        started: Started,
        settings: &Settings,
        now: Timestamp,
        notices: &mut Vec<Notice>,
    ) -> Launch {
        let Self { launching, policy, prices, store, mut stock, journal, goes_on_from } = self;
        let (notes, run) = (Notes::new(&store.config_dir), started.run_id);
        notes.leave_sign(&Sign {
            at: now,
            run: Some(run.clone()),
            client: Some(launching.client.clone()),
            failure: None,
        });
        if let Some(from) = goes_on_from {
            notes.add(&from, &Note::SharesWith(run.clone()));
            notes.add(&run, &Note::SharesWith(from.clone()));
            notices.push(Notice::Continued { from, run: run.clone() });
        }
        let workflow = started.workflow_name.map(|name| name.0);
        if let (Reuse::Always, Some(workflow)) = (policy.reuse, &workflow) {
            stock.add_earlier_runs(workflow, &run, &store, settings);
        }

        let client = launching.client.parse().unwrap_or(ClientVersion::NEWEST_TESTED);
        let on_disk = started.script_path.as_deref().and_then(|path| Script::read(path).ok());
        let script = on_disk.or(input.script.map(|text| Script::new(text.0))).unwrap_or_else(|| {
            notices.push(Notice::NoReuse("its script cannot be read".into()));
            Script::new("")
        });
        if launching.resumes.is_none() && !script.text().is_empty() {
            let (model, cwd) = (launching.model.clone(), launching.cwd.clone());
            let inputs = Inputs { script: script.clone(), args: input.args.clone(), client };
            notices.push(Notice::Starting(Box::new(FirstLaunch { inputs, model, cwd })));
        }

        // A hook may have put another run in place of the one that was asked for.
        let (earlier, length) = journal.filter(|_| launching.resumes.as_ref() == Some(&run)).unwrap_or_default();
        let places = Places::here(&store);
        let mut environment = settings.models.clone();
        environment.session_model = Some(launching.model.clone());
        let models = Models::read(&places, &environment, client);
        let mut exempt = policy.exempt(stock.script_files());
        exempt.own_files.extend(started.script_path.clone());
        let reuser = Reuser::new(stock, places.clone(), exempt, models.clone()).unwrap_or_else(|error| {
            notices.push(Notice::NoReuse(error.to_string()));
            Reuser::new(Stock::default(), places.clone(), Exempt::default(), models).expect("there is no pattern")
        });
        let lister = (policy.reuse != Reuse::Never).then(|| Lister::start(places.clone(), notes.clone()));
        let course =
            Arc::new(Course { script, args: input.args, rules: Rules::of(client), rows: earlier.rows, places });
        let session_dir = started.transcript_dir.ancestors().nth(3).unwrap_or(&started.transcript_dir);
        let outlook = Outlook::new(store.clone(), run.clone(), settings.limits);
        let location = RunLocation::in_session(session_dir, run);
        Launch {
            id: launching.launch,
            task: started.task_id,
            workflow,
            script_path: started.script_path,
            started_at: now,
            tail: Tail::new(&location, length, store),
            location,
            follower: Follower::start(course.clone(), settings.limits),
            course,
            made: Default::default(),
            calls: Calls::default(),
            reuser,
            claims: Claims::default(),
            lister,
            gate: Gate::new(Limits::new(&policy, !launching.surfaces.is_empty()), !launching.surfaces.is_empty()),
            outlook,
            prices,
            notes,
            windows: launching.windows,
            orders: Vec::new(),
        }
    }
}
