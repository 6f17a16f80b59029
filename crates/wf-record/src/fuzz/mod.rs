//! Differential testing: random histories are run on the real client, and wfx is held to what it did.

mod history;
mod render;
mod script;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::history::{History, history};
use crate::error::At;
use crate::{Case, Checker, Outcome, Recorder, Release, Result, Section};

/// Turns seeds into cases. The same seed and settings give the same case.
#[derive(Debug, Clone)]
pub struct Fuzzer {
    /// A case begins on one of these, and may be upgraded to a newer one.
    pub releases: Vec<Release>,
    /// Whether some resumes follow a `wfx salvage`.
    pub salvages: bool,
}

impl Fuzzer {
    /// The release that the seed's case begins on.
    pub fn release(&self, seed: u64) -> Release {
        self.releases[seed as usize % self.releases.len()]
    }

    pub fn case(&self, seed: u64) -> Case {
        self.case_of(&tree(seed).current(), seed)
    }

    /// The smallest case in which wfx still disagrees, of at most `tries` that are recorded to find it.
    /// `None` if the seed's own case shows no disagreement this time.
    pub fn shrink(
        &self,
        seed: u64,
        sections: &[Section],
        tries: usize,
        recorder: &Recorder,
        checker: &Checker,
    ) -> Result<Option<Case>> {
        let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
        shrunk(
            tree(seed),
            tries,
            |history| self.case_of(history, seed),
            |case| {
                let steps = recorder.record("shrinking", case, self.release(seed), scratch.path())?;
                Ok(checker.check_with_repeats(&steps, sections, recorder)?.outcomes.iter().any(Outcome::disagrees))
            },
        )
    }

    fn case_of(&self, history: &History, seed: u64) -> Case {
        let release = self.release(seed);
        let newer: Vec<_> = self.releases.iter().copied().filter(|other| *other > release).collect();
        Case { about: format!("Generated from seed {seed}."), ..history.case(release, &newer, self.salvages) }
    }
}

fn tree(seed: u64) -> impl ValueTree<Value = History> {
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() });
    history().new_tree(&mut runner).expect("most scripts pass the size filter")
}

fn shrunk(
    mut tree: impl ValueTree<Value = History>,
    tries: usize,
    case_of: impl Fn(&History) -> Case,
    mut disagrees: impl FnMut(&Case) -> Result<bool>,
) -> Result<Option<Case>> {
    // Many simpler trees read the same, and each recording takes seconds.
    let mut tried: Vec<(Case, bool)> = Vec::new();
    let mut smallest = None;
    while tried.len() < tries {
        let case = case_of(&tree.current());
        let known = tried.iter().find(|(other, _)| *other == case).map(|(_, fails)| *fails);
        let fails = known.map_or_else(|| disagrees(&case), Ok)?;
        if known.is_none() {
            tried.push((case.clone(), fails));
        }
        let goes_on = if fails {
            smallest = Some(case);
            tree.simplify()
        } else {
            smallest.is_some() && tree.complicate()
        };
        if !goes_on {
            break;
        }
    }
    Ok(smallest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fuzzer() -> Fuzzer {
        Fuzzer { releases: vec![Release(2, 1, 296), Release(2, 1, 358)], salvages: true }
    }

    #[test]
    fn a_generated_case_is_repeatable_and_survives_its_file() {
        for seed in 0..50 {
            let text = toml::to_string(&fuzzer().case(seed)).unwrap();
            assert_eq!(text.parse::<Case>().unwrap(), fuzzer().case(seed));
        }
    }

    #[test]
    fn shrinking_keeps_the_fault_and_drops_the_rest() {
        let crashes = |case: &Case| case.launches.iter().any(|launch| launch.crash);
        let seed = (0..).find(|&seed| crashes(&fuzzer().case(seed)) && fuzzer().case(seed).launches.len() > 3).unwrap();
        let case = shrunk(tree(seed), 500, |history| fuzzer().case_of(history, seed), |case| Ok(crashes(case)));
        let case = case.unwrap().unwrap();
        assert!(crashes(&case));
        assert_eq!(case.launches.len(), 2);
    }
}
