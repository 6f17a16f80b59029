//! Where a launch's calls stand on its time axis, and in its overview.

use serde::Serialize;
use wf_answers::{ReportedCall, ReportedLaunch};
use wf_core::Millis;

use super::geometry::{Class, Geometry, percent};

const MOST_TICKS: u64 = 6;

#[derive(Serialize)]
pub struct Axis {
    class: Class,
    ticks: Vec<(Class, String)>,
}

pub struct Bars {
    duration: Millis,
    /// By call, the first track of the overview that is free when it starts.
    tracks: Vec<usize>,
    track_count: usize,
}

impl Bars {
    pub fn of(launch: &ReportedLaunch) -> Self {
        let mut timed: Vec<_> = launch.calls.iter().filter_map(|call| Some((call.place.index, call.times?))).collect();
        timed.sort_by_key(|(_, times)| (times.started, times.ended));
        let (mut tracks, mut busy_until) = (vec![0; launch.calls.len()], Vec::new());
        for (call, times) in timed {
            let track = busy_until.iter().position(|until| *until <= times.started).unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(track + 1), Millis(0));
            (tracks[call.offset()], busy_until[track]) = (track, times.ended);
        }
        Self { duration: launch.duration, tracks, track_count: busy_until.len() }
    }

    pub fn bar(&self, geometry: &mut Geometry, call: &ReportedCall) -> Option<Class> {
        let (times, track) = (call.times?, self.tracks[call.place.index.offset()]);
        let moments = [times.started - times.waited, times.started, times.ended];
        let [made, from, to] = moments.map(|at| percent(at.0 as f64, self.duration.0 as f64));
        Some(geometry.class(&[("made", made), ("from", from), ("to", to), ("track", track as f64)]))
    }

    /// `None` if no call has times.
    pub fn axis(&self, geometry: &mut Geometry) -> Option<Axis> {
        if self.track_count == 0 {
            return None;
        }
        let Millis(duration) = self.duration;
        let units: [(u64, &str, &[u64]); 4] = [
            (1, "ms", &[1, 2, 5, 10, 20, 50, 100, 200, 500]),
            (1_000, "s", &[1, 2, 5, 10, 20, 30]),
            (60_000, "min", &[1, 2, 5, 10, 20, 30]),
            (3_600_000, "h", &[1, 2, 4, 12, 24]),
        ];
        let mut steps = units.iter().flat_map(|&(unit, name, steps)| steps.iter().map(move |step| (unit, name, *step)));
        let days = (86_400_000, "d", duration / 86_400_000 / MOST_TICKS + 1);
        let (unit, name, step) = steps.find(|(unit, _, step)| duration / (unit * step) < MOST_TICKS).unwrap_or(days);
        let at = |count: u64| percent((count * step * unit) as f64, duration as f64);
        let label = |count: u64| if count == 0 { "0".into() } else { format!("{} {name}", count * step) };
        // A label at the very end would not fit.
        let ticks = (0..MOST_TICKS).filter(|count| at(*count) < 92.0);
        let ticks = ticks.map(|count| (geometry.class(&[("from", at(count))]), label(count))).collect();
        Some(Axis { class: geometry.class(&[("step", at(1)), ("tracks", self.track_count as f64)]), ticks })
    }
}
