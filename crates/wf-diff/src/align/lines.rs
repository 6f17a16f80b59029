//! Which line of one script is which line of its edited copy.

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};
use wf_core::trace::Site;
use wf_core::{Script, Trace};

/// Equal for the same place in both versions of a script. The numbers are the old trace's script and a line of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spot {
    /// A line that both have.
    Kept(usize, usize),
    /// Somewhere in the stretch of edited lines that starts there.
    Edited(usize, usize),
}

impl Spot {
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Kept(..))
    }

    /// Whether `other` stands on this line or further down the same script.
    pub fn is_at_or_above(self, other: Self) -> bool {
        let (Self::Kept(script, line) | Self::Edited(script, line)) = self;
        let (Self::Kept(other_script, other_line) | Self::Edited(other_script, other_line)) = other;
        script == other_script && line <= other_line
    }
}

/// By script, then by line.
pub(crate) struct Spots(Vec<Vec<Spot>>);

impl Spots {
    pub fn of_both(old: &Trace, new: &Trace) -> (Self, Self) {
        let (mut olds, mut news) = (vec![Vec::new(); old.scripts.len()], vec![Vec::new(); new.scripts.len()]);
        for (from, to) in script_pairs(old, new) {
            let [was, now] =
                [&old.scripts[from], &new.scripts[to]].map(|it| it.text().lines().map(str::trim).collect::<Vec<_>>());
            (olds[from], news[to]) = (Vec::new(), Vec::new());
            for edit in line_edits(&was, &now) {
                let stretch = olds[from].len();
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

/// Names the one algorithm, since `similar::capture_diff_slices` compiles all six.
pub(crate) fn line_edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut edits = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut edits, old, 0..old.len(), new, 0..new.len());
    edits.into_inner().into_inner().into_ops()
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
