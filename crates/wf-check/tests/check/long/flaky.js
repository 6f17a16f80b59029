export const meta = { name: 'flaky', description: 'Finds flaky tests, and mends or quarantines each' }

const A = (() => { try { return typeof args === 'string' ? JSON.parse(args) : args ?? {} } catch { return {} } })()
for (const name of ['repo', 'suites']) if (A[name] == null) return { error: `args.${name} is required` }
if (!/^[\w-]+\/[\w.-]+$/.test(A.repo)) return { error: 'repo must be owner/name' }
if (!Array.isArray(A.suites) || !A.suites.every(suite => suite && suite.name && suite.command)) return { error: 'suites must be [{ name, command }]' }
const RUNS = Number.isInteger(A.runs) ? A.runs : 20

const RUN = { type: 'object', required: ['tests'], properties: { tests: { type: 'array', maxItems: 10, items: { type: 'object', required: ['name', 'failures'], properties: { name: { type: 'string' }, failures: { type: 'integer', minimum: 0 } } } } } }
const CAUSE = { type: 'object', required: ['category', 'details'], properties: { category: { type: 'string', description: 'timing, order, network or unknown' }, details: { type: 'object' } } }
const PROOF = { type: 'object', required: ['passes', 'diffLines'], properties: { passes: { type: 'integer', minimum: 0 }, diffLines: { type: 'integer', minimum: 0 } } }
const log_ = []
const MENDERS = {
  timing: test => agent(`Replace the sleeps in ${test.name} by waiting for a condition.`, { label: `timing:${test.name}`, isolation: 'worktree' }),
  order: (test, details) => details.polluter
    ? agent(`Make ${details.polluter} clean up after itself.`, { label: `polluter:${test.name}`, isolation: 'worktree' })
    : agent(`Find which test pollutes ${test.name}.`, { label: `hunt:${test.name}` }),
  network: test => agent(`Give ${test.name} a fake server.`, { label: `network:${test.name}`, isolation: 'worktree' }),
}

const runs = await parallel(A.suites.map(suite => () => agent(`Run ${suite.command} ${RUNS} times in ${A.repo}.`, { label: `run:${suite.name}`, schema: RUN })))
const unrun = A.suites.filter((_, n) => !runs[n]).map(suite => suite.name)
if (unrun.length === A.suites.length) return { error: await agent('No suite ran. Say what is wrong with the setup.', { label: 'setup' }), unrun }
const tests = runs.filter(Boolean).flatMap(run => run.tests)
const broken = tests.filter(test => test.failures === RUNS)
if (broken.length) await agent(`These always fail. File one issue: ${broken.map(test => test.name).join(', ')}`, { label: 'broken' })
const flaky = tests.filter(test => test.failures > 0 && test.failures < RUNS).sort((a, b) => b.failures - a.failures).slice(0, A.limit ?? 8)
if (!flaky.length) return { flaky: 0, unrun }
if (A.dryRun) return { flaky: flaky.length, unrun, table: await agent(`Make a table of ${JSON.stringify(flaky)}`, { label: 'table', model: 'haiku' }) }

for (const test of flaky) {
  if (budget.total && budget.remaining() < 30_000) {
    log_.push({ name: test.name, outcome: await agent(`Note in two lines where we stopped: ${test.name}`, { label: 'out-of-budget', model: 'haiku' }) })
    break
  }
  let cause
  try {
    cause = await agent(`Why does ${test.name} fail ${test.failures} times in ${RUNS}?`, { label: `diagnose:${test.name}`, schema: CAUSE })
  } catch {
    await agent(`Write down whatever you know about ${test.name}.`, { label: `notes:${test.name}` })
  }
  const mend = cause && MENDERS[cause.category]
  const mended = mend ? await mend(test, cause.details) : null
  const proof = mended && await agent(`Run ${test.name} 100 times.`, { label: `prove:${test.name}`, schema: PROOF })
  if (proof && proof.passes === 100) {
    if (proof.diffLines > 200) await agent(`The fix of ${test.name} is large. Review it.`, { label: `review:${test.name}` })
    log_.push({ name: test.name, outcome: 'mended' })
  } else {
    if (A.quarantine !== false) await agent(`Quarantine ${test.name}.`, { label: `quarantine:${test.name}`, model: 'haiku' })
    log_.push({ name: test.name, outcome: cause ? 'left' : 'not diagnosed' })
  }
}
if (log_.filter(entry => entry.outcome === 'mended').length >= 4) await agent('Write a guide to avoiding these flakes.', { label: 'guide' })
if (A.notify?.channel) await agent(`Post to ${A.notify.channel}: ${JSON.stringify(log_)}`, { label: 'notify', model: 'haiku' })
return { flaky: flaky.length, unrun, log: log_ }
