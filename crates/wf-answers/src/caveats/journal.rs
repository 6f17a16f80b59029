//! Notes on journal rows that puzzle people who read them.

use wf_core::{Run, Trace};
use wf_diff::Explanation;
use wf_diff::explain::CallRef;
use wf_diff::oddities::{Oddity, OddityKind};

use super::{Caveat, Caveats};

impl Caveats {
    /// One note for each kind of oddity, and one for junk that `trace` is served as results.
    pub(crate) fn note_journal(&mut self, run: &Run, explanation: &Explanation, trace: &Trace) {
        // The explanation says more of its own calls than a note would.
        let misses = [&explanation.first_miss, &explanation.reuse_ended].into_iter().flatten();
        let explained: Vec<_> = misses.map(|miss| trace[miss.call.index].key).collect();
        let mut oddities: Vec<&Oddity> = explanation.oddities.iter().collect();
        oddities.retain(|oddity| oddity.kind != OddityKind::StartWithoutResult || !explained.contains(&oddity.key));

        for alike in oddities.chunk_by(|a, b| a.kind == b.kind) {
            let mut first = alike[0].clone();
            if first.label.is_none() {
                first.label = trace.calls.iter().find(|call| call.key == first.key).map(|call| call.label.to_string());
            }
            self.note(Caveat::Oddity { first, alike: alike.len() - 1 });
        }

        let mut junk = trace.cached_calls().filter_map(|call| Some((call, run.junk(call)?)));
        if let Some((first, kind)) = junk.next() {
            self.note(Caveat::JunkServed { first: CallRef::of(trace, first), junk: kind, more: junk.count() });
        }
    }
}
