//! Which model a call will run on, decided as the client decides it.
//!
//! | File | Job |
//! |---|---|
//! | `ids` | What an id says, under each provider's spelling |
//! | `environment` | The variables and settings that choose models |
//! | `session` | The model that a session is on now |
//!
//! The first of these that names a model wins: the call's `model`, its agent type's, `CLAUDE_CODE_SUBAGENT_MODEL`, the
//! session's. The case `model-choice` in the corpus holds this to the client.

mod environment;
mod ids;
mod session;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use environment::{Configuration, Provider};
pub use environment::{ModelEnvironment, VARIABLES};
pub use ids::{Family, plain_id, region_in, same_model};

use crate::files::Places;
use crate::files::agents::AgentTypes;
use crate::rules::ModelRules;
use crate::usage::Region;
use crate::{ClientVersion, History, Options};

/// The model that a call gets, and how.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Model {
    /// Its id, under any provider's spelling.
    #[serde(rename = "model")]
    pub id: Arc<str>,
    /// What picked it.
    pub chosen_by: Chooser,
    /// Nothing here names it: it is what an alias or the account's default usually means.
    #[serde(rename = "assumed")]
    pub is_assumed: bool,
    /// Where it is served.
    #[serde(skip)]
    pub region: Region,
}

/// What picked a call's model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Chooser {
    /// The call's `model` option.
    Script,
    /// The definition of the call's `agentType`.
    AgentType,
    /// `CLAUDE_CODE_SUBAGENT_MODEL`.
    SubagentVariable,
    /// Nothing names one for the call, so it inherits the session's.
    Session,
}

/// All that decides the models of one launch.
#[derive(Clone, Debug)]
pub struct Models {
    rules: ModelRules,
    configuration: Configuration,
    agent_types: AgentTypes,
    /// An id or an alias.
    session: Option<String>,
    guessed_session: Option<String>,
}

/// The newest release, with no settings.
impl Default for Models {
    fn default() -> Self {
        let rules = ModelRules::of(ClientVersion::NEWEST_TESTED);
        Self {
            rules,
            configuration: Configuration::default(),
            agent_types: AgentTypes::default(),
            session: None,
            guessed_session: None,
        }
    }
}

impl Models {
    /// For a first launch.
    pub fn read(places: &Places, environment: &ModelEnvironment, client: ClientVersion) -> Self {
        Self::with_saved_session(places, environment, client, || None)
    }

    /// For the launch that would follow a run's last, in the run's own session unless the environment names one.
    pub fn for_resume(history: &History<'_>, client: ClientVersion) -> Self {
        let run = history.run;
        let saved = || match run.location.conversation() {
            Some(conversation) if conversation.is_file() => session::current_model(&conversation),
            _ => run.launches.iter().rev().find_map(|launch| launch.record.as_ref()?.default_model.clone()),
        };
        Self::with_saved_session(&run.places, &history.settings.models, client, saved)
    }

    /// A running session keeps its model. One that is taken up again keeps it unless `ANTHROPIC_MODEL` is set.
    fn with_saved_session(
        places: &Places,
        environment: &ModelEnvironment,
        client: ClientVersion,
        saved: impl FnOnce() -> Option<String>,
    ) -> Self {
        let configuration = Configuration::read(places, environment);
        let variable = |name| configuration.variable(name).map(str::to_owned);
        let session = (environment.session_model.as_deref().map(str::to_owned))
            .or_else(|| session::current_model(environment.conversation.as_ref()?))
            .or_else(|| variable("ANTHROPIC_MODEL"))
            .or_else(saved)
            .or_else(|| configuration.model.clone())
            .or_else(|| variable("ANTHROPIC_DEFAULT_MODEL"))
            .filter(|model| !model.is_empty() && model != "default");
        Self {
            rules: ModelRules::of(client),
            configuration,
            agent_types: AgentTypes::read(places),
            session,
            guessed_session: None,
        }
    }

    /// Where nothing names the session's model, takes that of another session, as a better guess than the default.
    pub fn guess_session_from(&mut self, conversation: impl FnOnce() -> Option<PathBuf>) {
        if self.session.is_none() {
            self.guessed_session = conversation().and_then(|path| session::current_model(&path));
        }
    }

    /// Whether anything names the model that calls inherit.
    pub fn knows_the_session(&self) -> bool {
        self.session.is_some()
    }

    /// Why each settings file that exists could not be read. What it says of models is left out.
    pub fn unreadable_settings(&self) -> &[String] {
        &self.configuration.unreadable
    }

    /// Whether the client ignores the models that calls and agent types name.
    pub fn is_forced(&self) -> bool {
        self.rules.subagent_model_can_be_forced && self.configuration.is_on("CLAUDE_CODE_SUBAGENT_MODEL_FORCE")
    }

    /// The model of a call with these options.
    pub fn resolve(&self, options: &Options) -> Model {
        let (named, agent_type) = (options.model().filter(|model| !model.is_empty()), options.agent_type());
        let variable = self.configuration.variable("CLAUDE_CODE_SUBAGENT_MODEL").filter(|model| *model != "inherit");
        let by_variable = variable.map(|model| (model, Chooser::SubagentVariable));
        let choice = if self.is_forced() || (variable.is_some() && !self.rules.subagent_variable_is_a_default) {
            by_variable
        } else if let Some(model) = &named {
            Some((&**model, Chooser::Script))
        } else {
            let of_type = agent_type.and_then(|name| self.of_agent_type(&name));
            of_type.map(|model| (model, Chooser::AgentType)).or(by_variable)
        };
        match choice {
            None | Some(("inherit", _)) => self.of_session(),
            Some((name, chosen_by)) => Model { chosen_by, ..self.named(name) },
        }
    }

    /// What `model: name` means in a call. The alias of the session's own family means the session's model.
    pub fn named(&self, name: &str) -> Model {
        let session = self.of_session();
        let is_own_family = Family::of(&session.id).is_some_and(|family| name.eq_ignore_ascii_case(family.alias()));
        if is_own_family || name == "inherit" {
            return Model { chosen_by: Chooser::Script, ..session };
        }
        self.look_up(name)
    }

    /// The model that calls inherit.
    pub fn of_session(&self) -> Model {
        let model = self.look_up(self.session.as_deref().or(self.guessed_session.as_deref()).unwrap_or("opus"));
        Model { chosen_by: Chooser::Session, is_assumed: model.is_assumed || self.session.is_none(), ..model }
    }

    fn of_agent_type(&self, name: &str) -> Option<&str> {
        if let Some(defined) = self.agent_types.get(name) {
            return defined.model.as_deref();
        }
        match name {
            "Explore" if !self.rules.explore_follows_session => Some("haiku"),
            "Explore" if Family::of(&self.of_session().id) == Some(Family::Fable) => Some("opus"),
            "Explore" | "Plan" => Some("inherit"),
            _ => None,
        }
    }

    fn look_up(&self, name: &str) -> Model {
        let name = name.trim().trim_end_matches("[1m]");
        let family = match &*name.to_ascii_lowercase() {
            "opusplan" => Some(Family::Sonnet),
            // It is Opus for an account without Fable, which no file tells.
            "best" => Some(Family::Fable),
            alias => Family::ALL.into_iter().find(|family| family.alias() == alias),
        };
        let pin = family.and_then(|family| self.configuration.pin(family));
        let id = match (family, pin) {
            (_, Some(pinned)) => pinned.trim_end_matches("[1m]"),
            (Some(family), None) => self.usual(family),
            (None, None) => name,
        };
        let served_as = self.configuration.model_overrides.get(id).map_or(id, String::as_str);
        let region = region_in(served_as).unwrap_or_else(|| self.configuration.region());
        Model {
            id: self.without_override(id).into(),
            chosen_by: Chooser::Script,
            is_assumed: family.is_some() && pin.is_none(),
            region,
        }
    }

    /// A deployment's own name has no price, but the model that it stands for does.
    fn without_override<'a>(&'a self, id: &'a str) -> &'a str {
        let mut overrides = self.configuration.model_overrides.iter();
        overrides.find(|(_, deployment)| *deployment == id).map_or(id, |(model, _)| model)
    }

    /// Clouds lag behind, as Claude Code's page on model configuration lists.
    fn usual(&self, family: Family) -> &'static str {
        match (family, self.configuration.provider()) {
            (Family::Fable, _) => self.rules.fable,
            (Family::Opus, Provider::Foundry) => "claude-opus-4-6",
            (Family::Opus, _) => self.rules.opus,
            (Family::Sonnet, Provider::Anthropic) => self.rules.sonnet,
            (Family::Sonnet, Provider::AnthropicOnAws) => "claude-sonnet-4-6",
            (Family::Sonnet, _) => "claude-sonnet-4-5",
            (Family::Haiku, Provider::Anthropic) => self.rules.haiku,
            (Family::Haiku, _) => "claude-haiku-4-5",
        }
    }
}
