//! Holds the estimate's range to agents whose usage is as heavy-tailed as that of real ones.
//!
//! `cargo test --test cli coverage -- --nocapture` prints the figures in docs/cost.md.

use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
use wf_core::usage::Speed;
use wf_core::{Rules, Script, Tokens, Trace, Usage};
use wf_cost::{Cost, Estimate, Evidence, Prices, Range, Sample};
use wf_record::Workload;

const LAUNCHES_OF_EACH_WIDTH: usize = 50;
const WIDTHS: [usize; 4] = [1, 3, 10, 30];

#[derive(Clone, Copy, Debug)]
enum Known {
    Nothing,
    Siblings(usize),
    OwnAttempts,
}

/// A fan-out of one kind of agent, on the model and with the sort of prompt that the kind was measured with.
struct FanOut {
    workload: Workload,
    model: &'static str,
    plan: Trace,
}

impl FanOut {
    fn new(workload: Workload, calls: usize) -> Self {
        let (model, prompt) = match workload {
            Workload::Working => ("claude-opus-5-6", r"Work on this:\npart"),
            Workload::Small => ("claude-haiku-4-5", r"Look at this:\npart"),
            Workload::Probe => ("claude-opus-5-6", "Probe"),
        };
        let script = Script::new(format!(
            "export const meta = {{ name: 'wide', description: 'Wide' }}
             await Promise.all(Array.from({{ length: {calls} }}, (_, i) => agent(`{prompt} ${{i}}`, {{ model: '{model}' }})))"
        ));
        let plan = Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(7), &mut VirtualTime);
        Self { workload, model, plan }
    }

    fn draw(&self, seed: &str) -> Usage {
        let drawn = self.workload.draw(seed);
        let (input, output) = (drawn.input_tokens, drawn.output_tokens);
        let tokens = [input, output, drawn.cache_creation_input_tokens, 0, drawn.cache_read_input_tokens];
        let mut usage = Usage::default();
        usage.add_request(&self.model.into(), Speed::Standard, Tokens::from_classes(tokens));
        usage
    }

    /// The estimate of one launch, and what it then costs.
    fn launch(&self, known: Known, seed: &str, prices: &Prices) -> (Range, Cost) {
        let (calls, mut evidence) = (&self.plan.calls, Evidence::default());
        let before = |offset: usize| self.draw(&format!("{seed} before {offset}"));
        match known {
            Known::Nothing => {}
            // The call's label has no number in its stem, so these are its siblings.
            Known::Siblings(count) => (0..count).for_each(|it| evidence.add(Sample::stored(&calls[0], &before(it)))),
            Known::OwnAttempts => {
                (0..).zip(calls).for_each(|(it, call)| evidence.add_own(call, Sample::stored(call, &before(it)), true));
            }
        }
        let range = Estimate::of(&self.plan, &evidence, prices).total();
        let spent = (0..calls.len()).map(|it| prices.cost(&self.draw(&format!("{seed} {it}")))).sum();
        (range, spent)
    }
}

/// In percent.
fn share_held<T: PartialOrd>(launches: &[(Range, Cost)], measure: fn(&Cost) -> T) -> f64 {
    let holds =
        |(range, spent): &&(Range, Cost)| (measure(&range.low)..=measure(&range.high)).contains(&measure(spent));
    100.0 * launches.iter().filter(holds).count() as f64 / launches.len() as f64
}

#[test]
fn the_range_holds_nine_launches_in_ten_whatever_the_evidence() {
    let (prices, mut all) = (Prices::builtin(), Vec::new());
    let workloads = [Workload::Working, Workload::Small, Workload::Probe];
    let fan_outs: Vec<_> = workloads.iter().flat_map(|it| WIDTHS.map(|calls| FanOut::new(*it, calls))).collect();
    for known in [Known::Nothing, Known::Siblings(1), Known::Siblings(3), Known::Siblings(20), Known::OwnAttempts] {
        let mut launches = Vec::new();
        for (offset, fan_out) in fan_outs.iter().enumerate() {
            let seeds = (0..LAUNCHES_OF_EACH_WIDTH).map(|launch| format!("{known:?} {offset} {launch}"));
            launches.extend(seeds.map(|seed| fan_out.launch(known, &seed, &prices)));
        }
        let (tokens, dollars) = (share_held(&launches, Cost::total_tokens), share_held(&launches, |cost| cost.usd));
        println!("{known:?}: {} launches, {tokens:.1}% in tokens, {dollars:.1}% in dollars", launches.len());
        assert!(tokens >= 87.0 && dollars >= 87.0);
        all.extend(launches);
    }
    // A range that always held would be too wide to be of use.
    assert!((90.0..=98.0).contains(&share_held(&all, Cost::total_tokens)));
}
