//! What a salvaged run's live calls repeat of the runs that it came from.

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use wf_core::files::Store;
use wf_core::{Call, CallIndex, History, Trace};

use crate::{Counterparts, Repeat};

/// A finished call of a source run, whose result the salvage did not carry over.
#[derive(Clone, Debug)]
pub struct SourceCall {
    /// The call as it was then.
    pub call: Call,
    /// The files of its agent's transcript.
    pub transcript: Vec<PathBuf>,
    /// How the live call compares with it.
    pub repeat: Repeat,
}

/// For the calls in `wanted`, from the newest source that finished each. A source that is gone gives none.
pub(crate) fn find(history: &History<'_>, trace: &Trace, wanted: &[CallIndex]) -> FxHashMap<CallIndex, SourceCall> {
    let (run, mut found) = (history.run, FxHashMap::default());
    let Some(salvage) = &run.salvage else { return found };
    if wanted.is_empty() {
        return found;
    }
    for source in run.sources(&Store::new(&run.places.config_dir, &run.places.cwd)).unwrap_or_default() {
        let launches = source.launches.partition_point(|launch| launch.started_at <= Some(salvage.created_at));
        let earlier = History::new(&source, history.settings.clone());
        let counterparts = Counterparts::in_own_run(&earlier, launches, trace);
        for index in wanted {
            if let Some(counterpart) = counterparts.of(*index)
                && counterpart.finished
            {
                let agent = counterpart.call.agent.as_ref();
                found.entry(*index).or_insert_with(|| SourceCall {
                    call: counterpart.call.clone(),
                    transcript: agent.map(|agent| source.location.transcript_parts(agent)).unwrap_or_default(),
                    repeat: counterpart.repeat(),
                });
            }
        }
    }
    found
}
