//! What a trial of reuse found.

use std::collections::BTreeMap;
use std::fmt;

/// Displays as a table of the saving that was possible and the saving that was made, then a count of the faults.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many resumes were judged.
    pub resumes: usize,
    /// Each thing that went wrong, with its kind before the first colon.
    pub faults: Vec<String>,
    /// The calls that were paid for again, although their inputs and outputs were unchanged.
    pub missed: Vec<String>,
    groups: BTreeMap<String, Saving>,
}

#[derive(Debug, Default)]
struct Saving {
    possible_calls: u64,
    possible_tokens: u64,
    served_calls: u64,
    served_tokens: u64,
}

impl Tally {
    pub(super) fn count(&mut self, group: String, tokens: u64, was_served: bool) {
        let saving = self.groups.entry(group).or_default();
        saving.possible_calls += 1;
        saving.possible_tokens += tokens;
        if was_served {
            saving.served_calls += 1;
            saving.served_tokens += tokens;
        }
    }

    /// Adds what another trial found.
    pub fn add(&mut self, other: Self) {
        self.resumes += other.resumes;
        self.faults.extend(other.faults);
        self.missed.extend(other.missed);
        for (group, more) in other.groups {
            let saving = self.groups.entry(group).or_default();
            saving.possible_calls += more.possible_calls;
            saving.possible_tokens += more.possible_tokens;
            saving.served_calls += more.served_calls;
            saving.served_tokens += more.served_tokens;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{:<40}{:>10}{:>8}{:>14}",
            "Calls with unchanged inputs and outputs", "possible", "served", "tokens saved"
        )?;
        for (group, saving) in &self.groups {
            let share = 100.0 * saving.served_tokens as f64 / saving.possible_tokens as f64;
            writeln!(out, "{group:<40}{:>10}{:>8}{share:>13.1}%", saving.possible_calls, saving.served_calls)?;
        }
        let mut kinds = BTreeMap::<_, usize>::new();
        for fault in &self.faults {
            *kinds.entry(fault.split(':').next().unwrap_or_default()).or_default() += 1;
        }
        write!(out, "{} resumes, {} faults", self.resumes, self.faults.len())?;
        kinds.iter().try_for_each(|(kind, count)| write!(out, "\n  {count} {kind}"))
    }
}
