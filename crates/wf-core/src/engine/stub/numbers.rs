//! Made-up numbers. Each is a whole multiple of a step, so that one range of whole numbers describes all limits.

use serde_json::Value;

use super::{Lean, Maker};

/// With no upper limit, there are this many more numbers to choose among than the lowest.
const USUAL_SPAN: f64 = 9.0;
const WIDEST_SPAN: f64 = 100.0;
/// Up to here a float holds every whole number.
const LARGEST_EXACT: f64 = 9e15;

/// The lowest and the highest multiple of a step that a schema allows, where it has such a limit.
struct Multiples {
    lowest: Option<f64>,
    highest: Option<f64>,
}

impl Multiples {
    fn of(step: f64, schema: &Value) -> Self {
        let in_steps = |keyword: &str| schema[keyword].as_f64().map(|limit| limit / step);
        let lows = [in_steps("exclusiveMinimum").map(|low| low.floor() + 1.0), in_steps("minimum").map(f64::ceil)];
        let highs = [in_steps("exclusiveMaximum").map(|high| high.ceil() - 1.0), in_steps("maximum").map(f64::floor)];
        Self {
            lowest: lows.into_iter().flatten().reduce(f64::max),
            highest: highs.into_iter().flatten().reduce(f64::min),
        }
    }

    fn are_apart_by(&self, spread: f64) -> bool {
        self.lowest.zip(self.highest).is_some_and(|(lowest, highest)| highest - lowest >= spread)
    }
}

fn first_whole_multiple(step: f64) -> Option<f64> {
    (1..=1000).map(|times| step * f64::from(times)).find(|multiple| multiple.fract() == 0.0)
}

/// The largest of 1, ½, ¼… that leaves enough numbers between the limits.
fn step_between_limits(schema: &Value, spread: f64) -> Option<f64> {
    (0..40).map(|halvings| 0.5f64.powi(halvings)).find(|step| Multiples::of(*step, schema).are_apart_by(spread))
}

impl Maker<'_> {
    pub(super) fn number(&mut self, schema: &Value, is_integer: bool) -> Value {
        let spread = self.spread as f64;
        let multiple_of = schema["multipleOf"].as_f64().filter(|step| *step > 0.0);
        let step = match multiple_of {
            Some(step) if is_integer => first_whole_multiple(step).unwrap_or(1.0),
            Some(step) => step,
            None if is_integer => 1.0,
            None => step_between_limits(schema, spread).unwrap_or(1.0),
        };
        let Multiples { lowest, highest } = Multiples::of(step, schema);
        let lowest = match (lowest, highest) {
            (Some(lowest), _) => lowest,
            (None, Some(highest)) => (highest - spread).min(1.0),
            (None, None) => 1.0,
        };
        let span = highest.map_or(USUAL_SPAN + spread, |highest| highest - lowest).min(WIDEST_SPAN + spread) as u64;
        let above_lowest = match self.lean {
            Lean::Random => self.rng.u64(0..=span),
            Lean::High => span,
            Lean::Low => 0,
        };
        let mut number = (lowest + above_lowest as f64) * step;
        if multiple_of.is_some() {
            // Twelve places undo the error in 3 × 0.1.
            number = format!("{number:.12}").parse().unwrap_or(number);
        }
        if let Some(only) = schema["minimum"].as_f64()
            && schema["maximum"].as_f64() == Some(only)
        {
            number = only;
        }
        if number.fract() == 0.0 && number.abs() < LARGEST_EXACT { (number as i64).into() } else { number.into() }
    }
}
