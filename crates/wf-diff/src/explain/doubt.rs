//! Whether a cause is proven, or only the likeliest.

use wf_core::Call;
use wf_core::files::journal::{Event, Row};
use wf_core::trace::{Basis, Ending};

use super::{Comparison, Detail};
use crate::align::lines::{Spot, Spots};
use crate::align::{has_known_prompt, is_exact, is_named};

impl Comparison<'_> {
    /// Whether the files would fit another cause as well.
    pub(super) fn is_inferred(&self, old: Option<&Call>, call: &Call) -> bool {
        let is_rebuilt = !self.old.script_is_known();
        match old {
            // A failure to start has no time, or no row at all, so it may be the new launch's own.
            Some(old) if old.key == call.key && old.agent.is_none() => {
                !has_known_prompt(old)
                    || (old.could_not_start() && self.old.lacks_record && !self.old.trace.rules.failed_rows)
            }
            Some(old) if old.key == call.key => false,
            Some(old) if !(is_exact(old) && is_exact(call)) => true,
            Some(old) => {
                let is_unlike = old.prompt != call.prompt && old.label != call.label && is_named(call);
                // A launch that ended early may have been about to make the old call as well.
                let ended_early = self.new.launch.is_some()
                    && matches!(self.new.trace.ending, Ending::Threw { .. } | Ending::Stalled);
                is_unlike && (is_rebuilt || ended_early || !self.come_from_one_kept_line(old, call))
            }
            None => {
                // A call whose place is not proven may have followed one that no file shows.
                let is_unplaced = |old: &Call| old.basis == Basis::Inferred && !old.is_cached();
                is_rebuilt && self.old.trace.calls.iter().any(|old| is_unplaced(old) || self.may_have_become(old, call))
            }
        }
    }

    /// Whether calls that seem removed may only have moved behind a failure.
    pub(super) fn may_not_have_got_to_them(&self, detail: &Detail) -> bool {
        matches!(detail, Detail::Removed { .. }) && self.new.launch.is_some() && self.is_cut_short()
    }

    fn come_from_one_kept_line(&self, old: &Call, call: &Call) -> bool {
        let (old_spots, new_spots) = Spots::of_both(self.old.trace, self.new.trace);
        let spot = old.site.and_then(|site| old_spots.at(site));
        spot.is_some_and(Spot::is_kept) && spot == call.site.and_then(|site| new_spots.at(site))
    }

    /// Whether `old` stood where `call` does, and neither its prompt nor a journaled label shows it to be another call.
    fn may_have_become(&self, old: &Call, call: &Call) -> bool {
        let has_label = |row: &Row| matches!(row.event, Event::Started { label: Some(_), .. });
        let is_itself =
            |new: &Call| new.prompt == old.prompt || (new.label == old.label && self.new.journal.iter().any(has_label));
        old.prev == call.prev
            && !old.never_started()
            && !self.alignment.new_of(old.index).is_some_and(|new| is_itself(&self.new.trace[new]))
    }
}
