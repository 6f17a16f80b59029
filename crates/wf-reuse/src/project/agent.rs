//! Whether a call would be put to the same agent: the same model, under the same definition.

use wf_core::files::transcript::{Activity, Digest};
use wf_core::models::{Chooser, Family, same_model};

use super::stamps::{State, touched_at};
use super::{Candidate, Project};
use crate::Reason;

/// Fields of a definition that change nothing for the agent, or that are checked on their own.
const CHECKED_FIELDS: [&str; 4] = ["name", "description", "color", "model"];

/// The client's own agent types whose models are known.
const KNOWN_TYPES: [&str; 4] = ["workflow-subagent", "general-purpose", "Explore", "Plan"];

pub(super) fn other_model(candidate: &Candidate<'_>) -> Option<Reason> {
    let (then, now) = (candidate.activity?.model.as_deref()?, candidate.model?);
    let agent_type = candidate.activity?.agent_type.as_deref();
    let type_is_known = candidate.definition.is_some() || agent_type.is_none_or(|name| KNOWN_TYPES.contains(&name));
    // A plugin's agent type, for one, may name a model that is not known here.
    if !type_is_known && now.chosen_by != Chooser::Script {
        return None;
    }
    // What an alias stands for is a guess, so then only its family tells.
    let is_same = match (now.is_assumed, Family::of(then), Family::of(&now.id)) {
        (false, ..) => same_model(then, &now.id),
        (true, Some(one), Some(other)) => one == other,
        (true, ..) => true,
    };
    (!is_same).then(|| Reason::ModelChanged { from: then.to_owned(), to: now.id.to_string() })
}

impl Project {
    pub(super) fn other_definition(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        let since = candidate.since();
        let folders = [self.layout.root.join(".claude"), self.layout.config_dir.clone()].map(|dir| dir.join("agents"));
        let touched_folder = || folders.iter().find(|folder| touched_at(folder).is_some_and(|time| time > since));
        let path = match (candidate.definition, candidate.activity) {
            (Some(definition), activity) => {
                let was_saved = State::of(&definition.path, &self.layout.top).touched > since;
                let has_changed = match activity.and_then(|activity| compare(&definition.text, activity)) {
                    Some(Likeness::Same) => false,
                    // It may have taken the place of one that is gone.
                    Some(Likeness::OtherBody) => was_saved || touched_folder().is_some(),
                    None => was_saved,
                };
                has_changed.then_some(&definition.path)?
            }
            (None, Some(activity)) if activity.has_custom_type && !is_of_plugin(activity) => touched_folder()?,
            (None, _) => return None,
        };
        Some(Reason::DefinitionChanged { path: self.layout.shown(path) })
    }
}

fn is_of_plugin(activity: &Activity) -> bool {
    activity.agent_type.as_ref().is_some_and(|name| name.contains(':'))
}

enum Likeness {
    Same,
    OtherBody,
}

/// `None` if the transcript cannot tell.
fn compare(definition: &str, activity: &Activity) -> Option<Likeness> {
    let definition = definition.replace('\r', "");
    let (front_matter, body) = definition.strip_prefix("---")?.split_once("\n---")?;
    if activity.instructions? != Digest::of(body.trim()) {
        return Some(Likeness::OtherBody);
    }
    let mut tools = None;
    for (field, value) in front_matter.lines().filter_map(|line| line.split_once(':')) {
        if field == "tools" {
            tools = Some(value.split(',').map(|tool| tool.trim().to_owned()).collect());
        } else if !CHECKED_FIELDS.contains(&field) {
            return None;
        }
    }
    (tools == activity.tools).then_some(Likeness::Same)
}
