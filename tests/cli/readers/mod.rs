//! Every reader, on files that are cut, padded, garbled or written another way.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn these tests into a long fuzz.

mod harm;
mod run_files;
mod user_files;

use proptest::test_runner::{Config, RngSeed};
use tempfile::{NamedTempFile, TempPath};

fn quick() -> Config {
    let asked = Config::default();
    let rng_seed = if asked.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { asked.rng_seed };
    Config { rng_seed, failure_persistence: None, ..asked }
}

/// For a property that runs scripts or starts a process.
fn slow() -> Config {
    Config { cases: quick().cases / 8, max_shrink_iters: 64, ..quick() }
}

fn saved(bytes: impl AsRef<[u8]>) -> TempPath {
    let path = NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, bytes).unwrap();
    path
}

fn lines_in(bytes: &[u8]) -> usize {
    bytes.split(|byte| *byte == b'\n').count()
}
