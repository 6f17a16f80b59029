export const meta = {
  name: 'hunt',
  description: 'Search a code base for one kind of bug until two rounds find nothing new, then fix what is proven',
  phases: [{ title: 'Search' }, { title: 'Prove' }, { title: 'Fix' }],
}

function readArgs(raw) {
  if (raw === undefined || raw === null) return {}
  if (typeof raw !== 'string') return raw
  try { return JSON.parse(raw) } catch { return { kind: raw } }
}
const options = readArgs(args)
const KIND = options.kind || 'resource leaks'
const AREAS = options.areas || ['src/server', 'src/worker', 'src/cli']
const MAX_ROUNDS = options.maxRounds ?? 6
const MAX_FIXES = 10

const SUSPECTS = {
  type: 'object',
  required: ['suspects', 'filesRead'],
  properties: {
    filesRead: { type: 'integer' },
    suspects: { type: 'array', items: { $ref: '#/$defs/suspect' } },
  },
  $defs: {
    suspect: {
      type: 'object',
      required: ['file', 'symbol', 'why'],
      properties: { file: { type: 'string' }, symbol: { type: 'string', pattern: '^[A-Za-z_][\\w.]*$' }, why: { type: 'string' } },
    },
  },
}
const PROOF = {
  type: 'object',
  required: ['outcome', 'test'],
  properties: {
    outcome: { type: 'string', description: 'reproduced, not-reproduced or blocked' },
    test: { type: 'string', description: 'The path of the failing test' },
    output: { type: 'string' },
  },
}
const PATCH = {
  type: 'object',
  required: ['testsPass', 'diffstat', 'branch'],
  properties: { testsPass: { type: 'boolean' }, diffstat: { type: 'string' }, branch: { type: 'string' } },
}

const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))
const copy = value => typeof structuredClone !== 'undefined' ? structuredClone(value) : JSON.parse(JSON.stringify(value))

// A call can give null or throw; both are worth another try.
async function ask(prompt, opts, tries = 3) {
  let trouble = ''
  for (let attempt = 1; attempt <= tries; attempt++) {
    try {
      const reply = await agent(attempt === 1 ? prompt : `${prompt}\n\nAttempt ${attempt}. ${trouble}`, opts)
      if (reply) return reply
      trouble = 'The last one gave no answer.'
    } catch (error) {
      trouble = `The last one ended with: ${error.message}`
    }
    await sleep(500 * 2 ** attempt)
  }
  return null
}

const keyOf = suspect => `${suspect.file}#${suspect.symbol}`
const known = new Map()

function searchPrompt(area, round, alreadyKnown) {
  return [
    `Search ${area} for ${KIND}. This is round ${round}.`,
    'Start from the entry points and follow calls; do not grep for a word and stop there.',
    'Report a suspect only if you can say which input or event sets it off.',
    alreadyKnown.length ? 'These are known, so look elsewhere:\n' + alreadyKnown.map(key => '- ' + key).join('\n') : 'Nothing is known yet.',
    'An empty list is a good answer if that is what you found.',
  ].join('\n\n')
}

phase('Search')
let dry = 0, round = 0, filesRead = 0
while (dry < 2 && round < MAX_ROUNDS) {
  round++
  const alreadyKnown = [...known.keys()].sort()
  const results = await parallel(AREAS.map(area => () => ask(searchPrompt(area, round, alreadyKnown), { label: `search:${area}:${round}`, schema: SUSPECTS })))
  let fresh = 0
  for (const result of results.filter(Boolean)) {
    filesRead += result.filesRead
    for (const suspect of result.suspects) {
      if (known.has(keyOf(suspect))) continue
      known.set(keyOf(suspect), copy(suspect))
      fresh++
    }
  }
  dry = fresh ? 0 : dry + 1
  log(`round ${round}: ${fresh} new, ${known.size} in all`)
}
if (!known.size) return { kind: KIND, rounds: round, fixed: [] }

const chosen = [...known.values()].slice(0, MAX_FIXES)
if (chosen.length < known.size) log(`leaving ${known.size - chosen.length} suspects for another run`)

const outcomes = await pipeline(
  chosen,
  suspect => ask(`Write one test that fails because of this, and run it.

${suspect.symbol} in ${suspect.file}: ${suspect.why}

Do not touch the code under test. If the test passes, the outcome is not-reproduced, and that is fine.`,
    { label: `prove:${suspect.symbol}`, phase: 'Prove', schema: PROOF, isolation: 'worktree' }),
  async (proof, suspect) => {
    if (proof.outcome !== 'reproduced') return { suspect, state: proof.outcome }
    const patch = await ask(`Make ${proof.test} pass with the smallest change to ${suspect.file}. Run the whole suite afterwards.
It failed with: ${proof.output ?? 'no output was kept'}`, { label: `fix:${suspect.symbol}`, phase: 'Fix', schema: PATCH, isolation: 'worktree' })
    return patch?.testsPass ? { suspect, state: 'fixed', patch } : { suspect, state: 'stuck' }
  },
)

const fixed = outcomes.filter(outcome => outcome?.state === 'fixed')
const share = Math.round(100 * fixed.length / chosen.length)
const summary = await ask(`Write a changelog entry for these fixes of ${KIND} (${share}% of the suspects, from ${filesRead} files read):
${fixed.map(({ suspect, patch }) => `- ${keyOf(suspect)} on ${patch.branch}: ${patch.diffstat}`).join('\n') || '- none'}`, { label: 'changelog', model: 'haiku' })

return { kind: KIND, rounds: round, fixed: fixed.map(outcome => keyOf(outcome.suspect)), summary }
