export const meta = { name: 'tuning', description: 'Speeds up a program by experiments, and keeps those that help' }

const { command, goal, patience = 2 } = args || {}
if (!command || typeof goal !== 'number') return { error: 'Pass a command, and a goal in milliseconds' }
const numberIn = (reply, name) => {
  const match = reply && reply.match(new RegExp(`${name}=([0-9]+(?:\\.[0-9]+)?)`))
  return match ? parseFloat(match[1]) : null
}
const PROFILE = { type: 'object', required: ['bound', 'spots'], properties: { bound: { enum: ['cpu', 'memory', 'io', 'locks'] }, spots: { type: 'array', maxItems: 5, items: { type: 'object', required: ['symbol', 'share', 'ours'], properties: { symbol: { type: 'string' }, share: { type: 'number', minimum: 0, maximum: 100 }, ours: { type: 'boolean' } } } } } }
const TRIAL = { type: 'object', required: ['branch', 'millis', 'testsPass'], properties: { branch: { type: 'string' }, millis: { type: 'number', minimum: 0 }, testsPass: { type: 'boolean' }, changesApi: { type: 'boolean' } } }
const history = []
let failures = 0

const first = await agent(`Time ${command} ten times. End with MEAN=<ms> SPREAD=<ms>.`, { label: 'baseline' })
let best = numberIn(first, 'MEAN')
if (best === null) return { error: 'no baseline', advice: await agent(`${command} gave no time. Why?`, { label: 'why' }) }
const start = best
if (numberIn(first, 'SPREAD') > best / 10) await agent('The times are noisy. Pin the processor and warm the caches.', { label: 'quieten' })
if (best <= goal) return { status: 'fast enough', best }

let idle = 0
for (let round = 1; round <= 6 && idle < patience && best > goal; round++) {
  const profile = await agent(`Profile ${command}. Tried: ${history.map(it => it.symbol).join(', ') || 'nothing'}`, { label: `profile:${round}`, schema: PROFILE })
  if (!profile) { failures++; break }
  if (profile.bound === 'locks') await agent('Draw which threads wait for which.', { label: `locks:${round}` })
  if (profile.bound === 'io') await agent('Count the system calls.', { label: `syscalls:${round}`, model: 'haiku' })
  const spots = profile.spots.filter(spot => spot.share >= 5)
  if (!spots.length) {
    await agent('The profile is flat. Propose another design.', { label: 'redesign', model: 'opus' })
    break
  }
  const trials = await parallel(spots.map(spot => () => spot.ours
    ? agent(`Make ${spot.symbol} faster, on a branch.`, { label: `tune:${spot.symbol}`, schema: TRIAL, isolation: 'worktree' })
    : agent(`Call ${spot.symbol} less, or replace its library.`, { label: `avoid:${spot.symbol}`, schema: TRIAL, isolation: 'worktree' })))
  failures += trials.filter(trial => !trial).length
  history.push(...spots)
  const [winner] = trials.filter(trial => trial && trial.testsPass && trial.millis < best * 0.97).sort((a, b) => a.millis - b.millis)
  if (!winner) { idle++; continue }
  if (winner.millis < best / 5) {
    const audit = await agent(`${winner.branch} is five times as fast. Does it still do the work? Answer HONEST or CHEATS.`, { label: `audit:${round}` })
    if (!audit || !audit.includes('HONEST')) { idle++; continue }
  }
  if (winner.changesApi) await agent(`Write an upgrade note for ${winner.branch}.`, { label: `note:${round}` })
  await agent(`Merge ${winner.branch}.`, { label: `merge:${round}`, model: 'haiku' })
  best = winner.millis
  idle = 0
}
if (best < start) await agent(`Add a benchmark that fails above ${Math.ceil(best * 1.1)} ms.`, { label: 'guard' })
const summary = best <= goal
  ? await agent(`Report how ${start} ms became ${best} ms.`, { label: 'success' })
  : await agent(`Report why ${goal} ms was not reached.`, { label: 'shortfall' })
return { start, best, failures, summary }
