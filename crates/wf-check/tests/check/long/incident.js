export const meta = { name: 'incident', description: 'From an alert to a mitigation and a postmortem', phases: [{ title: 'Triage' }, { title: 'Investigate' }, { title: 'Mitigate' }, { title: 'Write up' }] }

let input = args
if (typeof input === 'string') {
  try { input = JSON.parse(input) } catch { input = { alert: input } }
}
input = input || {}
if (!input.alert) return { error: 'Pass the text of the alert as args.alert' }
const ENVIRONMENTS = { prod: { approvals: 2, paged: true }, staging: { approvals: 1, paged: false }, dev: { approvals: 0, paged: false } }
const env = ENVIRONMENTS[input.env || 'staging']
if (!env) throw new Error(`env must be one of ${Object.keys(ENVIRONMENTS).join(', ')}`)
const windowMinutes = Number(input.windowMinutes) > 0 ? Number(input.windowMinutes) : 60

const object = (properties, optional = []) => ({ type: 'object', properties, required: Object.keys(properties).filter(key => !optional.includes(key)) })
const text = { type: 'string' }
const TRIAGE = object({ severity: { type: 'integer', minimum: 1, maximum: 4 }, services: { type: 'array', maxItems: 6, items: text }, duplicateOf: text, customerFacing: { type: 'boolean' } }, ['duplicateOf'])
const EVIDENCE = object({ source: text, events: { type: 'array', maxItems: 20, items: object({ at: text, kind: text, detail: text }) } })
const THEORIES = object({ theories: { type: 'array', maxItems: 5, items: object({ id: text, claim: text, likelihood: { type: 'number', minimum: 0, maximum: 1 } }) } })
const TRIALS = object({ results: { type: 'array', maxItems: 5, items: object({ id: text, outcome: { enum: ['refuted', 'unclear', 'confirmed'] }, proof: text }) } })
const ACTION = object({ action: text, target: text, reversible: { type: 'boolean' } })
const HEALTH = object({ errorRate: { type: 'number', minimum: 0 }, p99Ms: { type: 'number', minimum: 0 } })

phase('Triage')
const triage = await agent(`Triage this alert. If an open incident covers it, give its id.\n${input.alert}`, { label: 'triage', schema: TRIAGE })
if (!triage) return { status: 'failed', at: 'triage' }
if (triage.duplicateOf && /^INC-\d{4,}$/.test(triage.duplicateOf)) {
  await agent(`Add this alert to ${triage.duplicateOf}.`, { label: 'merge', model: 'haiku' })
  return { status: 'duplicate', of: triage.duplicateOf }
}
if (triage.severity === 1 && triage.customerFacing && env.paged) {
  await agent('Draft a first note for the status page. Promise no time.', { label: 'status-page' })
}
if (!triage.services.length) {
  const guess = await agent(`No service is named. Which one owns this?\n${input.alert}`, { label: 'owner' })
  if (!guess) return { status: 'failed', at: 'owner' }
  triage.services = [guess.trim()]
}

phase('Investigate')
const gathered = await parallel(triage.services.flatMap(service => ['logs', 'deploys', 'metrics'].map(source => () =>
  agent(`Read the ${source} of ${service} for the last ${windowMinutes} minutes.`, { label: `${source}:${service}`, schema: EVIDENCE }))))
const blind = gathered.filter(it => !it).length
const events = gathered.filter(Boolean).flatMap(it => it.events)
const deploys = events.filter(event => event.kind.toLowerCase().startsWith('deploy'))
if (deploys.length) await agent(`Read the diffs of:\n${deploys.slice(0, 5).map(it => it.detail).join('\n')}`, { label: 'diffs' })

let cause = null
const refuted = []
for (let round = 1; round <= 3 && !cause; round++) {
  const drafted = await agent(`Explain these events. Refuted so far: ${refuted.join('; ') || 'none'}\n${JSON.stringify(events)}`, { label: `theories:${round}`, schema: THEORIES })
  const likely = (drafted?.theories ?? []).filter(theory => theory.likelihood >= 0.3)
  if (!likely.length) break
  const tried = await agent(`Test each:\n${likely.map(theory => `${theory.id}: ${theory.claim}`).join('\n')}`, { label: `trials:${round}`, schema: TRIALS })
  const byId = new Map(likely.map(theory => [theory.id, theory]))
  for (const result of tried?.results ?? []) {
    const theory = byId.get(result.id)
    if (!theory) continue
    if (result.outcome === 'confirmed') cause = { ...theory, proof: result.proof }
    else if (result.outcome === 'refuted') refuted.push(theory.claim)
    else if (round === 3) await agent(`Add logging that would settle: ${theory.claim}`, { label: 'instrument' })
  }
}
if (!cause) {
  const note = await agent(`Hand over to a person. Ruled out: ${refuted.join('; ') || 'nothing'}`, { label: 'handover' })
  return { status: 'unexplained', blind, note }
}

phase('Mitigate')
const action = await agent(`Choose one of rollback, flag or scale for: ${cause.claim}`, { label: 'choose', schema: ACTION })
if (!action) return { status: 'failed', at: 'choose', blind }
const approvals = Array.isArray(input.approvedBy) ? input.approvedBy.length : 0
if (!action.reversible && approvals < env.approvals) return { status: 'needs_approval', action, blind }
switch (action.action) {
  case 'rollback':
    await agent(`Roll ${action.target} back by one release.`, { label: 'rollback' })
    break
  case 'flag':
    await agent(`Turn off the flag ${action.target}.`, { label: 'flag' })
    break
  case 'scale':
    await agent(`Double the replicas of ${action.target}.`, { label: 'scale' })
    break
  default:
    return { status: 'needs_person', action, blind }
}
let healthy = 0
for (let look = 0; look < 6 && healthy < 3; look++) {
  await new Promise(resolve => setTimeout(resolve, 60_000))
  const health = await agent(`Read the health of ${action.target}, look ${look}.`, { label: `health:${look}`, schema: HEALTH, model: 'haiku' })
  healthy = health && health.errorRate < 0.01 && health.p99Ms < 800 ? healthy + 1 : 0
}
if (healthy < 3) {
  if (action.reversible) await agent(`Undo the ${action.action} of ${action.target}.`, { label: 'undo' })
  return { status: 'not_mitigated', blind }
}

phase('Write up')
const postmortem = await agent(`Write a postmortem with a section "## Actions".\n${JSON.stringify({ cause, action })}`, { label: 'postmortem' })
const actions = (postmortem ?? '').split('## Actions')[1]
const tickets = actions ? await agent(`File a ticket for each:\n${actions}`, { label: 'tickets', model: 'haiku' }) : null
return { status: 'mitigated', blind, postmortem, tickets }
