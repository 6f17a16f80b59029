// Keeps the address in step with the open call, so that it can be copied and Back closes the call.
'use strict'
/* exported putInAddress, takeFromAddress */

/**
 * @param {Element} call
 * @param {'visit' | 'step'} move A step to a neighbour replaces the address, so that Back does not retrace each one.
 */
function putInAddress(call, move) {
  const hash = `#${call.id}`
  if (location.hash === hash) return
  if (move === 'step') history.replaceState(null, '', hash)
  else history.pushState(null, '', hash)
}

/** @param {Element} call */
function takeFromAddress(call) {
  if (location.hash === `#${call.id}`) history.pushState(null, '', location.href.split('#')[0])
}

// A browser announces no change for a link to where it is already.
document.addEventListener('click', ({ target }) => {
  const link = target instanceof Element ? target.closest('a') : null
  if (link?.hash === location.hash) dispatchEvent(new HashChangeEvent('hashchange'))
})
