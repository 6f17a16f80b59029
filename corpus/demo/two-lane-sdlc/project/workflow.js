export const meta = { name: 'two-lane-sdlc', description: 'Recorded case' }
const LANE = { type: 'object', properties: { lane: { enum: ['ux', 'dev'] } }, required: ['lane'] }
const PLAN = { type: 'object', properties: { steps: { type: 'array', items: { type: 'string' } } }, required: ['steps'] }
const answers = [...args.answers]
const gate = question => ({ status: 'needs_input', question })

phase('Route')
const { lane } = await agent(`Classify: ${args.request}`, { label: 'classify', schema: LANE, model: 'haiku' })
let mock = null
if (lane === 'ux') {
  phase('UX')
  for (let feedback = '', round = 1; ; round++) {
    mock = await agent(`Mock ${args.request}. ${feedback}`, { label: `mock:${round}` })
    if (!answers.length) return gate('Approve the mock?')
    feedback = answers.shift()
    if (feedback === 'yes') break
  }
}
phase('Dev')
const questions = await agent(`Ask what is unclear in ${mock}`, { label: 'clarify', model: 'sonnet' })
if (!answers.length) return gate(questions)
const plan = await agent(`Plan ${mock} given: ${answers.shift()}`, { label: 'plan', schema: PLAN })
if (!answers.length) return gate('Approve the plan?')
const built = await pipeline(plan.steps, step => agent(`Build ${step}`, { label: 'build' }), diff => agent(`Review ${diff}`, { label: 'review' }))
return { status: 'done', pr: await agent(`Open a PR for ${built.join(' ')}`, { label: 'pr' }) }
