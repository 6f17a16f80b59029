//! What the plugin adds to a call, in a released client against the mock API.
//!
//! `cargo bench --bench plugin [-- PATH_OF_WFX]`. It needs what the recorder needs: see docs/recording.md.

use std::time::Duration;

use wf_record::{Case, Observed, Recorder, Status};

const RELEASE: &str = "2.1.358";
/// Each size with how many times it is measured. The median counts.
const SIZES: [(usize, usize); 2] = [(10, 9), (1000, 1)];

/// One call after another, so that no delay hides behind a sibling. The first prompt differs in the resume.
fn case(calls: usize, has_plugin: bool) -> Case {
    let plugin = if has_plugin { "plugin = 'plugin'" } else { "" };
    let text = format!(
        "{plugin}
files = {{ '.claude/wfx.toml' = \"max_usd = 10000\\nmax_repaid_usd = 10000\" }}
script = '''
export const meta = {{ name: 'bench', description: 'A chain of calls with 12 KB prompts' }}
for (let n = 0; n < {calls}; n++) await agent(`${{n || args}} ${{'Look closely. '.repeat(860)}}`, {{ label: `look:${{n}}` }})
'''
[[step]]
args = '\"first\"'
[[step]]
args = '\"second\"'"
    );
    text.parse().expect("it is a case")
}

/// Milliseconds a call, for the whole client process: in the first launch, and in the resume.
fn measure(recorder: &Recorder, calls: usize, has_plugin: bool) -> [f64; 2] {
    let out = tempfile::tempdir().expect("a scratch folder");
    let steps = recorder.record("bench", &case(calls, has_plugin), RELEASE.parse().expect("a release"), out.path());
    let launches: Vec<Observed> = steps.expect("the client runs").into_iter().map(|step| step.observed).collect();
    assert!(launches.iter().all(|launch| launch.status == Status::Completed));
    assert_eq!(launches[1].live_prompts.len(), if has_plugin { 1 } else { calls });
    [0, 1].map(|launch| launches[launch].client_ms as f64 / calls as f64)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let named = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let wfx = std::path::absolute(named.as_deref().unwrap_or(env!("CARGO_BIN_EXE_wfx"))).ok();
    let recorder = Recorder { wfx, time_limit: Duration::from_secs(900), ..Recorder::default() };
    println!("| Calls | Call | Without the plugin | With it | Added |\n|---|---|---|---|---|");
    for (calls, rounds) in SIZES {
        let pair = |_| [false, true].map(|has_plugin| measure(&recorder, calls, has_plugin));
        let pairs: Vec<_> = (0..rounds).map(pair).collect();
        for (launch, name) in ["Paid for", "Served"].into_iter().enumerate() {
            let [without, with] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side][launch]).collect()));
            println!("| {calls} | {name} | {without:.1} ms | {with:.1} ms | {:.1} ms |", with - without);
        }
    }
}
