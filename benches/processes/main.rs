//! Whole processes, side by side with their peers: `cargo bench --bench processes`.
//!
//! It records its inputs on a real client, so it needs what `cargo record` needs, and Node and GNU time.
//! After `--`, name sections to run only those, and pass `--reuse` to keep the last run's recordings.
//! To time another build than this one, name its binary in `WFX`.

mod commands;
mod generated;
mod inputs;
mod peers;
mod real_size;
mod store;
mod timing;

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !has("--bench") {
        return;
    }
    let inputs = inputs::Inputs::new(has("--reuse"));
    type Section = fn(&inputs::Inputs);
    let sections: [(&str, Section); 4] = [
        ("peers", peers::compare),
        ("real-size", real_size::time),
        ("commands", commands::time),
        ("store", store::time),
    ];
    let runs_all = !sections.iter().any(|(name, _)| has(name));
    for (_, section) in sections.into_iter().filter(|(name, _)| runs_all || has(name)) {
        section(&inputs);
    }
}
