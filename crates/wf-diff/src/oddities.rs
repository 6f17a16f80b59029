//! Journal rows that do not pair up as one start and one end.

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::run::Attempt;
use wf_core::{Key, Launch, LaunchNumber, Run};

/// The ways in which a key's rows can fail to pair up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OddityKind {
    /// A start with no result and a result with no start, under two keys but with one prompt.
    ResultUnderOtherKey,
    /// It has a result and no `started` row.
    ResultWithoutStart,
    /// The key has no later row either.
    StartWithoutResult,
    /// More than once in one launch, or in three launches or more.
    StartedManyTimes,
}

/// A key whose rows do not pair up as usual.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Oddity {
    /// In what way.
    pub kind: OddityKind,
    /// The key.
    pub key: Key,
    /// Its call's label, if a row has it.
    pub label: Option<String>,
    /// Of the key's last attempt.
    pub launch: LaunchNumber,
    /// Where it shows, from 1.
    pub journal_line: usize,
    /// How many `started` rows it has.
    pub starts: usize,
}

/// In the rows that these launches wrote, by kind and then by line.
pub(crate) fn in_launches(run: &Run, launches: &[Launch]) -> Vec<Oddity> {
    struct Seen<'r> {
        last: Attempt<'r>,
        launch: LaunchNumber,
        starts: usize,
        restarted: bool,
    }

    let mut by_key = FxHashMap::<Key, Seen<'_>>::default();
    for launch in launches {
        for last in run.attempts(launch) {
            let seen =
                by_key.entry(last.key).or_insert(Seen { last, launch: launch.number, starts: 0, restarted: false });
            seen.restarted |= last.started.is_some() && seen.starts > 0 && seen.launch == launch.number;
            (seen.last, seen.launch, seen.starts) =
                (last, launch.number, seen.starts + usize::from(last.started.is_some()));
        }
    }
    let odd = |Seen { last, launch, starts, restarted }: Seen<'_>| {
        let kind = match (last.started, last.ended) {
            _ if last.is_misfiled() => OddityKind::ResultUnderOtherKey,
            (_, None) if run.launches[launch.offset()].status == Status::Running => return None,
            _ if restarted || starts > 2 => OddityKind::StartedManyTimes,
            (None, _) if starts == 0 && last.result().is_some() => OddityKind::ResultWithoutStart,
            (_, None) => OddityKind::StartWithoutResult,
            _ => return None,
        };
        let journal_line = last.started.or(last.ended)?.line;
        Some(Oddity { kind, key: last.key, label: last.label().map(str::to_owned), launch, journal_line, starts })
    };
    let mut oddities: Vec<Oddity> = by_key.into_values().filter_map(odd).collect();
    oddities.sort_by_key(|oddity| (oddity.kind, oddity.journal_line));
    oddities
}
