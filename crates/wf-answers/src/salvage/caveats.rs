//! What was asked for or was good, and is still not served, or not for certain.

use std::fmt;

use wf_core::trace::Basis;
use wf_core::{Call, CallIndex, ClientVersion};
use wf_diff::explain::CallRef;
use wf_reuse::salvage::{Fate, Salvage, Selector};

use crate::{Throw, words};

/// What was asked for or was good, and is still not served, or not for certain.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum SalvageCaveat {
    BehindGap { calls: Vec<CallRef>, client: ClientVersion },
    KeyUnknown(Vec<CallRef>),
    NotKept(Vec<CallRef>),
    NotKeptByPattern(Vec<CallRef>),
    NothingToKeep(Selector),
    ServedIfReached(Vec<CallRef>),
    ServedIfInTime(Vec<CallRef>),
    NeedsSameInput,
    Throws(String),
}

impl SalvageCaveat {
    pub(super) fn all(salvage: &Salvage) -> Vec<Self> {
        let Salvage { plan, promise, not_kept, .. } = salvage;
        let mut caveats = Vec::new();
        let mut note = |test: &dyn Fn(&Call, &Fate) -> bool, caveat: &dyn Fn(Vec<CallRef>) -> Self| {
            let calls = plan.calls.iter().zip(&salvage.fates).filter(|(call, fate)| test(call, fate));
            let calls: Vec<_> = calls.map(|(call, _)| CallRef::of(plan, call)).collect();
            if !calls.is_empty() {
                caveats.push(caveat(calls));
            }
        };
        let client = salvage.inputs.client;
        let is_among = |calls: &[CallIndex], call: &Call| calls.binary_search(&call.index).is_ok();
        let is_unsure = |call: &Call| call.is_cached() && !promise.is_sure[call.index.offset()];
        note(&|_, fate| *fate == Fate::BehindGap, &|calls| Self::BehindGap { calls, client });
        note(&|_, fate| *fate == Fate::KeyUnknown, &Self::KeyUnknown);
        note(&|call, _| is_among(&not_kept.without_result, call), &Self::NotKept);
        note(&|call, _| is_among(&not_kept.reworded, call), &Self::NotKeptByPattern);
        note(&|call, _| is_unsure(call) && call.basis == Basis::Projected, &Self::ServedIfReached);
        note(&|call, _| is_unsure(call) && call.basis != Basis::Projected, &Self::ServedIfInTime);
        caveats.extend(not_kept.needless.iter().cloned().map(Self::NothingToKeep));
        if salvage.is_ordered {
            caveats.push(Self::NeedsSameInput);
        }
        caveats.extend(Throw::certain_in(plan).map(|throw| Self::Throws(throw.error)));
        caveats
    }
}

pub(crate) fn named(calls: &[CallRef]) -> String {
    let first = words::call(calls[0].index, &calls[0].label);
    if calls.len() == 1 { first } else { format!("{first} and {} more", calls.len() - 1) }
}

impl fmt::Display for SalvageCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BehindGap { calls, client } => write!(
                f,
                "{} could not be recovered: Claude Code {client} serves nothing after a live call. \
                 Upgrade it, then salvage with --client VERSION",
                named(calls)
            ),
            Self::KeyUnknown(calls) => write!(
                f,
                "{} cannot be served: no key can be known in advance for a prompt that quotes a live result, \
                 or for a call after one",
                named(calls)
            ),
            Self::NotKept(calls) => {
                write!(f, "{} could not be kept: no earlier result is known to be its own", named(calls))
            }
            Self::NotKeptByPattern(calls) => write!(
                f,
                "{} could not be kept: the prompt or options changed, and a pattern keeps only answers to the same \
                 question. To keep an answer to the old one, give --keep its exact label",
                named(calls)
            ),
            Self::NothingToKeep(selector) => {
                write!(f, "--keep '{selector}' kept nothing: the calls that it names are served or thrown out anyway")
            }
            Self::ServedIfReached(calls) => {
                write!(f, "{} will be served only if earlier live calls lead the script there", named(calls))
            }
            Self::ServedIfInTime(calls) => write!(
                f,
                "{} will be served only if child workflows load, and timers end, in the planned order",
                named(calls)
            ),
            Self::NeedsSameInput => f.write_str(
                "the calls race, so resume with exactly this script and these args: any change loses their order",
            ),
            Self::Throws(error) => write!(f, "with these results the script throws {}", words::shortened(error, 200)),
        }
    }
}
