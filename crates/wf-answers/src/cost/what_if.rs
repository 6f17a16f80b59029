//! Pricing calls on other models than their script names.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use wf_core::Call;
use wf_diff::by_hand::label_matches;

use super::CostCaveat;
use crate::Caveats;

/// Such as `verify:*=haiku`: another model for the calls whose label matches. A model alone is for every call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelRule {
    labels: String,
    model: String,
}

impl FromStr for ModelRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (labels, model) = text.rsplit_once('=').unwrap_or(("*", text));
        let (labels, model) = (labels.trim(), model.trim());
        if labels.is_empty() || model.is_empty() || model.contains('*') {
            return Err("expected LABEL=MODEL, such as 'verify:*=haiku'");
        }
        Ok(Self { labels: labels.into(), model: model.into() })
    }
}

impl fmt::Display for ModelRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.labels, self.model)
    }
}

/// Applies rules, and remembers which of them met a call.
#[derive(Debug, Default)]
pub(crate) struct ModelRules(Vec<(ModelRule, AtomicBool)>);

impl ModelRules {
    pub fn new(rules: &[ModelRule]) -> Self {
        Self(rules.iter().map(|rule| (rule.clone(), AtomicBool::new(false))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last rule that matches wins.
    pub fn model_for(&self, call: &Call) -> Option<String> {
        let mut model = None;
        for (rule, has_matched) in self.0.iter().filter(|(rule, _)| label_matches(&rule.labels, &call.label)) {
            has_matched.store(true, Ordering::Relaxed);
            model = Some(&rule.model);
        }
        model.cloned()
    }

    pub fn add_notes(&self, caveats: &mut Caveats) {
        for (rule, has_matched) in &self.0 {
            caveats.note_money(match has_matched.load(Ordering::Relaxed) {
                true => CostCaveat::SameTokensOnOtherModel,
                false => CostCaveat::RuleMatchesNothing(rule.clone()),
            });
        }
    }
}
