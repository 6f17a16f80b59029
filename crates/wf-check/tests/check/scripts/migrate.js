export const meta = {
  name: 'migrate',
  description: 'Move the packages of a monorepo to a new library, in waves by dependency, each through a child workflow',
  phases: [{ title: 'Survey' }, { title: 'Pilot' }, { title: 'Waves' }, { title: 'Finish' }],
}

let config = args
if (typeof config === 'string') config = JSON.parse(config)
config = { concurrency: 4, dryRun: false, ...config }
for (const name of ['from', 'to']) {
  if (typeof config[name] !== 'string') throw new TypeError(`args.${name} must name a library`)
}
if (!Array.isArray(config.packages) || config.packages.length === 0) throw new TypeError('args.packages must list packages')

const SURVEY = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  required: ['uses', 'difficulty', 'oddities'],
  properties: {
    uses: { type: 'integer', minimum: 0, description: 'How many places import the old library' },
    difficulty: { type: 'string', enum: ['mechanical', 'needs-thought', 'rewrite'] },
    oddities: { type: 'array', items: { type: 'string' }, uniqueItems: true },
  },
}
const RECIPE = {
  type: 'object',
  required: ['rules'],
  properties: {
    rules: {
      type: 'array',
      minItems: 1,
      items: {
        type: 'object',
        required: ['before', 'after'],
        properties: { before: { type: 'string' }, after: { type: 'string' }, caveat: { anyOf: [{ type: 'string' }, { type: 'null' }] } },
      },
    },
  },
}
const MODEL_FOR = { mechanical: 'haiku', 'needs-thought': 'sonnet', rewrite: 'opus' }

class Ledger {
  #rows = new Map()
  note(name, state, detail = '') { this.#rows.set(name, { name, state, detail }) }
  named(state) { return [...this.#rows.values()].filter(row => row.state === state).map(row => row.name) }
  toString() { return [...this.#rows.values()].map(row => `| ${row.name} | ${row.state} | ${row.detail} |`).join('\n') }
}

// Each wave holds the packages whose dependencies are all in earlier ones.
function wavesOf(packages) {
  const waves = [], placed = new Set(), names = new Set(packages.map(it => it.name))
  while (placed.size < packages.length) {
    const ready = packages.filter(it => !placed.has(it.name) && (it.needs ?? []).every(name => placed.has(name) || !names.has(name)))
    if (!ready.length) throw new Error('the packages depend on each other in a circle')
    ready.forEach(it => placed.add(it.name))
    waves.push(ready)
  }
  return waves
}

const goal = `We are replacing ${config.from} with ${config.to}. Behaviour must not change, and no package may end up using both.`
const ledger = new Ledger()

phase('Survey')
const surveys = await parallel(config.packages.map(pkg => () =>
  agent(`${goal}\n\nCount the uses in ${pkg.path}, and list anything that a search and replace would get wrong.`, { label: `survey:${pkg.name}`, schema: SURVEY, model: 'haiku' })))
const packages = []
config.packages.forEach((pkg, nth) => {
  const survey = surveys[nth]
  if (!survey) ledger.note(pkg.name, 'unknown', 'the survey failed')
  else if (survey.uses === 0) ledger.note(pkg.name, 'untouched')
  else packages.push({ ...pkg, ...survey })
})
if (config.dryRun || !packages.length) return { planned: packages.map(it => it.name), table: String(ledger) }

phase('Pilot')
const pilot = packages.reduce((least, pkg) => pkg.uses < least.uses ? pkg : least)
const recipe = await agent(`${goal}

Work out the rewrite rules on ${pilot.path}, which has only ${pilot.uses} uses, without committing anything.
Other packages report:
${[...new Set(packages.flatMap(pkg => pkg.oddities))].map(oddity => `- ${oddity}`).join('\n')}`, { label: 'recipe', schema: RECIPE, model: 'opus' })
if (recipe === null) throw new Error('no recipe, so nothing was changed')
const rules = recipe.rules.map(({ before, after, caveat }) => `${before} -> ${after}${caveat ? ` (${caveat})` : ''}`)

phase('Waves')
for (const [nth, wave] of wavesOf(packages).entries()) {
  const broken = ledger.named('failed')
  const runnable = wave.filter(pkg => !(pkg.needs ?? []).some(name => broken.includes(name)))
  wave.filter(pkg => !runnable.includes(pkg)).forEach(pkg => ledger.note(pkg.name, 'failed', 'a dependency failed'))
  for (let start = 0; start < runnable.length; start += config.concurrency) {
    const group = runnable.slice(start, start + config.concurrency)
    const results = await parallel(group.map(pkg => () =>
      workflow({ scriptPath: 'migrate-package.js' }, { goal, rules, path: pkg.path, model: MODEL_FOR[pkg.difficulty] })))
    group.forEach((pkg, slot) => ledger.note(pkg.name, results[slot]?.green ? 'done' : 'failed', results[slot]?.note ?? 'no answer'))
  }
  log(`wave ${nth + 1}: ${ledger.named('done').length} done so far`)
}

phase('Finish')
const failed = ledger.named('failed').concat(ledger.named('unknown'))
const closing = failed.length
  ? await agent(`${goal}\n\nOpen an issue for what is left:\n${ledger}`, { label: 'issue' })
  : await agent(`${goal}\n\nEvery package has moved. Take ${config.from} out of the root manifest and the lock file.\n${ledger}`, { label: 'remove' })
return { failed, closing, table: String(ledger) }
