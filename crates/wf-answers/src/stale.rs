//! Results that are served although they are no longer good, or may not be.

use std::fmt;

use serde::Serialize;
use wf_core::{ClientVersion, History, Trace};
use wf_diff::explain::CallRef;
use wf_reuse::{Inspector, Reason};

use crate::salvage::named;
use crate::{Caveat, Caveats, NextLaunch, Result, Wfx, words};

/// A call whose result is no longer good.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StaleResult {
    /// The call.
    #[serde(flatten)]
    pub call: CallRef,
    /// Why.
    pub reason: Reason,
}

/// Why a result that is served may be wrong.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum ResultCaveat {
    ServedThoughStale { first: StaleResult, more: usize },
    AfterSchemaRejections(Vec<CallRef>),
    FilesNotChecked { project: Option<String> },
    RemovalMayBeHidden { folder: String },
}

impl Wfx {
    /// Judges the results of a launch or a plan by the project as it is now. This reads every transcript of the run.
    pub fn inspector<'r>(
        &self,
        history: &History<'r>,
        trace: &Trace,
        client: ClientVersion,
        next: &NextLaunch,
    ) -> Result<Inspector<'r>> {
        let (sources, exempt) = (history.run.sources(&self.store)?, self.exempt(history.run, next, &[])?);
        Ok(Inspector::new(history, &sources, trace, client, &exempt)?)
    }
}

impl StaleResult {
    /// The calls that `plan` is served although their results are no longer good.
    pub(crate) fn served_in(plan: &Trace, inspector: &Inspector<'_>) -> Vec<Self> {
        let served = inspector.stale_results(plan).into_iter().filter(|(call, _)| plan[*call].is_cached());
        served.map(|(call, reason)| Self { call: CallRef::of(plan, &plan[call]), reason }).collect()
    }
}

impl Caveats {
    /// Junk has a note of its own.
    pub(crate) fn note_stale_hits(&mut self, stale: &[StaleResult]) {
        let mut stale: Vec<_> = stale.iter().filter(|it| !matches!(it.reason, Reason::Junk { .. })).collect();
        stale.sort_by_key(|it| it.reason.is_caution());
        if let Some(first) = stale.first() {
            let (first, more) = ((*first).clone(), stale.len() - 1);
            self.note(Caveat::Result(ResultCaveat::ServedThoughStale { first, more }));
        }
    }

    /// Notes what could not be told of the results that `plan` is served, and those that look wrong.
    pub(crate) fn note_doubts(&mut self, history: &History<'_>, plan: &Trace, inspector: &Inspector<'_>) {
        let doubtful = inspector.doubtful_results(plan).into_iter().filter(|call| plan[*call].is_cached());
        let doubtful: Vec<_> = doubtful.map(|call| CallRef::of(plan, &plan[call])).collect();
        if !doubtful.is_empty() {
            self.note(Caveat::Result(ResultCaveat::AfterSchemaRejections(doubtful)));
        }
        if !inspector.checks_files() && inspector.serves_work_on_files(plan) {
            let project = history.run.places.recorded_cwd.clone();
            self.note(Caveat::Result(ResultCaveat::FilesNotChecked { project }));
        }
        if let Some(folder) = inspector.folder_that_may_hide_a_removal(plan) {
            self.note(Caveat::Result(ResultCaveat::RemovalMayBeHidden { folder }));
        }
    }
}

impl fmt::Display for ResultCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ServedThoughStale { first: StaleResult { call, reason }, more } => {
                write!(f, "{} will be served, although {reason}", words::call(call.index, &call.label))?;
                if *more > 0 {
                    write!(f, "; so will {}", words::count(*more, "other stale result"))?;
                }
                f.write_str(". To run what is stale again, give the same run and options to `wfx salvage`")
            }
            Self::AfterSchemaRejections(calls) => write!(
                f,
                "{} may hold a placeholder: the result came after repeated schema rejections, and is far shorter than \
                 its siblings'. To run it again, salvage with --rerun LABEL",
                named(calls)
            ),
            Self::FilesNotChecked { project: Some(project) } => {
                write!(f, "files were not checked: the run's project, {project}, is not on this machine")
            }
            Self::FilesNotChecked { project: None } => {
                f.write_str("files were not checked: no file of the run says where its project is")
            }
            Self::RemovalMayBeHidden { folder } => write!(
                f,
                "without git, wfx cannot tell whether a file was removed from {folder}/ before another was saved there"
            ),
        }
    }
}
