//! What the mock's agents spend. It follows from the prompt, so a case can be recorded again.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answers::number_from;
use crate::Usage;
use crate::case::Rule;

/// A kind of real agent. Its tokens are log-normal, with the median and about the range seen in public transcripts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// Works through a task on a large model: 0.54M to 5.9M tokens, with a median of 1.8M.
    Working,
    /// A small task: 39k to 382k tokens.
    Small,
    /// A one-line probe: 16k to 2.0M tokens, with a median of 115k.
    Probe,
}

impl Workload {
    /// All that one agent spends, the same for the same seed.
    pub fn draw(self, seed: &str) -> Usage {
        let (median, spread) = match self {
            Self::Working => (1_800_000.0, 0.7),
            Self::Small => (120_000.0, 0.65),
            Self::Probe => (115_000.0, 1.1),
        };
        let uniform = |name: &str| (number_from(&format!("{name}:{seed}")) as f64 + 0.5) / 2f64.powi(32);
        let normal = (-2.0 * uniform("radius").ln()).sqrt() * (TAU * uniform("angle")).cos();
        let total = (median * (spread * normal).exp()).max(16_000.0);
        // Each request reads the whole context again, so what is new grows more slowly than the total.
        let written = (total.sqrt() * (60.0 + 50.0 * uniform("written"))).min(total * 0.85);
        let output = written * (0.05 + 0.1 * uniform("output"));
        let input = 10.0 + total / 20_000.0;
        Usage {
            input_tokens: input as u64,
            cache_creation_input_tokens: written as u64,
            cache_read_input_tokens: (total - written - output - input) as u64,
            output_tokens: output as u64,
        }
    }
}

/// What one request costs, of an agent that is expected to make `requests` of them.
pub fn of_request(prompt: &str, seed: &str, rule: &Rule, requests: u64) -> serde_json::Result<Usage> {
    let n = number_from(prompt);
    let mut usage = json!(match rule.workload.map(|workload| workload.draw(seed)) {
        Some(whole) => Usage {
            input_tokens: whole.input_tokens / requests,
            cache_creation_input_tokens: whole.cache_creation_input_tokens / requests,
            cache_read_input_tokens: whole.cache_read_input_tokens / requests,
            output_tokens: whole.output_tokens / requests,
        },
        None => Usage {
            input_tokens: 5 + n % 50,
            cache_creation_input_tokens: 4000 + n % 3000 + prompt.chars().count() as u64 / 4,
            cache_read_input_tokens: 20000 + n % 9000,
            output_tokens: 200 + n % 1500,
        },
    });
    for (kind, count) in &rule.usage {
        usage[kind] = count.clone();
    }
    serde_json::from_value(usage)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Corpus;

    #[test]
    fn the_bill_of_a_recorded_launch_follows_from_its_prompts() {
        let scratch = tempfile::tempdir().unwrap();
        let seen = Corpus::unpacked_in(scratch.path()).step("args-unicode", "2.1.358", 1).unwrap().observed;
        let usage = |prompt: &String| of_request(prompt, prompt, &Rule::default(), 1).unwrap();
        assert_eq!(seen.live_prompts.iter().map(usage).sum::<Usage>(), seen.billed);
    }

    #[test]
    fn working_agents_have_the_median_and_the_range_of_real_ones() {
        let mut totals: Vec<_> = (0..1700).map(|seed| Workload::Working.draw(&seed.to_string()).total()).collect();
        totals.sort_unstable();
        // The least and the most of 16 agents lie near these ranks.
        assert!((500_000..700_000).contains(&totals[100]), "{}", totals[100]);
        assert!((1_650_000..1_950_000).contains(&totals[850]), "{}", totals[850]);
        assert!((4_700_000..6_300_000).contains(&totals[1600]), "{}", totals[1600]);
    }
}
