//! Positions as style rules. The page's policy allows one style sheet, by its hash, and no `style` attribute.

use std::fmt::Write;

use serde::Serialize;

/// The name of a class that sets some custom properties.
#[derive(Clone, Serialize)]
pub struct Class(String);

#[derive(Default)]
pub struct Geometry {
    rules: String,
    classes: usize,
}

impl Geometry {
    pub fn class(&mut self, numbers: &[(&'static str, f64)]) -> Class {
        self.classes += 1;
        let name = format!("g{}", self.classes);
        let set = |(property, number): &(&str, f64)| format!("--{property}:{};", (number * 1e3).round() / 1e3);
        writeln!(self.rules, ".{name}{{{}}}", numbers.iter().map(set).collect::<String>())
            .expect("a string takes any text");
        Class(name)
    }

    pub fn rules(&self) -> &str {
        &self.rules
    }
}

pub fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}
