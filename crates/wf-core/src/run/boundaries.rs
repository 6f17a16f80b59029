//! Where one launch ends and the next begins, from the journal's keys, when no other file says.
//!
//! Two rows cannot be from one launch if:
//!
//! | The later one | Because |
//! |---|---|
//! | Starts a key that had ended | A launch makes each key once |
//! | Is hashed from the same place in the chain, to another key | A launch's chain never forks |
//! | Was written by another release | A launch runs in one process |

use rustc_hash::{FxHashMap, FxHashSet};

use super::Transcripts;
use crate::files::journal::Row;
use crate::key::Link;
use crate::{Key, Millis, Options};

/// How many bytes are hashed, in all, to find calls that do not follow one of their neighbours.
const SEARCHED_BYTES: usize = 8 << 20;
/// What a hash costs besides its prompt.
const BYTES_A_TRY: usize = 400;
/// This many of the nearest places are tried for each call, whatever was spent.
const ALWAYS_TRIED: usize = 4;

pub(super) struct Boundaries {
    /// The offset of each row that begins a launch, but for the first.
    pub starts: Vec<usize>,
    /// Every call's place in the chain was proven, so no fork is left to find.
    pub are_complete: bool,
}

/// The offsets of two rows that are from different launches.
struct Conflict {
    earlier: usize,
    later: usize,
}

impl Conflict {
    fn is_parted_at(&self, offset: usize) -> bool {
        self.earlier < offset && offset <= self.later
    }
}

pub(super) fn find(rows: &[Row], transcripts: &Transcripts) -> Boundaries {
    let links = links_of(rows, transcripts);
    let mut conflicts = restarts(rows);
    conflicts.extend(forks(rows, &links));
    conflicts.extend(upgrades(rows, transcripts));
    conflicts.sort_by_key(|conflict| conflict.later);

    let lulls = lulls(rows);
    let mut starts: Vec<usize> = Vec::new();
    for conflict in &conflicts {
        let since = starts.last().copied().unwrap_or(0);
        let Some(latest) = lulls.iter().copied().rfind(|lull| conflict.is_parted_at(*lull)) else { continue };
        if since > conflict.earlier {
            continue;
        }
        // One boundary is to part as many conflicts as it can, so that no launch is made up.
        let parted = conflicts.iter().filter(|other| other.is_parted_at(latest));
        let after = parted.map(|other| other.earlier).max().unwrap_or(conflict.earlier);
        let between = lulls.iter().copied().filter(|lull| (after + 1..=latest).contains(lull)).map(|lull| lull - since);
        starts.extend(likeliest(&between.collect::<Vec<_>>(), &rows[since..], transcripts).map(|start| since + start));
    }
    let are_complete = started(rows).all(|(_, key)| links.contains_key(&key));
    Boundaries { starts, are_complete }
}

/// The offsets at which a launch could begin: a call starts there, and none that started before ends later.
pub(crate) fn lulls(rows: &[Row]) -> Vec<usize> {
    let mut open = FxHashMap::default();
    let mut lulls = Vec::new();
    for (offset, row) in rows.iter().enumerate() {
        let Some(key) = row.key() else { continue };
        if !row.ends_an_attempt() {
            open.insert(key, offset);
            lulls.push(offset);
        } else if let Some(start) = open.get(&key).filter(|_| row.agent().is_some()) {
            lulls.truncate(lulls.partition_point(|lull| lull <= start));
        } else {
            lulls.push(offset);
        }
    }
    lulls
}

/// The offset of the first row that starts a key which had ended.
pub(crate) fn first_restart(rows: &[Row]) -> Option<usize> {
    restarts(rows).first().map(|conflict| conflict.later)
}

fn started(rows: &[Row]) -> impl Iterator<Item = (usize, Key)> {
    (0..).zip(rows).filter(|(_, row)| !row.ends_an_attempt()).filter_map(|(offset, row)| Some((offset, row.key()?)))
}

fn restarts(rows: &[Row]) -> Vec<Conflict> {
    let mut ended = FxHashMap::default();
    let mut conflicts = Vec::new();
    for (offset, row) in rows.iter().enumerate() {
        let Some(key) = row.key() else { continue };
        if row.ends_an_attempt() {
            ended.insert(key, offset);
        } else if let Some(earlier) = ended.remove(&key) {
            conflicts.push(Conflict { earlier, later: offset });
        }
    }
    conflicts
}

fn forks(rows: &[Row], links: &FxHashMap<Key, Link>) -> Vec<Conflict> {
    let mut taken: FxHashMap<Link, (usize, Key)> = FxHashMap::default();
    let mut conflicts = Vec::new();
    for (offset, key) in started(rows) {
        let Some(link) = links.get(&key) else { continue };
        if let Some((earlier, other)) = taken.insert(*link, (offset, key))
            && other != key
        {
            conflicts.push(Conflict { earlier, later: offset });
        }
    }
    conflicts
}

fn upgrades(rows: &[Row], transcripts: &Transcripts) -> Vec<Conflict> {
    let mut seen = FxHashSet::default();
    let agents = started(rows).filter_map(|(offset, _)| Some((offset, rows[offset].agent()?)));
    let new_agents = agents.filter(|(_, agent)| seen.insert(*agent));
    let clients: Vec<_> =
        new_agents.filter_map(|(offset, agent)| Some((offset, transcripts.opening(agent)?.client?))).collect();
    let changes = clients.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    changes.map(|pair| Conflict { earlier: pair[0].0, later: pair[1].0 }).collect()
}

/// What each key was hashed from, where a transcript's prompt proves it. No file holds a call's options, so this
/// finds only calls that have none and that follow another call.
fn links_of(rows: &[Row], transcripts: &Transcripts) -> FxHashMap<Key, Link> {
    let starts: Vec<(usize, Key)> = started(rows).collect();
    let (options, mut links, mut bytes_left) = (Options::default(), FxHashMap::default(), SEARCHED_BYTES);
    for (position, &(offset, key)) in starts.iter().enumerate() {
        let opening = rows[offset].agent().and_then(|agent| transcripts.opening(agent));
        let Some(prompt) = opening.and_then(|opening| opening.prompt.as_deref()) else { continue };
        let link_of = |(_, key): &(usize, Key)| Link::from(*key);
        let mut before = starts[..position].iter().rev().map(link_of);
        // Calls that are made together start in any order.
        let after = starts[position + 1..].iter().take(16).map(link_of);
        let places = before.next().into_iter().chain([Link::Start]).chain(before).chain(after);
        for (tried, link) in places.enumerate() {
            if tried >= ALWAYS_TRIED && bytes_left == 0 {
                break;
            }
            if Key::new(link, prompt, &options) == key {
                links.insert(key, link);
                break;
            }
            bytes_left = bytes_left.saturating_sub(prompt.len() + BYTES_A_TRY);
        }
    }
    links
}

/// A resume begins with what was cut off, and after a pause that a running script has no need of.
fn likeliest(lulls: &[usize], rows: &[Row], transcripts: &Transcripts) -> Option<usize> {
    let is_rerun = |offset: usize| rows[..offset].iter().any(|row| row.key() == rows[offset].key());
    let pause_before = |offset: usize| {
        let before = rows[offset - 1].agent()?;
        let last_sign = if rows[offset - 1].ends_an_attempt() {
            transcripts.closing(before)?.ended_at?
        } else {
            transcripts.opening(before)?.started_at?
        };
        Some(Millis::between(last_sign, transcripts.opening(rows[offset].agent()?)?.started_at?))
    };
    let first_rerun = lulls.iter().copied().find(|offset| is_rerun(*offset));
    let candidates = lulls.iter().copied().filter(|offset| first_rerun.is_none_or(|rerun| *offset <= rerun));
    candidates.max_by_key(|offset| {
        let goes_on_with_old_agent = rows[..*offset].iter().any(|row| row.agent() == rows[*offset].agent());
        (goes_on_with_old_agent, pause_before(*offset))
    })
}
