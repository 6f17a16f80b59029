//! What limits a figure of money, and its sentence.

use std::fmt;

use wf_check::count::Assumption;
use wf_core::{Json, LaunchNumber};
use wf_cost::{Cost, LaunchLedger, Ledger, PaidBy, PriceRemark, Prices};

use super::ModelRule;
use crate::{Caveat, Caveats, money, words};

/// How many names a sentence lists.
const MOST_NAMED: usize = 4;

/// One thing that limits a figure of money.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum CostCaveat {
    Prices(PriceRemark),
    Compacted { agents: usize },
    ServedByWfx { launch: LaunchNumber, calls: usize, saved: Cost, paid_by: Vec<PaidBy> },
    PublicFigures,
    SettingsUnreadable(String),
    RuleMatchesNothing(ModelRule),
    SameTokensOnOtherModel,
    AssumptionMatchesNothing(Assumption),
    MadeUpArgs(Json),
    CallsLeftOut { places: Vec<String> },
    NoCallWithTheseArgs { result: String },
    OlderRunsLeftOut { runs: usize },
}

impl Caveats {
    pub(crate) fn note_money(&mut self, caveat: CostCaveat) {
        self.note(Caveat::Cost(caveat));
    }

    /// Notes what a ledger's figures leave out, and who paid for what the plugin served.
    pub fn note_ledger(&mut self, ledger: &Ledger, prices: &Prices) {
        for launch in ledger.launches.iter().filter(|launch| launch.calls_served_by_wfx() > 0) {
            self.note_money(CostCaveat::served_in(launch));
        }
        self.note_cost(&ledger.total().without_journal(), &ledger.unpriced_models);
        if let agents @ 1.. = ledger.compacted_agents() {
            self.note_money(CostCaveat::Compacted { agents });
        }
        self.note_price_remarks(prices);
    }

    /// These are about all that was priced so far, so they take the place of earlier ones.
    pub(crate) fn note_price_remarks(&mut self, prices: &Prices) {
        self.notes.retain(|note| !matches!(note, Caveat::Cost(CostCaveat::Prices(_))));
        prices.remarks().into_iter().for_each(|remark| self.note_money(CostCaveat::Prices(remark)));
    }
}

impl CostCaveat {
    fn served_in(ledger: &LaunchLedger) -> Self {
        Self::ServedByWfx {
            launch: ledger.launch,
            calls: ledger.calls_served_by_wfx(),
            saved: ledger.figures.saved_by_wfx,
            paid_by: ledger.payers().into_iter().cloned().collect(),
        }
    }
}

impl fmt::Display for CostCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prices(PriceRemark::UnusedEntries { entries, built_in }) => {
                write!(f, "no model here matches {} in the price file", a_few(entries))?;
                if !built_in.is_empty() {
                    write!(f, "; the built-in prices were used for {}", a_few(built_in))?;
                }
                Ok(())
            }
            Self::Prices(PriceRemark::UnknownRegion) => f.write_str(
                "the transcripts do not name the cloud's endpoint, so it is priced as global; a regional one costs more",
            ),
            Self::Compacted { agents } => write!(
                f,
                "Claude Code compacted the conversation of {}, and keeps no count of what that took",
                words::count(*agents, "agent")
            ),
            Self::ServedByWfx { launch, calls, paid_by, .. } if paid_by.is_empty() => {
                let calls = words::count(*calls, "call");
                write!(f, "in launch {launch} a plugin served {calls}; wfx has no note of who paid, or how much")
            }
            Self::ServedByWfx { launch, calls, saved, paid_by } => {
                let payers: Vec<_> = paid_by.iter().map(|it| format!("{}@{}", it.run_id, it.launch)).collect();
                let (calls, saved, payers) = (words::count(*calls, "call"), money::both(saved), a_few(&payers));
                write!(f, "in launch {launch} wfx served {calls} that {payers} had paid for, which saved {saved}")
            }
            Self::PublicFigures => f.write_str(
                "you have run nothing like these calls, so they are priced from public measurements of other people's agents",
            ),
            Self::SettingsUnreadable(why) => write!(f, "{why}, so any model that it sets is left out"),
            Self::RuleMatchesNothing(rule) => write!(f, "--model {rule} matches no call's label"),
            Self::SameTokensOnOtherModel => f.write_str(
                "another model is taken to use the same tokens; naming it in the script makes a resume run the call again",
            ),
            Self::AssumptionMatchesNothing(assumed) => write!(f, "--assume {assumed} names no list or loop that adds calls"),
            Self::MadeUpArgs(args) => write!(f, "no args were given, so these were made up: {}", words::shortened(args.text(), 200)),
            Self::NoCallWithTheseArgs { result } => write!(f, "the script returns {} before any call", words::shortened(result, 200)),
            Self::CallsLeftOut { places } => write!(f, "the estimate leaves out the calls at {}, which this launch did not reach", a_few(places)),
            Self::OlderRunsLeftOut { runs } => write!(f, "{} were left out", words::count(*runs, "older run")),
        }
    }
}

fn a_few(names: &[String]) -> String {
    let mut named: Vec<_> = names.iter().take(MOST_NAMED).map(|name| words::shortened(name, 60)).collect();
    if names.len() > MOST_NAMED {
        named.push(format!("{} more", names.len() - MOST_NAMED));
    }
    words::listed(&named)
}
