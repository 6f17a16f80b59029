//! One finished call, from which others are priced. A transcript is read when its usage is asked for.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use wf_core::files::transcript::Closing;
use wf_core::trace::Site;
use wf_core::{AgentId, Call, Options, Usage};

use crate::payers::Payers;

/// One finished call, and what it used.
pub struct Sample<'a> {
    pub(super) label: Arc<str>,
    pub(super) phase: Option<Arc<str>>,
    /// In the scripts of the plan.
    pub(super) site: Option<Site>,
    /// As the script wrote it.
    pub(super) model: Option<String>,
    pub(super) options: Options,
    pub(super) prompt_bytes: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Stored(Usage),
    Agent(Arc<Payers<'a>>, AgentId),
    /// The parts of a transcript.
    Files(Vec<PathBuf>, OnceLock<Option<Usage>>),
}

impl<'a> Sample<'a> {
    /// `call` is the call as it was when it used this.
    pub fn stored(call: &Call, usage: &Usage) -> Self {
        Self::new(call, Source::Stored(usage.clone()))
    }

    /// `None` for a call that left no result.
    pub(super) fn in_run(call: &Call, payers: &Arc<Payers<'a>>) -> Option<Self> {
        call.outcome.result()?;
        Some(Self::new(call, Source::Agent(payers.clone(), call.agent.clone()?)))
    }

    pub(super) fn in_files(call: &Call, parts: Vec<PathBuf>) -> Self {
        Self::new(call, Source::Files(parts, OnceLock::new()))
    }

    fn new(call: &Call, source: Source<'a>) -> Self {
        let (label, phase, options) = (call.label.clone(), call.phase.clone(), call.options.clone());
        Self { label, phase, site: None, model: model_of(call), options, prompt_bytes: call.prompt.len(), source }
    }

    /// `None` if it tells nothing of what a successful attempt uses.
    pub(super) fn usage(&self) -> Option<&Usage> {
        let usage = match &self.source {
            Source::Stored(usage) => usage,
            Source::Agent(payers, agent) => {
                if payers.run.closing(agent).is_some_and(|closing| closing.api_error.is_some()) {
                    return None;
                }
                payers.usage_behind(agent)?
            }
            Source::Files(parts, read) => read.get_or_init(|| usage_of(Closing::read_parts(parts).ok()?)).as_ref()?,
        };
        (!usage.batches.is_empty()).then_some(usage)
    }
}

/// `None` for an agent that ended on an error, or made no request.
pub(super) fn usage_of(closing: Closing) -> Option<Usage> {
    (closing.api_error.is_none() && !closing.usage.batches.is_empty()).then_some(closing.usage)
}

/// `None` for a call that names none.
pub(super) fn model_of(call: &Call) -> Option<String> {
    call.options.model().filter(|model| !model.is_empty() && model != "inherit")
}
