//! Writing the new run, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use wf_core::files::journal::Journal;
use wf_core::files::salvage::{self, SalvageFile, Source};
use wf_core::files::{JOURNAL, RunLocation};
use wf_core::{History, RunId};

use super::{Error, Salvage};

/// The script's name in the new folder, where it has no file of its own.
const SCRIPT_COPY: &str = "workflow.js";

/// A run that is ready to be resumed.
#[derive(Clone, Debug)]
pub struct Written {
    /// Its files.
    pub location: RunLocation,
    /// Absolute.
    pub script_path: String,
}

impl Salvage {
    /// Makes a new run in a session. `script_file` is a file that holds the script, if there is one.
    pub fn write(
        &self,
        history: &History<'_>,
        session_dir: &Path,
        script_file: Option<&Path>,
    ) -> Result<Written, Error> {
        let id = format!("wf_{:08x}-{:03x}", fastrand::u32(..), fastrand::u16(..0x1000));
        let location = RunLocation::in_session(session_dir, RunId::from(&*id));
        let trouble = |source| Error::Write { path: location.folder.clone(), source };
        let copy = location.folder.join(SCRIPT_COPY);
        let script_path =
            std::path::absolute(script_file.unwrap_or(&copy)).map_err(trouble)?.to_string_lossy().into_owned();
        let file = SalvageFile {
            format_version: salvage::FORMAT_VERSION,
            created_at: self.made_at,
            source: Source::of(&history.run.location),
            client: self.inputs.client,
            cwd: history.run.places.working_dir().to_string_lossy().into_owned(),
            script_path: script_path.clone(),
            rows: self.journal.lines().count(),
            discarded: self.discarded.clone(),
            kept: self.kept().cloned().collect(),
            files_checked: self.files_checked,
            args: self.inputs.args.clone(),
            script: self.inputs.script.text().to_owned(),
        };
        let description = serde_json::to_string_pretty(&file).expect("the file serializes") + "\n";
        let files = [(JOURNAL, &self.journal), (salvage::FILE_NAME, &description), (SCRIPT_COPY, &file.script)];

        let runs = location.folder.parent().expect("a run's folder is in a session's");
        let staged = fs::create_dir_all(runs)
            .and_then(|()| tempfile::TempDir::with_prefix_in(".wfx-", runs))
            .map_err(trouble)?;
        for (name, text) in files.into_iter().filter(|(name, _)| *name != SCRIPT_COPY || script_file.is_none()) {
            write_through(&staged.path().join(name), text).map_err(trouble)?;
        }
        self.ensure_served(history, &Journal::read(&staged.path().join(JOURNAL))?)?;
        fs::rename(staged.path(), &location.folder).map_err(trouble)?;
        let _ = staged.keep();
        Ok(Written { location, script_path })
    }
}

fn write_through(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
