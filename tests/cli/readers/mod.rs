//! Every reader, on files that are cut, padded, garbled or written another way.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn these tests into a long fuzz.

mod harm;
mod run_files;
mod user_files;

use proptest::test_runner::Config;
use tempfile::{NamedTempFile, TempPath};

/// For a property that runs scripts or starts a process.
fn slow() -> Config {
    Config { cases: Config::default().cases / 8, max_shrink_iters: 64, ..Config::default() }
}

fn saved(bytes: impl AsRef<[u8]>) -> TempPath {
    let path = NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, bytes).unwrap();
    path
}

fn lines_in(bytes: &[u8]) -> usize {
    bytes.split(|byte| *byte == b'\n').count()
}
