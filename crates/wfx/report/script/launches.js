// One call through the launches of a run: where it ran, where it was served, and where it ran again.
'use strict'
/* exported linksToLaunches, inNextLaunch */

/** @param {HTMLElement} call */
const rowsOfSameCall = call => [...document.querySelectorAll(`.call[data-first="${call.dataset.first}"]`)]

/**
 * @param {HTMLElement} call
 * @param {-1 | 1} step
 */
function inNextLaunch(call, step) {
  const rows = rowsOfSameCall(call)
  return rows[rows.indexOf(call) + step] ?? call
}

/**
 * Nothing, for a call that only one launch made.
 * @param {HTMLElement} call
 */
function linksToLaunches(call) {
  const rows = rowsOfSameCall(call)
  if (rows.length < 2) return []
  const list = document.createElement('nav')
  list.setAttribute('aria-label', 'This call in each launch')
  for (const row of rows) {
    const link = document.createElement('a')
    const sign = row.querySelector('.sign')
    link.href = `#${row.id}`
    link.className = row.getAttribute('data-state') ?? ''
    if (row === call) link.setAttribute('aria-current', 'true')
    link.append(sign?.cloneNode() ?? '', `Launch ${row.id.split('-')[1]}`)
    list.append(link)
  }
  return [list]
}
