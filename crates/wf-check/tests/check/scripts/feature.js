export const meta = {
  name: 'feature',
  description: 'Take a request to a pull request, stopping for a human after the questions and after the plan',
  phases: [{ title: 'Understand' }, { title: 'Plan' }, { title: 'Build' }, { title: 'Ship' }],
}

// Resume with `answers` after the first stop, and with `approved` after the second.
const A = (() => {
  if (typeof args !== 'string') return args || {}
  try { return JSON.parse(args) } catch (error) { throw new Error(`args are not JSON: ${error.message}`) }
})()
if (!A.request) return { status: 'error', message: 'Pass { request: "…" }' }
const branch = A.branch || 'feature/' + A.request.toLowerCase().replace(/[^a-z0-9]+/g, '-').slice(0, 40)
const MAX_REPAIRS = 2

const text = { type: 'string' }
const object = properties => ({ type: 'object', properties, required: Object.keys(properties), additionalProperties: false })
const list = (items, maxItems) => ({ type: 'array', items, maxItems })
const TRIAGE = object({ feasible: { type: 'boolean' }, duplicate: { type: 'boolean' }, size: { enum: ['small', 'medium', 'large'] }, reason: text })
const NOTES = object({ facts: list(text, 12), risks: list(text, 6) })
const QUESTIONS = object({ questions: list(object({ id: text, question: text, suggestion: text }), 5) })
const PLAN = object({
  title: text,
  steps: list(object({ name: text, files: list(text, 10), done_when: text }), 8),
  outOfScope: list(text, 10),
})
const STEP = object({ committed: { type: 'boolean' }, blocked: { type: 'boolean' }, note: text })
const CHECKS = object({ passed: { type: 'boolean' }, failures: list(object({ command: text, excerpt: text }), 10) })
const SCORE = object({ score: { type: 'number' }, objections: list(text, 5) })

const context = `Request: ${A.request}
Work on the branch ${branch}. Follow CONTRIBUTING.md. Never push to the default branch.`
const bullets = items => items.length ? items.map(item => `- ${item}`).join('\n') : '- none'
const stop = (status, more) => ({ status, branch, ...more })

phase('Understand')
const triage = await agent(`${context}\n\nCan this be built here, and has it been already? Look at open issues and the code.`, { label: 'triage', schema: TRIAGE, model: 'haiku' })
if (!triage) throw new Error('triage gave no answer')
if (!triage.feasible) return stop('declined', { reason: triage.reason })
if (triage.duplicate) return stop('duplicate', { reason: triage.reason })

const ANGLES = {
  code: 'Find the modules that this touches, how they are tested, and the nearest feature that already works this way.',
  history: 'Read the log of those areas. What was tried and taken out again, and why?',
  users: 'Read the manual and the issues. Who asks for this, and what do they do today?',
}
const notes = (await parallel(Object.entries(ANGLES).map(([angle, task]) => () =>
  agent(`${context}\n\n${task}`, { label: `read:${angle}`, schema: NOTES }).then(found => found && { angle, ...found })))).filter(Boolean)
const briefing = notes.map(note => `## ${note.angle}\n${bullets(note.facts)}\nRisks:\n${bullets(note.risks)}`).join('\n\n')

const asked = await agent(`${context}\n\n${briefing}\n\nWhat must the requester decide before anyone can plan this? Ask nothing that the code answers.`, { label: 'questions', schema: QUESTIONS })
  .catch(() => null)
const questions = asked?.questions ?? []
if (questions.length && !A.answers) return stop('needs_input', { questions })

phase('Plan')
const decided = questions.length ? `The requester was asked:\n${bullets(questions.map(it => it.question))}\nand said: ${A.answers}` : 'Nothing needed deciding.'
const plan = await agent(`${context}

${briefing}

${decided}

Plan a ${triage.size} change as steps that each leave the tests green. Say what you leave out.`, { label: 'plan', schema: PLAN, model: 'opus' })
if (!plan) return stop('failed', { stage: 'plan' })
if (A.approved !== true) return stop('needs_approval', { plan })

phase('Build')
const journal = []
for (const [index, step] of plan.steps.entries()) {
  const done = await agent(`${context}

Step ${index + 1} of ${plan.steps.length} of "${plan.title}": ${step.name}
Files: ${step.files.join(', ')}
Done when: ${step.done_when}
So far:
${bullets(journal)}`, { label: `build:${index + 1}`, schema: STEP })
  if (!done || done.blocked) return stop('blocked', { step: step.name, note: done?.note })
  journal.push(`${step.name}: ${done.note}`)
}

let checks
for (let repairs = 0; ; repairs++) {
  checks = await agent(`${context}\n\nRun the formatter, the linter and all tests. Fix nothing.`, { label: `checks:${repairs}`, schema: CHECKS, model: 'haiku' })
  if (checks?.passed) break
  if (repairs === MAX_REPAIRS) return stop('red', { failures: checks?.failures ?? [] })
  const failures = (checks?.failures ?? []).map(failure => `${failure.command}: ${failure.excerpt}`)
  await agent(`${context}\n\nThese fail. Mend the cause, not the test:\n${bullets(failures)}`, { label: `repair:${repairs}` })
}

phase('Ship')
const judged = await agent(`${context}\n\nScore the branch from 0 to 100 against the plan:\n${JSON.stringify(plan, null, 2)}`, { label: 'judge', schema: SCORE })
if (judged && judged.score < 80) return stop('needs_work', { objections: judged.objections })
const reply = await agent(`${context}\n\nOpen a pull request titled "${plan.title}". Not in it:\n${bullets(plan.outOfScope)}\nEnd with PR: and its number.`, { label: 'open' })
const number = reply?.match(/PR: (\d+)/)?.[1]
if (number) await agent(`Watch the checks of pull request ${number} and say how they end.`, { label: 'watch', model: 'haiku' })
return stop('done', { number: number ? Number(number) : null })
