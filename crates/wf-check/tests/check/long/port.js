export const meta = { name: 'port', description: 'Ports a library to another language, module by module' }

const input = typeof args === 'string' ? JSON.parse(args) : (args ?? {})
const TARGETS = { rust: { ext: 'rs', build: 'cargo build' }, go: { ext: 'go', build: 'go build ./...' } }
if (!input.source || !(input.target in TARGETS)) throw new Error(`Pass { source, target }, with a target of ${Object.keys(TARGETS).join(' or ')}`)
if (!/^\d+$/.test(String(input.issue))) throw new Error('issue must be a number')
const { ext, build } = TARGETS[input.target]
const STRICT = input.strict === true || input.strict === 'true'
const shape = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required })
const string = { type: 'string' }, count = { type: 'integer', minimum: 0 }, yes = { type: 'boolean' }
const upTo = (maxItems, items) => ({ type: 'array', maxItems, items })
const SURVEY = shape({ licence: string, hasTests: yes, modules: upTo(20, shape({ path: string, lines: count, generated: yes })) })
const PORTED = shape({ todos: count, unsafeBlocks: count, skipped: upTo(5, string) }, ['todos', 'unsafeBlocks'])
const BUILD = shape({ exitCode: { type: 'integer' }, errors: upTo(30, shape({ file: string, code: string, message: string })) })
const PARITY = shape({ cases: count, mismatches: upTo(10, shape({ input: string, blame: { enum: ['port', 'original', 'float', 'unspecified'] } })) })
const BENCH = shape({ before: { type: 'number' }, after: { type: 'number' } })
const must = (answer, what) => { if (!answer) throw new Error(`${what} failed; resume to try again`); return answer }

const survey = must(await agent(`Survey ${input.source}.`, { label: 'survey', schema: SURVEY }), 'survey')
if (/GPL/i.test(survey.licence) && !input.licenceCleared) return { status: 'needs_input', advice: await agent(`What does ${survey.licence} mean for a port?`, { label: 'licence' }) }
if (!survey.hasTests) must(await agent('Write tests that pin down what the original does.', { label: 'pin' }), 'pin')
const modules = survey.modules.filter(it => !it.generated)
if (modules.length < survey.modules.length) await agent(`Make the generator write .${ext} files.`, { label: 'generator' })
if (!modules.length) return { status: 'nothing to port' }
const total = modules.reduce((sum, it) => sum + it.lines, 0)
const guide = total > 5000
  ? await agent('This is a large port. Write conventions for types, errors and names.', { label: 'conventions', model: 'opus' })
  : await agent('Write ten lines of conventions.', { label: 'notes' })

const ported = await pipeline(modules,
  async module => module.lines > 800 ? { ...module, parts: await agent(`Say how to split ${module.path}.`, { label: `split:${module.path}` }) } : module,
  module => agent(`Port ${module.path}. ${module.parts ?? ''}\n${guide}`, { label: `port:${module.path}`, schema: PORTED }),
  async (result, module) => {
    if (result.unsafeBlocks > 0 && input.target === 'rust') await agent(`Justify or remove each unsafe block of ${module.path}.`, { label: `unsafe:${module.path}` })
    if (STRICT && (result.todos > 0 || result.skipped?.length)) await agent(`Finish ${module.path}.`, { label: `finish:${module.path}` })
    return result
  })
if (ported.includes(null)) return { status: 'failed', unported: modules.filter((_, n) => !ported[n]).map(it => it.path) }

let previous = Infinity, built
for (let round = 1; round <= 5; round++) {
  built = must(await agent(`Run ${build}, round ${round}.`, { label: `build:${round}`, schema: BUILD, model: 'haiku' }), 'build')
  if (built.exitCode === 0) break
  if (built.errors.length >= previous) {
    await agent('The errors do not get fewer. Find the decision that is behind them.', { label: `rethink:${round}`, model: 'opus' })
  }
  previous = built.errors.length
  const byFile = {}
  for (const error of built.errors) (byFile[error.file] ??= []).push(error)
  if (Object.keys(byFile).some(file => file.endsWith('.toml') || file.endsWith('.mod'))) await agent('Mend the manifest.', { label: `manifest:${round}` })
  await parallel(Object.entries(byFile).map(([file, errors]) => () => agent(`Mend ${file}:\n${errors.map(it => it.message).join('\n')}`, { label: `mend:${round}:${file}` })))
}
if (built.exitCode !== 0) return { status: 'failed', errors: built.errors }

const parity = must(await agent('Run both on the same inputs.', { label: 'parity', schema: PARITY }), 'parity')
if (parity.cases < 50) await agent('Too few cases ran. Write a generator of inputs.', { label: 'fuzzer' })
for (const { input: sample, blame } of parity.mismatches) {
  if (blame === 'port') await agent(`Fix the port for ${sample}.`, { label: 'fix' })
  else if (blame === 'original') await agent(`Report a bug in the original for ${sample}.`, { label: 'upstream', model: 'haiku' })
}
const bench = input.benchmark ? await agent(`Time ${input.benchmark} on both.`, { label: 'bench', schema: BENCH }) : null
if (bench && bench.after > bench.before * 1.2) await agent('The port is slower. Profile it.', { label: 'profile' })
return { status: 'done', mismatches: parity.mismatches.length, comment: await agent(`Sum up on issue ${input.issue}.`, { label: 'comment', model: 'haiku' }) }
