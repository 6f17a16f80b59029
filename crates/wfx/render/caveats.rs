//! What limits an answer: files that are missing or damaged, keys that wfx could not reproduce, an untested client.

use jiff::Timestamp;
use serde::Serialize;
use wf_core::history::{Replay, Resume};
use wf_core::trace::Ending;
use wf_core::{Abort, ClientVersion, History, Launch, Run, Trace};

use super::{Page, Tone, words};

/// Flatten this into a command's JSON.
#[derive(Clone, Default, Serialize)]
pub struct Caveats {
    /// Why the answer is only wfx's best guess.
    pub unverified: Option<String>,
    pub notes: Vec<String>,
}

impl Caveats {
    pub fn of_run(run: &Run) -> Self {
        Self { unverified: None, notes: run.gaps().iter().map(ToString::to_string).collect() }
    }

    /// For an answer that rests on what a past launch did.
    pub fn of_launch(run: &Run, launch: &Launch, replay: &Replay) -> Self {
        let mut caveats = Self::of_run(run);
        let mismatch = replay.mismatch.as_ref().filter(|_| !replay.keys_are_proven());
        caveats.unverified =
            mismatch.map(|why| format!("wfx cannot reproduce the keys of launch {}: {why}", launch.number));
        caveats.note_launch(launch, replay);
        caveats
    }

    /// For a prediction, which is only as good as the replay of the last launch.
    pub fn of_plan(history: &History<'_>, resume: &Resume, plan: &Trace) -> Self {
        let last = history.run.last_launch();
        let mut caveats = Self::of_launch(history.run, last, history.last());
        caveats.note_client(resume.inputs.client);
        if resume.script_is_recorded_copy {
            let path = last.script_path.as_deref().unwrap_or("the script's file");
            caveats.notes.push(format!("{path} is not here, so the script is taken as it was last launched"));
        }
        if let Some(pid) = history.run.running_in(Timestamp::now()) {
            caveats
                .notes
                .push(format!("the run is still going, in process {pid}, so this is a resume after a stop now"));
        }
        if let Some(call) = history.left_to_chance(resume, plan) {
            let call = words::call_title(&plan[call]);
            caveats.notes.push(format!("timing decides whether {call} is cached, so the resume may go otherwise"));
        }
        caveats.note_projection(plan);
        caveats
    }

    pub fn note_projection(&mut self, plan: &Trace) {
        if let Some(site) = plan.read_budget {
            let place = plan.place_of(site);
            self.notes.push(format!(
                "{place} reads the budget, which also counts the main conversation; wfx counts only agents"
            ));
        }
        if let Some(limit) = limit_of_projection(plan) {
            self.notes.push(format!("with stand-in results the script {limit}, so there may be more calls than these"));
        }
    }

    pub fn note_launch(&mut self, launch: &Launch, replay: &Replay) {
        self.note_client(replay.client);
        if launch.client.is_none() {
            self.notes.push(format!(
                "no file names the client of launch {}; the rules of {} fit best",
                launch.number, replay.client
            ));
        }
    }

    pub fn note_client(&mut self, client: ClientVersion) {
        let note = |tested| format!("wfx is not tested with Claude Code {client}, and uses the rules of {tested}");
        client.stand_in().map(note).into_iter().for_each(|note| self.note_once(note));
    }

    pub fn note_once(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Goes before the answer.
    pub fn write_warning(&self, page: &mut Page) {
        if let Some(why) = &self.unverified {
            page.spans([
                (Tone::Warning, "Unverified: "),
                (Tone::Plain, why),
                (Tone::Plain, ". This is its best answer."),
            ]);
            page.gap();
        }
    }

    /// Goes after the answer.
    pub fn write_notes(&self, page: &mut Page) {
        if !self.notes.is_empty() {
            page.gap();
        }
        self.notes.iter().for_each(|note| page.toned(Tone::Faint, format!("Note: {note}.")));
    }
}

/// How a script that was given stand-ins went astray. That is never the user's bug.
fn limit_of_projection(plan: &Trace) -> Option<String> {
    match &plan.ending {
        _ if !plan.had_stand_ins => None,
        Ending::Threw { site: Some(site), .. } => Some(format!("throws at {}", plan.place_of(*site))),
        Ending::Threw { .. } => Some("throws".into()),
        Ending::Aborted(Abort::Unmodelled(what)) => Some(format!("uses something that wfx does not model ({what})")),
        Ending::Aborted(Abort::Time(limit)) => Some(format!("does not end within {limit:?} (--time-limit)")),
        Ending::Aborted(Abort::Memory(limit)) => Some(format!("needs more than {} MB (--memory-limit)", limit >> 20)),
        Ending::Aborted(Abort::Stack(_)) => Some("recurses or nests too deep (--stack-limit)".into()),
        Ending::Stalled | Ending::Aborted(_) => Some("does not end".into()),
        _ => None,
    }
}
