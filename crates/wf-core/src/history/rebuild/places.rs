//! Places in a chain where a lost call may have stood. No file holds them, so near ones are tried against its key.

use crate::history::RecordedCall;
use crate::key::{FanOutKind, Link};

const KINDS: [FanOutKind; 2] = [FanOutKind::Parallel, FanOutKind::Pipeline];
const CALLS_BACK: usize = 8;
const LANES: usize = 4;

/// For the call at `offset` of those `started`: after one that started near it or at a place that the guide passed, or
/// up to two fan-outs deep from there. The likeliest come first.
pub(super) fn near(
    started: &[RecordedCall<'_>],
    offset: usize,
    expected: Link,
    passed: &[Link],
) -> impl Iterator<Item = Link> {
    let latest = &started[offset.saturating_sub(CALLS_BACK)..offset];
    // Calls that are made together start in any order.
    let overtaken = started[offset + 1..].iter().take(CALLS_BACK).map(|call| Link::from(call.attempt.key));
    let keys: Vec<Link> = latest.iter().map(|call| call.attempt.key.into()).collect();
    // Whether a call took the place of an earlier attempt decides what the next one is hashed from.
    let replaced = |call: &RecordedCall<'_>| Some(Link::replaced(call.attempt.key, call.attempt.agent?));
    let reruns: Vec<Link> = latest.iter().zip(&keys).map(|(call, key)| replaced(call).unwrap_or(*key)).collect();
    let mut bases = vec![expected, Link::Start];
    bases.extend(keys.iter().rev().chain(reruns.iter().rev()).chain(passed.iter().rev().take(CALLS_BACK)));

    // After a fan-out whose lanes each ended with one of the latest calls.
    let joins = bases.clone().into_iter().flat_map(move |base| {
        let ends = [&keys, &reruns].into_iter().flat_map(|ends| (0..ends.len()).map(|first| &ends[first..]));
        ends.flat_map(|ends| KINDS.map(|kind| base.fork(kind).join(kind, ends.iter().copied()))).collect::<Vec<_>>()
    });
    let inside = bases.clone().into_iter().flat_map(lanes);
    bases.into_iter().chain(overtaken).chain(inside.clone()).chain(joins).chain(inside.flat_map(lanes))
}

fn lanes(base: Link) -> impl Iterator<Item = Link> + Clone {
    (0..LANES).flat_map(move |lane| KINDS.map(|kind| base.lane(kind, lane)))
}
