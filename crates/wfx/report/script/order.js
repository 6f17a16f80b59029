// Sorts the rows of every launch by the column whose heading was pressed.
'use strict'

/** @type {Map<Element, HTMLElement[]>} Each launch's rows as they were written, which is by lane. */
const rowsByLane = new Map()

/** @param {string} order `lane`, or the `data-` attribute of a row to sort by, the greatest first. */
function sortRows(order) {
  for (const timeline of document.querySelectorAll('.timeline')) {
    /** @type {HTMLElement[]} */
    const rows = rowsByLane.get(timeline) ?? [.../** @type {NodeListOf<HTMLElement>} */ (timeline.querySelectorAll('.row:not(.head)'))]
    rowsByLane.set(timeline, rows)
    /** @param {HTMLElement} row */
    const size = row => Number(row.dataset[order] ?? -1)
    timeline.append(...[...rows].sort((a, b) => size(b) - size(a)))
    timeline.classList.toggle('sorted', order !== 'lane')
    timeline.scrollTop = 0
  }
  for (const heading of document.querySelectorAll('[data-order]')) {
    heading.setAttribute('aria-pressed', String(heading.getAttribute('data-order') === order))
  }
}

for (const heading of document.querySelectorAll('[data-order]')) {
  heading.addEventListener('click', () => {
    const isPressed = heading.getAttribute('aria-pressed') === 'true'
    sortRows(isPressed ? 'lane' : (heading.getAttribute('data-order') ?? 'lane'))
  })
}
