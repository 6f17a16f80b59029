//! The packed recordings: `corpus/recordings/<case>/<release>.tar.zst`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};
use crate::{Release, Step, digest, files};

const ARCHIVE_SUFFIX: &str = ".tar.zst";

/// The repository's `corpus/` folder.
pub fn corpus_folder() -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    repository.expect("this crate is in crates/").join("corpus")
}

fn archives() -> PathBuf {
    corpus_folder().join("recordings")
}

/// The repository's recordings, each unpacked when it is first asked for.
///
/// An archive is unpacked under its own hash and moved into place whole, so many processes can share one scratch
/// folder, and a changed archive is never mistaken for the old one.
#[derive(Debug, Clone)]
pub struct Corpus {
    unpacked: PathBuf,
}

impl Corpus {
    /// Unpacks under `scratch`. In an integration test, pass `env!("CARGO_TARGET_TMPDIR")`.
    pub fn unpacked_in(scratch: impl AsRef<Path>) -> Self {
        Self { unpacked: scratch.as_ref().join("corpus") }
    }

    /// The state after launch `number`, which counts from 1.
    pub fn step(&self, case: &str, release: &str, number: usize) -> Result<Step> {
        Step::read(&self.unpack(case, release.parse()?)?, number)
    }

    /// Every step of every case, on every release.
    pub fn steps(&self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for case in files::children(&archives())? {
            steps.extend(self.steps_of(&files::name(&case))?);
        }
        Ok(steps)
    }

    /// Every step of one case, on every release.
    pub fn steps_of(&self, case: &str) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for archive in files::children(&archives().join(case))? {
            if let Some(release) = files::name(&archive).strip_suffix(ARCHIVE_SUFFIX) {
                steps.extend(Step::read_all(&self.unpack(case, release.parse()?)?)?);
            }
        }
        Ok(steps)
    }

    /// The case files that have, or should have, recordings.
    pub fn case_files() -> Result<Vec<PathBuf>> {
        Ok(files::children(&corpus_folder().join("cases"))?.into_iter().filter(|path| path.is_file()).collect())
    }

    /// Adds the recording in a `<case>/<release>` folder to the repository, in place of any that it had.
    pub fn add(recording: &Path) -> Result<()> {
        let first = Step::read(recording, 1)?;
        let mut tar = tar::Builder::new(Vec::new());
        tar.mode(tar::HeaderMode::Deterministic);
        for file in files::under(recording).into_iter().filter(|file| file != Path::new("case.toml")) {
            tar.append_path_with_name(recording.join(&file), &file).at(&file)?;
        }
        let packed = tar.into_inner().and_then(|tar| zstd::encode_all(&*tar, 15)).at(recording)?;
        files::write(&Self::archive(&first.case, first.release), packed)
    }

    fn archive(case: &str, release: Release) -> PathBuf {
        archives().join(case).join(format!("{release}{ARCHIVE_SUFFIX}"))
    }

    fn unpack(&self, case: &str, release: Release) -> Result<PathBuf> {
        let archive = Self::archive(case, release);
        let packed = files::read(&archive)?;
        let parent = self.unpacked.join(&digest(&packed)[..12]).join(case);
        let recording = parent.join(release.to_string());
        if !recording.exists() {
            fs::create_dir_all(&parent).at(&parent)?;
            let staging = tempfile::tempdir_in(&parent).at(&parent)?;
            tar::Archive::new(zstd::Decoder::new(&*packed).at(&archive)?).unpack(staging.path()).at(&archive)?;
            let moved = fs::rename(staging.path(), &recording);
            // Losing the race to another process is as good as winning it.
            if !recording.exists() {
                moved.at(&recording)?;
            }
        }
        Ok(recording)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_file_reads_and_has_a_recording() {
        for file in Corpus::case_files().unwrap() {
            let case = crate::Case::read(&file).unwrap();
            case.files_at(case.launches.len()).unwrap();
            assert!(archives().join(file.file_stem().unwrap()).is_dir(), "{} is not recorded", file.display());
        }
    }

    #[test]
    fn readers_that_race_get_the_same_whole_recording() {
        let scratch = tempfile::tempdir().unwrap();
        let corpus = Corpus::unpacked_in(scratch.path());
        let read = || corpus.step("key-canonical-form", "2.1.358", 2).unwrap();
        let steps = std::thread::scope(|threads| [(); 4].map(|()| threads.spawn(read)).map(|t| t.join().unwrap()));
        for step in &steps {
            assert_eq!(step.folder, steps[0].folder);
            assert!(step.run_folder().join("journal.jsonl").is_file());
            assert_eq!(step.previous().unwrap().observed.live_prompts.len(), 7);
        }
    }
}
