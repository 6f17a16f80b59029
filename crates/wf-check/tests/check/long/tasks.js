export const meta = { name: 'tasks', description: 'Builds a plan task by task, in the order of their dependencies' }

const { spec, base = 'main', resumeFrom, mode = 'build', maxParallel = 3 } = typeof args === 'string' ? JSON.parse(args) : args
if (typeof spec !== 'string' || !spec.endsWith('.md')) throw new Error('spec must be the path of a Markdown file')
if (!/^[\w./-]+$/.test(base)) throw new Error('base is no branch name')
if (!['plan', 'build', 'verify'].includes(mode)) throw new Error('unknown mode')

const strings = { type: 'array', maxItems: 8, items: { type: 'string' } }
const strict = properties => ({ type: 'object', additionalProperties: false, required: Object.keys(properties), properties })
const STATE = strict({ branch: { type: 'string' }, dirty: { type: 'boolean' }, head: { type: 'string' } })
const PLAN = strict({ tasks: { type: 'array', minItems: 1, maxItems: 12, items: strict({ id: { type: 'string' }, goal: { type: 'string' }, needs: strings, files: strings, kind: { enum: ['code', 'migration', 'docs'] } }) } })
const BUILT = strict({ state: { enum: ['DONE', 'DONE_WITH_CONCERNS', 'NEEDS_CONTEXT', 'BLOCKED'] }, commit: { type: 'string' }, touched: strings, note: { type: 'string' } })
const REVIEW = strict({ meetsSpec: { type: 'boolean' }, issues: { type: 'array', maxItems: 6, items: strict({ level: { enum: ['nit', 'should', 'must'] }, text: { type: 'string' } }) } })
const MERGE = strict({ conflicts: strings, testsPassed: { type: 'integer', minimum: 0 }, testsRun: { type: 'integer', minimum: 0 } })

const state = await agent('Report the state of the checkout.', { label: 'preflight', schema: STATE, model: 'haiku' })
if (!state) return { ok: false, why: 'preflight failed' }
if (state.dirty) return { ok: false, why: 'commit or stash first' }
if (!/^[0-9a-f]{40}$/.test(state.head)) return { ok: false, why: 'no commit' }
if (state.branch === base) await agent(`Make a branch from ${base}.`, { label: 'branch', model: 'haiku' })
if (mode === 'verify') return { ok: true, report: await agent(`Hold the branch to ${spec}.`, { label: 'verify-only' }) }

const faultsOf = plan => {
  const ids = new Set(plan.tasks.map(task => task.id))
  const faults = ids.size < plan.tasks.length ? ['ids repeat'] : []
  for (const task of plan.tasks) for (const need of task.needs) if (!ids.has(need) || need === task.id) faults.push(`${task.id} needs ${need}`)
  return faults
}
let plan = await agent(`Split ${spec} into tasks.`, { label: 'plan', schema: PLAN })
if (plan && faultsOf(plan).length) plan = await agent(`Mend the plan: ${faultsOf(plan).join('; ')}\n${JSON.stringify(plan)}`, { label: 'replan', schema: PLAN })
if (!plan || faultsOf(plan).length) return { ok: false, why: 'no sound plan' }
if (mode === 'plan') return { ok: true, plan }
if (resumeFrom) await agent(`Say what was done up to ${resumeFrom}.`, { label: 'catch-up' })

async function build(task) {
  if (task.kind === 'migration') await agent(`Back up the development database before ${task.id}.`, { label: `backup:${task.id}` })
  let built = await agent(`Do ${task.goal}. Touch only ${task.files.join(', ')}.`, { label: `build:${task.id}`, schema: BUILT, isolation: 'worktree' })
  if (built?.state === 'NEEDS_CONTEXT') {
    const context = await agent(`Answer from the repository: ${built.note}`, { label: `context:${task.id}` })
    built = await agent(`Do ${task.goal}. You asked, and this is the answer: ${context}`, { label: `rebuild:${task.id}`, schema: BUILT, isolation: 'worktree' })
  }
  if (!built || !built.state.startsWith('DONE')) return { id: task.id, ok: false }
  const strays = built.touched.filter(file => !task.files.includes(file))
  if (strays.length) await agent(`Justify or undo the changes to ${strays.join(', ')}.`, { label: `strays:${task.id}` })
  if (task.kind === 'docs') return { id: task.id, ok: true, commit: built.commit }
  for (let round = 1; round <= 3; round++) {
    const review = await agent(`Review ${built.commit} against: ${task.goal} (round ${round})`, { label: `review:${task.id}:${round}`, schema: REVIEW })
    if (!review) break
    const musts = review.issues.filter(issue => issue.level === 'must')
    if (review.meetsSpec && !musts.length) return { id: task.id, ok: true, commit: built.commit }
    if (round === 3) await agent(`Two fixes did not do. Rule on ${task.id}.`, { label: `arbiter:${task.id}`, model: 'opus' })
    else await agent(`Fix:\n${musts.map(it => it.text).join('\n')}`, { label: `fix:${task.id}:${round}` })
  }
  return { id: task.id, ok: false }
}

const finished = new Set(), failed = []
let waiting = plan.tasks
for (let wave = 1; waiting.length && wave <= 12; wave++) {
  const ready = waiting.filter(task => task.needs.every(need => finished.has(need))).slice(0, maxParallel)
  if (!ready.length) break
  waiting = waiting.filter(task => !ready.includes(task))
  const results = await parallel(ready.map(task => () => build(task)))
  results.forEach((result, n) => result?.ok ? finished.add(result.id) : failed.push(ready[n].id))
  const commits = results.filter(result => result?.ok).map(result => result.commit)
  if (!commits.length) continue
  const merged = await agent(`Merge ${commits.join(' ')} and run the tests.`, { label: `merge:${wave}`, schema: MERGE })
  if (!merged) return { ok: false, why: 'merge failed' }
  if (merged.conflicts.length) await agent(`Resolve ${merged.conflicts.join(', ')}.`, { label: `resolve:${wave}` })
  else if (merged.testsRun === 0 || merged.testsPassed !== merged.testsRun) await agent('The merge broke tests. Mend them.', { label: `mend:${wave}` })
  if (failed.length >= 3) return { ok: false, why: await agent(`Three tasks failed: ${failed.join(', ')}. What do they share?`, { label: 'breaker' }) }
}
if (waiting.length || failed.length) return { ok: false, failed, skipped: waiting.map(task => task.id) }
const summary = await agent(`All ${finished.size} tasks are done. Review the whole branch against ${spec}.`, { label: 'final' })
return { ok: summary !== null, summary }
