// On a narrow screen the panel covers the page, and so keeps the keyboard to itself.
'use strict'
/* exported updateCover */

/** As in the style sheet. */
const roomForBoth = matchMedia('(min-width: 60rem)')

function updateCover() {
  const [page, cover] = [document.querySelector('main'), document.getElementById('panel')]
  if (!page || !cover) return
  page.inert = !cover.hidden && !roomForBoth.matches
  cover.setAttribute('aria-modal', String(page.inert))
  const hasLostFocus = document.activeElement === document.body && !cover.hidden
  if (hasLostFocus || (page.inert && !cover.contains(document.activeElement))) cover.focus()
}

roomForBoth.addEventListener('change', updateCover)

document.addEventListener('keydown', event => {
  const cover = document.querySelector('[aria-modal="true"]')
  if (event.key !== 'Tab' || !cover) return
  /** @type {NodeListOf<HTMLElement>} */
  const stops = cover.querySelectorAll('button, a, pre')
  const [first, last] = [stops[0], stops[stops.length - 1]]
  const isAtEnd = event.shiftKey ? event.target === first || event.target === cover : event.target === last
  if (!isAtEnd) return
  event.preventDefault()
  const next = event.shiftKey ? last : first
  next.focus()
})
