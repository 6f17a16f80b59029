export const meta = { name: 'contracts', description: 'Holds each contract to a playbook of clauses' }

const A = typeof args === 'string' ? JSON.parse(args) : args
const documents = A.documents ?? []
if (documents.length === 0) throw new Error('documents must list one file or more')
const side = (A.side ?? 'buyer').toLowerCase()
if (side !== 'buyer' && side !== 'seller') throw new Error('side is buyer or seller')
const PLAYBOOK = [
  { clause: 'liability', applies: () => true, limit: 1_000_000 },
  { clause: 'data protection', applies: facts => facts.personalData },
  { clause: 'export', applies: facts => !['US', 'GB', 'DE'].includes(facts.country) },
  { clause: 'renewal', applies: facts => facts.months >= 12 },
]
const FACTS = { type: 'object', required: ['kind', 'country', 'months', 'value', 'personalData', 'readable'], properties: { kind: { enum: ['nda', 'services', 'licence', 'other'] }, country: { type: 'string', pattern: '^[A-Z]{2}$' }, months: { type: 'integer' }, value: { type: 'number' }, personalData: { type: 'boolean' }, readable: { type: 'boolean' }, amends: { type: 'string' } } }
const READING = { type: 'object', required: ['present', 'quote', 'favours', 'risk'], properties: { present: { type: 'boolean' }, quote: { type: 'string' }, favours: { enum: ['buyer', 'neither', 'seller'] }, risk: { type: 'integer', minimum: 0, maximum: 3 } } }
const QUOTES = { type: 'object', required: ['notFound'], properties: { notFound: { type: 'array', maxItems: 4, items: { type: 'integer' } } } }

async function review(path) {
  let facts = await agent(`Read ${path} and give its facts.`, { label: `facts:${path}`, schema: FACTS })
  if (facts && !facts.readable) {
    await agent(`Run text recognition on ${path}.`, { label: `ocr:${path}`, model: 'haiku' })
    facts = await agent(`Read the recognized text of ${path} and give its facts.`, { label: `reread:${path}`, schema: FACTS })
  }
  if (!facts?.readable) return { path, status: 'unread' }
  if (facts.kind === 'nda') return { path, status: 'nda', note: await agent(`Compare ${path} with our standard NDA.`, { label: `nda:${path}` }) }
  if (facts.amends && documents.includes(facts.amends)) await agent(`Merge ${path} into ${facts.amends}.`, { label: `consolidate:${path}` })
  const rules = PLAYBOOK.filter(rule => rule.applies(facts))
  const readings = await parallel(rules.map(rule => () => agent(`Find the ${rule.clause} clause in ${path}.`, { label: `clause:${rule.clause}`, schema: READING })))
  if (readings.includes(null)) return { path, status: 'incomplete' }
  const quoted = readings.filter(it => it.present)
  if (quoted.length) {
    const check = await agent(`Which of these are not word for word in ${path}?\n${quoted.map((it, n) => `${n}. ${it.quote}`).join('\n')}`, { label: `quotes:${path}`, schema: QUOTES })
    if (check?.notFound.some(n => quoted[n])) await agent(`Some quotes from ${path} were invented. Read it again.`, { label: `requote:${path}` })
  }
  const edits = []
  for (const [n, reading] of readings.entries()) {
    if (!reading.present) edits.push(await agent(`Draft a ${rules[n].clause} clause for the ${side}.`, { label: `draft:${n}` }))
    else if (reading.favours !== side && reading.favours !== 'neither' && reading.risk >= 2) edits.push(await agent(`Redline: ${reading.quote}`, { label: `redline:${n}` }))
    if (rules[n].limit && facts.value > rules[n].limit && reading.risk === 3) await agent(`Brief outside counsel on ${path}.`, { label: `counsel:${path}`, model: 'opus' })
  }
  if (edits.length >= 3) await agent(`Order these ${edits.length} edits by what to concede first.`, { label: `strategy:${path}` })
  return { path, status: 'reviewed', edits, country: facts.country }
}

const reviews = await parallel(documents.map(path => () => review(path)))
const done = reviews.filter(it => it?.status === 'reviewed')
if (new Set(done.map(it => it.country)).size > 1) await agent('These contracts are under different laws. Say where they conflict.', { label: 'conflicts' })
if (A.deadline && /^\d{4}-\d{2}-\d{2}$/.test(A.deadline)) await agent(`Plan the talks backwards from ${A.deadline}.`, { label: 'timeline' })
const memo = await agent(`Write a memo. ${reviews.length - done.length} documents had no full review.\n${JSON.stringify(reviews)}`, { label: 'memo' })
return { reviews, memo }
