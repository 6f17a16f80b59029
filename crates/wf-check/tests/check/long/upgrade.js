export const meta = { name: 'upgrade', description: 'Upgrades dependencies in waves, with agents that answer in JSON text' }

const options = { ecosystem: 'npm', majors: false, maxPackages: 12, ...(typeof args === 'object' && args ? args : {}) }
const COMMANDS = { npm: 'npm outdated --json', cargo: 'cargo outdated --format json', pip: 'pip list --outdated --format json' }
if (!Object.keys(COMMANDS).includes(options.ecosystem)) throw new Error('unknown ecosystem')

function readJson(reply) {
  if (typeof reply !== 'string') return null
  const fenced = reply.match(/```(?:json)?\s*([\s\S]*?)```/)
  const body = fenced ? fenced[1] : reply.slice(reply.indexOf('{'), reply.lastIndexOf('}') + 1)
  try { return JSON.parse(body) } catch { return null }
}
const major = version => parseInt(String(version).replace(/^\D*/, ''), 10)
const lost = []

let listed = readJson(await agent(`Run ${COMMANDS[options.ecosystem]}. Answer {"packages":[{"name","current","latest","dev"}]}.`, { label: 'outdated' }))
if (!listed) listed = readJson(await agent('Your last answer was no JSON. List the outdated packages again.', { label: 'outdated-again' }))
if (!listed || !Array.isArray(listed.packages)) return { status: 'failed', why: 'no list' }
const packages = listed.packages.filter(it => it && typeof it.name === 'string').slice(0, options.maxPackages)
if (packages.length === 0) return { status: 'current' }

const baseline = await agent('Run the tests. End with EXIT=<status>.', { label: 'baseline' })
const exit = /EXIT=(\d+)/.exec(baseline ?? '')
if (!exit) return { status: 'failed', why: 'no exit status' }
if (exit[1] !== '0') {
  const why = await agent('The tests fail before any change. Say why.', { label: 'red-baseline' })
  return { status: 'blocked', why }
}

const small = packages.filter(it => major(it.latest) === major(it.current))
const large = packages.filter(it => major(it.latest) > major(it.current))
const done = []
if (small.length) {
  const batch = readJson(await agent(`Upgrade together: ${small.map(it => it.name).join(' ')}. Answer {"green":bool,"culprits":[]}.`, { label: 'batch' }))
  if (!batch) lost.push('batch')
  else if (batch.green === true) done.push(...small.map(it => it.name))
  else {
    const culprits = Array.isArray(batch.culprits) ? small.filter(it => batch.culprits.includes(it.name)) : []
    if (culprits.length) await agent(`Pin ${culprits.map(it => it.name).join(' ')} and run the tests again.`, { label: 'pin' })
    else await agent('Find the package that breaks the tests by halving.', { label: 'bisect' })
  }
}

if (options.majors) {
  const outcomes = await pipeline(large,
    async it => readJson(await agent(`Read the changelog of ${it.name}. Answer {"breaking":[{"api","used"}],"codemod":string|null}.`, { label: `changelog:${it.name}` })),
    async (notes, it) => {
      const used = (Array.isArray(notes.breaking) ? notes.breaking : []).filter(change => change && change.used)
      if (notes.codemod) await agent(`Run the codemod of ${it.name}.`, { label: `codemod:${it.name}`, isolation: 'worktree' })
      if (used.length > 8) return { name: it.name, plan: await agent(`Too much to do at once. Plan the move of ${it.name}.`, { label: `plan:${it.name}` }) }
      const reply = await agent(`Upgrade ${it.name} and mend ${used.length} uses. End with RESULT: green or RESULT: red.`, { label: `upgrade:${it.name}`, isolation: 'worktree' })
      const result = reply?.match(/RESULT:\s*(\w+)/)?.[1]?.toLowerCase()
      if (result === 'red') await agent(`Revert the upgrade of ${it.name}.`, { label: `revert:${it.name}` })
      return { name: it.name, green: result === 'green' }
    })
  outcomes.forEach((outcome, n) => outcome ? outcome.green && done.push(outcome.name) : lost.push(large[n].name))
}
if (!done.length) return { status: 'nothing-upgraded', lost }

const audit = readJson(await agent('Run the security audit. Answer {"advisories":[{"id","severity"}]}.', { label: 'audit' }))
if (!audit) lost.push('audit')
const urgent = (Array.isArray(audit?.advisories) ? audit.advisories : []).filter(it => ['critical', 'high'].includes(it?.severity))
if (urgent.length) await agent(`Say whether these ${urgent.length} advisories can be reached from our code.`, { label: 'advisories' })
const opened = await agent(`Open a pull request for ${done.join(', ')}. Give its address.`, { label: 'open' })
const address = opened?.match(/https:\/\/github\.com\/[\w.-]+\/[\w.-]+\/pull\/\d+/)?.[0]
if (address && options.reviewer) await agent(`Ask ${options.reviewer} to review ${address}.`, { label: 'request', model: 'haiku' })
return { status: 'done', done, lost, address }
