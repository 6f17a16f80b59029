//! Finding where launches end by replaying their script, when neither times nor keys say.
//!
//! A script that ran to its end made all of its launch's calls, so the rows after those are another launch's.

use rustc_hash::FxHashSet;

use super::{Changes, History, Settings};
use crate::files::record::Status;
use crate::run::boundaries;
use crate::trace::Ending;
use crate::{Key, Launch, LaunchNumber, Run};

impl History<'_> {
    /// Gives their own rows to those launches whose rows are not known, where a replay proves which they are.
    pub fn settle_launches(run: &mut Run, settings: &Settings) {
        let mut offset = 0;
        while offset < run.launches.len() {
            let unsettled = &run.launches[offset];
            offset += if unsettled.rows_are_known {
                1
            } else if unsettled.may_be_several {
                settle_unlisted(run, offset, settings);
                1
            } else {
                let count = run.launches[offset..].iter().take_while(|launch| !launch.rows_are_known).count();
                settle_listed(run, offset..offset + count, settings);
                count
            };
        }
    }
}

/// The rows of a launch that its script accounts for.
struct Share {
    end: usize,
    script_ended: bool,
}

/// `None` unless the script reproduces the first of the launch's rows, up to a place where a launch could begin.
fn share_of(run: &Run, launch: &Launch, settings: &Settings) -> Option<Share> {
    let history = History::new(run, settings.clone());
    let all = &run.journal.rows[launch.rows.clone()];
    let rows = &all[..boundaries::first_restart(all).unwrap_or(all.len())];
    let with_rows = |count: usize| {
        let rows = launch.rows.start..launch.rows.start + count;
        history.replay(&launch.with_rows(rows), &Changes::default()).ok()
    };
    let keys: FxHashSet<Key> = with_rows(rows.len())?.trace.live_calls().map(|call| call.key).collect();
    let count = rows.iter().take_while(|row| row.key().is_none_or(|key| keys.contains(&key))).count();
    let replay = with_rows(count)?;
    let ends_well = count == all.len() || boundaries::lulls(all).contains(&count);
    let script_ended = matches!(replay.trace.ending, Ending::Returned(_) | Ending::Threw { .. });
    (ends_well && replay.is_verified()).then_some(Share { end: launch.rows.start + count, script_ended })
}

/// What is left over becomes a launch of its own, if the same script reproduces that too.
fn settle_unlisted(run: &mut Run, offset: usize, settings: &Settings) {
    let whole = run.launches[offset].clone();
    let Some(share) = share_of(run, &whole, settings) else { return };
    if share.end < whole.rows.end {
        let mut rest = whole.clone();
        (rest.rows.start, rest.is_resume) = (share.end, true);
        rest.started_at = run.journal.rows[share.end].agent().and_then(|agent| run.opening(agent)?.started_at);
        let goes_on = share_of(run, &rest, settings).is_some_and(|next| next.end > share.end);
        if !share.script_ended || share.end == whole.rows.start || !goes_on {
            return;
        }
        run.launches.insert(offset + 1, rest);
        for (offset, launch) in run.launches.iter_mut().enumerate() {
            launch.number = LaunchNumber::at(offset);
        }
    }
    run.launches[offset].rows.end = share.end;
    run.launches[offset].rows_are_known = true;
}

/// All of them or none, since the last one's replay is what proves the places of the others.
fn settle_listed(run: &mut Run, offsets: std::ops::Range<usize>, settings: &Settings) {
    let mut settled = run.launches[offsets.clone()].to_vec();
    let (mut start, end) = (settled[0].rows.start, settled[settled.len() - 1].rows.end);
    for (position, launch) in settled.iter_mut().enumerate() {
        launch.rows = start..end;
        let Some(share) = share_of(run, launch, settings) else { return };
        let is_proven = if position + 1 == offsets.len() {
            share.end == end
        } else {
            // A later script that only adds calls would claim the later launch's rows too.
            let may_be_later_script = launch.script.is_none() && share.end == end;
            let has_ended = matches!(launch.status, Status::Completed | Status::Failed);
            has_ended && share.script_ended && !may_be_later_script
        };
        if !is_proven {
            return;
        }
        (launch.rows.end, launch.rows_are_known, start) = (share.end, true, share.end);
    }
    run.launches.splice(offsets, settled);
}
