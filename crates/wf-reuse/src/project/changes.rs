//! What has changed in the project at large, for an agent whose transcript does not name all that it read.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use wf_core::AgentId;
use wf_core::files::entries_of;
use wf_core::files::transcript::{Act, Content};

use super::layout::Patterns;
use super::named::holds;
use super::stamps::{self, are_together};
use super::walk::{Entry, Walk};
use super::work::{Use, programs};
use super::{Candidate, Project};
use crate::Reason;

/// The longest that saving a file under another name and moving it into place takes.
const SAVING: SignedDuration = SignedDuration::from_secs(1);

/// What the last touch of a file or folder comes to.
pub(super) enum Finding {
    /// The run did it, or the user said to ignore it.
    Nothing,
    /// Somebody else moved this folder into place.
    Moved,
    /// Somebody else wrote this file, and it holds what transcripts show it to have held at these times.
    SameAsAt(Vec<Timestamp>),
    /// Somebody else removed this file from the folder, or one whose name is not known.
    Removed(Option<PathBuf>),
    /// The folder's time is that of a new file or of the run's work, and hides when this file went, or whether any did.
    Hidden(Option<PathBuf>),
}

enum Change<'a> {
    File(&'a Path),
    Folder(&'a Path),
}

impl Project {
    pub(super) fn any_change(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        if let Some(reason) = self.other_branch(candidate) {
            return Some(reason);
        }
        let mut folder = None;
        for change in self.changes(candidate, self.walk()) {
            match change {
                Change::File(path) => return Some(Reason::ProjectChanged { path: self.layout.shown(path) }),
                Change::Folder(path) => folder = folder.or(Some(path)),
            }
        }
        let folder = folder.map(|path| Reason::FolderChanged { path: self.layout.shown(path) });
        folder.or_else(|| self.written_by_waits(candidate)).or_else(|| self.other_commit(candidate))
    }

    /// A change to what the script says that the call reads.
    pub(super) fn changed_among(&self, candidate: &Candidate<'_>, declared: &Patterns) -> Option<Reason> {
        let changed = |path: &Path| Some(Reason::InputChanged { path: self.layout.shown(path) });
        if self.layout.ignores_everything {
            return None;
        }
        for stem in &declared.stems {
            if !stem.is_dir() {
                if self.has_changed(candidate, stem, candidate.since(), Content::Unknown) {
                    return changed(stem);
                }
                continue;
            }
            let is_left_out = !self.walk().folders.contains(stem);
            let own_walk = is_left_out.then(|| Walk::of_folder(stem, &self.layout));
            for change in self.changes(candidate, own_walk.as_ref().unwrap_or_else(|| self.walk())) {
                match change {
                    Change::File(path) if path.starts_with(stem) && (is_left_out || path.is_dir()) => {
                        return changed(path);
                    }
                    Change::File(path) if self.layout.matches(declared, path) => return changed(path),
                    Change::Folder(path) if path.starts_with(stem) => return changed(path),
                    _ => {}
                }
            }
            if let Some(reason) = self.written_by_waits(candidate) {
                return Some(reason);
            }
        }
        None
    }

    /// A folder from which a file may have been removed after `time` without a trace. Git would tell of a tracked one.
    pub fn folder_that_may_hide_a_removal(&self, time: Timestamp) -> Option<String> {
        let walk = self.walk.get().filter(|_| self.git.is_none())?;
        let hides = |entry: &&Entry| matches!(self.finding(walk, entry), Finding::Hidden(None));
        walk.touched_after(time).iter().find(hides).map(|entry| self.layout.shown(&entry.path))
    }

    /// Whether a program that this agent ran was the last to touch a file or folder.
    pub(crate) fn has_changes_by_programs_of(&self, agent: &AgentId) -> bool {
        let Some(activity) = self.work.activity(agent) else { return false };
        programs(activity).any(|period| self.walk().touched_during(period).next().is_some())
    }

    fn changes<'a>(&'a self, candidate: &'a Candidate<'_>, walk: &'a Walk) -> impl Iterator<Item = Change<'a>> {
        let (since, launch_end) = (candidate.since(), candidate.or_when_checked(candidate.launch.end));
        let touched = walk.touched_after(since).iter().filter_map(move |entry| match self.finding(walk, entry) {
            Finding::Moved => Some(Change::File(&entry.path)),
            // What it held in another launch says nothing of this one: it may have changed, and changed back.
            Finding::SameAsAt(times) if !times.iter().any(|time| candidate.is_in_its_launch(*time)) => {
                Some(Change::File(&entry.path))
            }
            Finding::Removed(Some(path)) => Some(Change::File(path)),
            Finding::Removed(None) => Some(Change::Folder(&entry.path)),
            Finding::Hidden(Some(path)) if entry.touched > launch_end => Some(Change::File(path)),
            _ => None,
        });
        touched.chain(self.removed_since(since).map(Change::File))
    }

    fn finding<'a>(&self, walk: &Walk, entry: &'a Entry) -> &'a Finding {
        entry.finding.get_or_init(|| if entry.is_folder { self.of_folder(walk, entry) } else { self.of_file(entry) })
    }

    fn of_file(&self, Entry { path, touched, .. }: &Entry) -> Finding {
        if self.layout.is_ignored(path)
            || self.work.write_at(path, *touched).is_some()
            || self.work.program_ran_at(*touched)
        {
            return Finding::Nothing;
        }
        let uses = self.work.uses_of(path);
        let from_last_write = &uses[uses.iter().rposition(|it| it.is_write).unwrap_or(0)..];
        let mut known = FxHashMap::default();
        let mut times = Vec::new();
        for used in from_last_write.iter().filter(|it| it.content.is_complete()) {
            if *known.entry(used.content).or_insert_with(|| holds(path, used.content)) {
                times.push(used.period.from);
            }
        }
        Finding::SameAsAt(times)
    }

    /// A folder's time is that of the last file that came or went. Those that came speak for themselves.
    fn of_folder(&self, walk: &Walk, Entry { path, touched, .. }: &Entry) -> Finding {
        let by_the_run = self.work.wrote_at(*touched);
        let was_moved = *path != self.layout.top && fs::metadata(path).is_ok_and(|folder| stamps::was_moved(&folder));
        if was_moved && !by_the_run && !self.layout.ignores_removal_from(path) {
            return Finding::Moved;
        }
        let mut missing = walk.missing.get(path).into_iter().flatten().filter(|it| self.work.removal_of(it).is_none());
        let has_missing = missing.clone().next().is_some();
        let gone = missing.find(|file| !self.layout.is_ignored(file)).cloned();
        if by_the_run || has_newcomer(path, *touched) {
            Finding::Hidden(gone)
        } else if gone.is_none() && (has_missing || self.layout.ignores_removal_from(path)) {
            Finding::Nothing
        } else {
            Finding::Removed(gone)
        }
    }

    /// What the agents that the call waits for have written since it ran.
    fn written_by_waits(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        let since = candidate.since();
        for activity in candidate.writers_that_count.iter().filter_map(|agent| self.work.activity(agent)) {
            for step in activity.steps.iter().filter(|step| step.from > since) {
                let Act::Wrote { path, .. } = &step.act else { continue };
                let path = self.layout.here(path);
                let is_exempt = self.layout.is_own(&path) || self.layout.is_ignored(&path);
                let mut writes =
                    self.work.uses_of(&path).iter().filter(|it| it.is_write && it.period.from == step.from);
                if !is_exempt && writes.any(|write| self.altered(candidate, &path, write)) {
                    return Some(Reason::ProjectChanged { path: self.layout.shown(&path) });
                }
            }
            for period in programs(activity).filter(|period| period.from > since) {
                if period.until > self.walk().started_at {
                    return Some(Reason::ProgramRanSince);
                }
                if let Some(entry) = self.walk().touched_during(period).find(|it| !self.layout.is_ignored(&it.path)) {
                    return Some(Reason::ProjectChanged { path: self.layout.shown(&entry.path) });
                }
            }
        }
        None
    }

    /// Unless the transcripts show that the file held the same before this write, in the candidate's launch or since.
    pub(super) fn altered(&self, candidate: &Candidate<'_>, path: &Path, write: &Use) -> bool {
        let before = self.work.uses_of(path).iter().take_while(|it| it.period.from < write.period.from).last();
        !write.content.is_complete()
            || before
                .is_none_or(|before| before.content != write.content || before.period.from < candidate.launch.start)
    }

    fn other_branch(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        let git = self.git.as_ref()?;
        if !self.is_news(candidate, git.switched_at()?) {
            return None;
        }
        let (from, to) = (candidate.activity?.branch.clone()?, git.branch()?);
        (from != to).then_some(Reason::BranchChanged { from, to })
    }

    fn other_commit(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        self.is_news(candidate, self.git.as_ref()?.head_moved_at()?).then_some(Reason::CommitChanged)
    }

    fn is_news(&self, candidate: &Candidate<'_>, stamp: Timestamp) -> bool {
        stamp > candidate.since() && !self.work.program_ran_at(stamp)
    }
}

/// Whether the folder, or something in it, came into being at this time. Ignored files count.
fn has_newcomer(folder: &Path, time: Timestamp) -> bool {
    let came_then = |path: &Path| {
        let Ok(metadata) = fs::symlink_metadata(path) else { return false };
        let was_saved = !metadata.is_dir() && are_together(stamps::touched(&metadata), time);
        match stamps::born(&metadata) {
            Some(born) => are_together(born, time) || (was_saved && time.duration_since(born) < SAVING),
            None => was_saved,
        }
    };
    came_then(folder) || entries_of(folder).iter().any(|path| came_then(path))
}
