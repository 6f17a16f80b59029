//! Which line of one script is which line of its edited copy.

use similar::{Algorithm, DiffOp};
use wf_core::trace::Site;
use wf_core::{Script, Trace};

/// Equal for the same place in both versions of a script. The first number is the old trace's script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    /// A line that both have.
    Kept(usize, usize),
    /// Somewhere in one stretch of edited lines.
    Edited(usize, usize),
}

/// By script, then by line.
pub(super) struct Spots(Vec<Vec<Spot>>);

impl Spots {
    pub fn of_both(old: &Trace, new: &Trace) -> (Self, Self) {
        let (mut olds, mut news) = (vec![Vec::new(); old.scripts.len()], vec![Vec::new(); new.scripts.len()]);
        for (from, to) in script_pairs(old, new) {
            let [was, now] =
                [&old.scripts[from], &new.scripts[to]].map(|it| it.text().lines().map(str::trim).collect::<Vec<_>>());
            (olds[from], news[to]) = (Vec::new(), Vec::new());
            for (stretch, edit) in line_edits(&was, &now).into_iter().enumerate() {
                if let DiffOp::Equal { .. } = edit {
                    let kept = edit.old_range().map(|line| Spot::Kept(from, line));
                    olds[from].extend(kept.clone());
                    news[to].extend(kept);
                } else {
                    olds[from].extend(edit.old_range().map(|_| Spot::Edited(from, stretch)));
                    news[to].extend(edit.new_range().map(|_| Spot::Edited(from, stretch)));
                }
            }
        }
        (Self(olds), Self(news))
    }

    pub fn at(&self, site: Site) -> Option<Spot> {
        self.0.get(site.script)?.get((site.line as usize).checked_sub(1)?).copied()
    }
}

pub(crate) fn line_edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, old, new)
}

/// Offsets into the old and the new trace's scripts: the launched ones, and children of the same name.
pub(crate) fn script_pairs<'t>(old: &'t Trace, new: &'t Trace) -> impl Iterator<Item = (usize, usize)> + 't {
    let name = |script: &'t Script| script.meta().map(|meta| &meta.name);
    let old_of = move |to: usize| match to {
        0 => old.scripts.first().map(|_| 0),
        _ => (1..old.scripts.len()).find(|from| name(&old.scripts[*from]) == name(&new.scripts[to])),
    };
    (0..new.scripts.len()).filter_map(move |to| Some((old_of(to)?, to)))
}
