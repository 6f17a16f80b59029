//! Which finished calls are like a call that never finished.

use rustc_hash::FxHashMap;
use wf_core::trace::Site;

use super::{Basis, Sample};

/// Where samples come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    ThisRun,
    EarlierRuns,
}

/// Something that two calls can have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trait {
    Label,
    /// `verify` in `verify:src/a.rs`, `step` in `step 3`.
    LabelStem,
    Site,
    Phase,
    Model,
}

pub struct Tier {
    pub origin: Origin,
    pub shared: &'static [Trait],
    pub basis: Basis,
}

/// A call is priced from the first tier that has a sample with usage.
pub const TIERS: [Tier; 13] = {
    use {Origin::*, Trait::*};
    const fn tier(origin: Origin, shared: &'static [Trait], basis: Basis) -> Tier {
        Tier { origin, shared, basis }
    }
    [
        // Scripts often make every call through one helper, so the line alone says little.
        tier(ThisRun, &[Site, LabelStem, Phase, Model], Basis::Siblings),
        tier(ThisRun, &[Site, Phase, Model], Basis::Siblings),
        tier(ThisRun, &[LabelStem, Model], Basis::Siblings),
        tier(ThisRun, &[Phase, Model], Basis::Siblings),
        tier(ThisRun, &[Site, Phase], Basis::Siblings),
        tier(EarlierRuns, &[Label, Phase], Basis::EarlierRuns),
        tier(EarlierRuns, &[LabelStem], Basis::EarlierRuns),
        tier(EarlierRuns, &[Site, Phase], Basis::EarlierRuns),
        tier(EarlierRuns, &[Phase], Basis::EarlierRuns),
        tier(ThisRun, &[Model], Basis::OtherCalls),
        tier(ThisRun, &[], Basis::OtherCalls),
        tier(EarlierRuns, &[Model], Basis::OtherCalls),
        tier(EarlierRuns, &[], Basis::OtherCalls),
    ]
};

/// A call's traits or, once narrowed, those that a tier compares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Traits<'a> {
    pub label: &'a str,
    pub site: Option<Site>,
    pub phase: Option<&'a str>,
    pub model: Option<&'a str>,
}

impl Tier {
    /// `None` if the call lacks what the tier goes by: two calls with no phase are not alike for that.
    pub fn narrow<'a>(&self, call: Traits<'a>) -> Option<Traits<'a>> {
        let has = |wanted| self.shared.contains(&wanted);
        let stem = || call.label.split(':').next().unwrap_or_default().trim_end_matches(|c: char| !c.is_alphabetic());
        let label = match () {
            () if has(Trait::Label) => call.label,
            () if has(Trait::LabelStem) => stem(),
            () => "",
        };
        let is_known = match self.shared.first() {
            Some(Trait::Label | Trait::LabelStem) => !label.is_empty(),
            Some(Trait::Site) => call.site.is_some(),
            Some(Trait::Phase) => call.phase.is_some(),
            Some(Trait::Model) | None => true,
        };
        is_known.then(|| Traits {
            label,
            site: call.site.filter(|_| has(Trait::Site)),
            phase: call.phase.filter(|_| has(Trait::Phase)),
            model: call.model.filter(|_| has(Trait::Model)),
        })
    }

    pub fn group<'s>(&self, samples: &'s [Sample<'s>]) -> Groups<'s> {
        let mut groups = Groups::default();
        for sample in samples {
            let (phase, model) = (sample.phase.as_deref(), sample.model.as_deref());
            if let Some(traits) = self.narrow(Traits { label: &sample.label, site: sample.site, phase, model }) {
                groups.entry(traits).or_default().push(sample);
            }
        }
        groups
    }
}

pub type Groups<'s> = FxHashMap<Traits<'s>, Vec<&'s Sample<'s>>>;
