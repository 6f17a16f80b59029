//! A run that `wfx salvage` made. The salvage is its first launch: one that was served results and started no agent.

use super::{Attempt, Launch, Run, Transcripts, attempt, launches};
use crate::files::Store;
use crate::files::journal::Row;
use crate::files::record::Status;
use crate::files::salvage::SalvageFile;
use crate::{Result, Script};

pub(super) fn assemble(
    salvage: &SalvageFile,
    accounts: launches::Accounts,
    rows: &[Row],
    transcripts: &Transcripts,
) -> Vec<Launch> {
    let seeded = salvage.rows.min(rows.len());
    let first = Launch {
        may_be_several: false,
        started_at: Some(salvage.created_at),
        client: Some(salvage.client),
        script: Some(Script::new(&*salvage.script).at(&salvage.script_path)),
        script_path: Some(salvage.script_path.clone()),
        args: salvage.args.clone(),
        args_are_known: true,
        status: Status::Salvaged,
        rows: seeded..seeded,
        ..launches::unknown()
    };
    let mut resumes = launches::assemble_after(seeded, accounts, rows, transcripts);
    resumes.retain(|launch| !(launch.may_be_several && launch.rows.is_empty()));
    [first].into_iter().chain(resumes).collect()
}

impl Run {
    /// The rows that `wfx salvage` wrote, which belong to no launch.
    pub fn salvaged_rows(&self) -> &[Row] {
        self.rows_before(&self.launches[0])
    }

    /// Those rows, paired.
    pub fn salvaged_attempts(&self) -> Vec<Attempt<'_>> {
        attempt::in_rows(self.salvaged_rows())
    }

    /// The run that this one was salvaged from, then that one's source, as far as they still exist.
    pub fn sources(&self, store: &Store) -> Result<Vec<Self>> {
        self.transcripts.inherited.iter().map(|source| Self::open(source.clone(), store)).collect()
    }
}
