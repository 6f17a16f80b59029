//! Sorting with a script's comparator.
//!
//! Comparators such as `(a, b) => a.n > b.n ? 1 : -1` leave the order of ties to the engine. JavaScriptCore only
//! ever asks whether a later item goes before an earlier one, and so does this.

/// Shorter lists are sorted by insertion alone.
const SHORT: usize = 8;
/// A run of up to [`SHORT`] items is grown to this length by insertion.
const RUN: usize = 64;

/// The sorted order of `len` items. Up to [`RUN`] shuffled items, the comparisons are the client's, one for one.
pub(in crate::sandbox) fn sorted_order<E>(
    len: usize,
    mut before: impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let mut order: Vec<usize> = (0..len).collect();
    if len < SHORT {
        insert(&mut order, 1, &mut before)?;
        return Ok(order);
    }
    let mut runs = Vec::new();
    let mut rest = &mut order[..];
    while !rest.is_empty() {
        let sorted = first_run(rest, &mut before)?;
        let (run, after) = rest.split_at_mut(sorted);
        runs.push(run.to_vec());
        rest = after;
    }
    while runs.len() > 1 {
        runs = runs
            .chunks(2)
            .map(|pair| merge(&pair[0], pair.get(1).map_or(&[], Vec::as_slice), &mut before))
            .collect::<Result<_, E>>()?;
    }
    Ok(runs.concat())
}

/// Sorts a stretch at the start of `items` and gives its length.
fn first_run<E>(items: &mut [usize], before: &mut impl FnMut(usize, usize) -> Result<bool, E>) -> Result<usize, E> {
    if items.len() == 1 {
        return Ok(1);
    }
    let descending = before(items[1], items[0])?;
    let mut end = 2;
    while end < items.len() && before(items[end], items[end - 1])? == descending {
        end += 1;
    }
    if descending {
        items[..end].reverse();
    }
    if end > SHORT {
        return Ok(end);
    }
    let grown = items.len().min(RUN);
    insert(&mut items[..grown], end, before)?;
    Ok(grown)
}

fn insert<E>(
    items: &mut [usize],
    sorted: usize,
    before: &mut impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<(), E> {
    for next in sorted..items.len() {
        let (mut low, mut high) = (0, next);
        while low < high {
            let middle = low.midpoint(high);
            if before(items[next], items[middle])? {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        items[low..=next].rotate_right(1);
    }
    Ok(())
}

fn merge<'a, E>(
    mut left: &'a [usize],
    mut right: &'a [usize],
    before: &mut impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let mut merged = Vec::with_capacity(left.len() + right.len());
    while let (Some(&earlier), Some(&later)) = (left.first(), right.first()) {
        let side = if before(later, earlier)? { &mut right } else { &mut left };
        merged.extend(side.split_off_first());
    }
    merged.extend(left.iter().chain(right));
    Ok(merged)
}
