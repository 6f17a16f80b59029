
// Opens and filters calls. Text enters the page only as text nodes.
'use strict'

const byId = id => document.getElementById(id)
const all = (selector, root = document) => [...root.querySelectorAll(selector)]
const panel = byId('panel'), find = byId('find'), calls = all('.call'), filters = all('.filters button')
let opened

function element(tag, ...children) {
  const made = document.createElement(tag)
  made.append(...children)
  return made
}

const labelOf = call => call.querySelector('bdi').textContent
const shownBeside = call => all('.call:not([hidden])', call.parentNode)

// Tab stops once in each launch, and the arrows move from there.
function makeTabStop(call) {
  all('.call[tabindex="0"]', call.parentNode).forEach(other => { other.tabIndex = -1 })
  call.tabIndex = 0
}

function resetTabStops() {
  calls.forEach(call => { call.tabIndex = -1 })
  all('.timeline').forEach(timeline => timeline.querySelector('.call:not([hidden])')?.setAttribute('tabindex', 0))
}

function openCall(call, move = 'visit') {
  const { summary, facts, texts } = detailsAt(call.dataset.detail)
  opened?.removeAttribute('aria-current')
  opened = call
  call.setAttribute('aria-current', 'true')
  call.closest('details').open = true
  if (!call.hidden) makeTabStop(call)
  byId('panel-title').textContent = labelOf(call)
  byId('panel-body').replaceChildren(
    element('p', summary),
    ...linksToLaunches(call),
    element('dl', ...facts.flatMap(([name, fact]) => [element('dt', name), element('dd', fact)])),
    ...texts.flatMap(([heading, text]) => [element('h3', heading), Object.assign(element('pre', text), { tabIndex: 0 })]),
  )
  panel.className = call.dataset.state
  panel.hidden = false
  panel.scrollTop = 0
  document.body.classList.add('has-panel')
  call.scrollIntoView({ block: 'nearest' })
  putInAddress(call, move)
  updateCover()
}

function closeCall() {
  panel.hidden = true
  document.body.classList.remove('has-panel')
  updateCover()
  takeFromAddress(opened)
  opened.removeAttribute('aria-current')
  opened.focus()
  opened.scrollIntoView({ block: 'nearest' })
  opened = undefined
}

function neighbour(call, steps) {
  const shown = shownBeside(call)
  return shown[Math.max(0, Math.min(shown.length - 1, shown.indexOf(call) + steps))] ?? call
}

function filter() {
  const states = filters.filter(button => button.getAttribute('aria-pressed') === 'true').map(button => button.dataset.state)
  const words = find.value.trim().toLowerCase(), isFiltered = states.length > 0 || words !== ''
  const isInTexts = searchFor(words)
  const holdsWords = call => labelOf(call).toLowerCase().includes(words) || isInTexts(call.dataset.detail)
  for (const call of calls) call.hidden = (states.length > 0 && !states.some(state => call.classList.contains(state))) || (words !== '' && !holdsWords(call))
  for (const mark of all('[data-opens]')) mark.hidden = byId(mark.dataset.opens).hidden
  for (const heading of all('.fan-out')) heading.hidden = isFiltered
  foldToMatches(isFiltered)
  byId('matches').textContent = isFiltered ? `${calls.filter(call => !call.hidden).length} of ${calls.length} calls` : ''
  resetTabStops()
}

// A link may name a launch, as #launch-2, or a call, as #call-2-5.
function followLink() {
  const target = byId(location.hash.slice(1))
  if (target?.matches('.call')) openCall(target)
  else if (opened) closeCall()
  if (target?.matches('.launch')) Object.assign(target, { open: true }).scrollIntoView()
}

document.addEventListener('click', ({ target }) => {
  const call = target.closest('.call') ?? byId(target.dataset.opens)
  if (!call) return
  openCall(call)
  panel.focus()
})

document.addEventListener('keydown', event => {
  if (event.key === 'Escape' && opened) return closeCall()
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity }[event.key]
  if (event.altKey || event.metaKey) return
  const launches = { ArrowLeft: -1, ArrowRight: 1 }[event.key]
  const isInPanel = panel.contains(event.target) && !event.target.matches('pre')
  if (opened && (launches ? isInPanel || event.target.matches('.call') : isInPanel && Math.abs(steps) === 1)) {
    event.preventDefault()
    panel.focus()
    return openCall(launches ? inNextLaunch(opened, launches) : neighbour(opened, steps), 'step')
  }
  if (!steps || !event.target.matches('.call')) return
  event.preventDefault()
  const call = neighbour(event.target, steps)
  makeTabStop(call)
  call.focus()
  call.scrollIntoView({ block: 'nearest' })
  if (opened) openCall(call, 'step')
})

for (const button of filters) {
  button.addEventListener('click', () => {
    button.setAttribute('aria-pressed', button.getAttribute('aria-pressed') !== 'true')
    filter()
  })
}
find.addEventListener('input', filter)
byId('previous').addEventListener('click', () => openCall(neighbour(opened, -1), 'step'))
byId('next').addEventListener('click', () => openCall(neighbour(opened, 1), 'step'))
byId('close').addEventListener('click', closeCall)
addEventListener('hashchange', followLink)
// On a narrow screen the changed bytes would start out of sight.
for (const lines of all('.miss pre')) {
  const change = lines.querySelector('del, ins')?.getBoundingClientRect(), frame = lines.getBoundingClientRect()
  if (change && change.right > frame.right) lines.scrollLeft = change.left - frame.left - frame.width / 3
}
resetTabStops()
followLink()
