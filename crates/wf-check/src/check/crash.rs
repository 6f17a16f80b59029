//! Errors that the language threw, and where. One that a script made itself is how it chose to stop.

use wf_core::Trace;
use wf_core::trace::{Ending, LaneId, Site};

use super::Place;
use super::source::pattern_with;

#[derive(PartialEq)]
pub struct Crash<'t> {
    /// Its first line.
    pub error: &'t str,
    pub place: Option<Place>,
    /// The slot that it made `null`. Without one it ended the launch.
    pub slot: Option<LaneId>,
}

impl<'t> Crash<'t> {
    /// The one that ended the launch.
    pub fn of(trace: &'t Trace) -> Option<Self> {
        let Ending::Threw { error, site } = &trace.ending else { return None };
        Self::new(trace, error, *site, None)
    }

    pub fn in_slots(trace: &'t Trace) -> impl Iterator<Item = Self> {
        let in_slots = trace.swallowed.iter().filter(|it| it.lane != LaneId::default());
        in_slots.filter_map(|it| Self::new(trace, &it.error, it.site, Some(it.lane)))
    }

    fn new(trace: &Trace, error: &'t str, site: Option<Site>, slot: Option<LaneId>) -> Option<Self> {
        let (place, error) = (site.map(|site| place_of(trace, error, site)), error.lines().next()?);
        let name = ["TypeError", "SyntaxError", "RangeError", "ReferenceError"]
            .into_iter()
            .find(|name| error.starts_with(name));
        let is_crash = match &place {
            Some(place) => name.is_some_and(|name| !place.source_line().contains(&format!("{name}("))),
            // What a child throws arrives with no line, and on some releases with no name.
            None => name.is_some() || error.contains("is not an object") || error.contains("Cannot destructure"),
        };
        is_crash.then_some(Self { error, place, slot })
    }
}

/// Where a launch threw, if that is known.
pub fn place_of_throw(trace: &Trace) -> Option<Place> {
    let Ending::Threw { error, site: Some(site) } = &trace.ending else { return None };
    Some(place_of(trace, error, *site))
}

pub fn place_of(trace: &Trace, error: &str, site: Site) -> Place {
    let line = Place::of_line(&trace.scripts[site.script], site.line);
    let quoted = |opening: &str, closing: &str| Some(error.split_once(opening)?.1.rsplit_once(closing)?.0);
    let evaluated =
        quoted("(evaluating '", "')").and_then(|code| Some((line.span.start + line.text().find(code)?, code.len())));
    // For a pattern the engine names the line of some earlier expression.
    let pattern = || pattern_with(&line.script, quoted("Cannot destructure property '", "' from")?, line.span.start);
    let span = evaluated.map(|(start, len)| start..start + len).or_else(pattern);
    span.map_or(line.clone(), |span| Place::new(&line.script, span))
}
