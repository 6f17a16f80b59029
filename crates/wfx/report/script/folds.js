// Which launches are unfolded. A filter and printing each change that for a while, and then put it back.
'use strict'
/* exported foldToMatches */

const launchSections = () => [...document.querySelectorAll('details')].filter(section => section.matches('.launch'))

/** Notes which launches are unfolded, and gives a function that makes it so again. */
function noteFolds() {
  const unfolded = new Set(launchSections().filter(launch => launch.open))
  return () => {
    for (const launch of launchSections()) {
      launch.open = unfolded.has(launch) || launch.querySelector('[aria-current]') !== null
    }
  }
}

/** @type {(() => void) | undefined} */
let foldAsBeforeFilter

/** @param {boolean} isFiltered */
function foldToMatches(isFiltered) {
  if (isFiltered) {
    foldAsBeforeFilter ??= noteFolds()
    for (const launch of launchSections()) launch.open = launch.querySelector('.call:not([hidden])') !== null
  } else {
    foldAsBeforeFilter?.()
    foldAsBeforeFilter = undefined
  }
}

addEventListener('beforeprint', () => {
  addEventListener('afterprint', noteFolds(), { once: true })
  for (const launch of launchSections()) launch.open = true
})
