//! Which finished calls are like a call that never finished.

use rustc_hash::FxHashMap;
use wf_core::Options;
use wf_core::trace::Site;

use super::{Basis, Sample};

/// Where samples come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    ThisRun,
    EarlierRuns,
    Fixtures,
}

/// Something that two calls can have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trait {
    Label,
    /// `verify` in `verify:src/a.rs`, `step` in `step 3`.
    LabelStem,
    Site,
    Phase,
    Model,
    /// The agent's type and effort, and whether it answers to a schema.
    Kind,
}

pub struct Tier {
    pub origin: Origin,
    shared: &'static [Trait],
    pub basis: Basis,
}

/// A call is priced from the first tier that has a sample with usage.
pub const TIERS: [Tier; 19] = {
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
        tier(Fixtures, &[Label, Phase], Basis::Fixture),
        tier(Fixtures, &[LabelStem], Basis::Fixture),
        tier(Fixtures, &[Phase], Basis::Fixture),
        tier(ThisRun, &[Kind, Model], Basis::OtherCalls),
        tier(ThisRun, &[Kind], Basis::OtherCalls),
        tier(ThisRun, &[], Basis::OtherCalls),
        tier(EarlierRuns, &[Kind], Basis::OtherCalls),
        tier(EarlierRuns, &[], Basis::OtherCalls),
        tier(Fixtures, &[Kind], Basis::OtherCalls),
        tier(Fixtures, &[], Basis::OtherCalls),
    ]
};

#[derive(Clone, Copy)]
pub struct Traits<'a> {
    pub label: &'a str,
    pub site: Option<Site>,
    pub phase: Option<&'a str>,
    pub model: Option<&'a str>,
    pub options: &'a Options,
}

/// The traits that one tier compares.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group<'a> {
    label: &'a str,
    site: Option<Site>,
    phase: Option<&'a str>,
    model: Option<&'a str>,
    kind: Option<String>,
}

pub type Groups<'s> = FxHashMap<Group<'s>, Vec<&'s Sample<'s>>>;

impl Tier {
    /// `None` if the call lacks what the tier goes by: two calls with no phase are not alike for that.
    pub fn group_of<'a>(&self, call: Traits<'a>) -> Option<Group<'a>> {
        let has = |wanted| self.shared.contains(&wanted);
        let stem = || call.label.split(':').next().unwrap_or_default().trim_end_matches(|c: char| !c.is_alphabetic());
        let label = if has(Trait::Label) { call.label } else { has(Trait::LabelStem).then(stem).unwrap_or_default() };
        let is_known = match self.shared.first() {
            Some(Trait::Label | Trait::LabelStem) => !label.is_empty(),
            Some(Trait::Site) => call.site.is_some(),
            Some(Trait::Phase) => call.phase.is_some(),
            Some(Trait::Model | Trait::Kind) | None => true,
        };
        let kind = || {
            let options = call.options.to_value();
            format!("{} {} {}", options["agentType"], options["effort"], options["schema"].is_null())
        };
        is_known.then(|| Group {
            label,
            site: call.site.filter(|_| has(Trait::Site)),
            phase: call.phase.filter(|_| has(Trait::Phase)),
            model: call.model.filter(|_| has(Trait::Model)),
            kind: has(Trait::Kind).then(kind),
        })
    }

    pub fn groups<'s>(&self, samples: &'s [Sample<'s>]) -> Groups<'s> {
        let mut groups = Groups::default();
        for sample @ Sample { label, site, phase, model, options, .. } in samples {
            let traits = Traits { label, site: *site, phase: phase.as_deref(), model: model.as_deref(), options };
            if let Some(group) = self.group_of(traits) {
                groups.entry(group).or_default().push(sample);
            }
        }
        groups
    }
}
