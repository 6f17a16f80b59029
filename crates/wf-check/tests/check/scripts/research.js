export const meta = {
  name: 'research',
  description: 'Answer a question from the web: split it, search, read, cross-check the claims, and write with citations',
  phases: [{ title: 'Split' }, { title: 'Search' }, { title: 'Read' }, { title: 'Check' }, { title: 'Write' }],
}

const question = typeof args === 'string' ? args : args?.question
if (!question) throw new Error('Give the question as args')
const MAX_SOURCES = 12, MAX_CLAIMS = 20, BATCH = 5, PATIENCE = 20 * 60 * 1000

const ANGLES = {
  type: 'object',
  required: ['angles'],
  properties: {
    angles: {
      type: 'array', minItems: 2, maxItems: 5,
      items: { type: 'object', required: ['name', 'query'], properties: { name: { type: 'string' }, query: { type: 'string' } } },
    },
  },
}
const HITS = {
  type: 'object',
  required: ['hits'],
  properties: {
    hits: {
      type: 'array',
      items: {
        type: 'object',
        required: ['url', 'title', 'relevance'],
        properties: { url: { type: 'string' }, title: { type: 'string' }, relevance: { type: 'integer', minimum: 1, maximum: 5 } },
      },
    },
  },
}
const READING = {
  type: 'object',
  required: ['kind', 'claims'],
  properties: {
    kind: { enum: ['primary', 'secondary', 'opinion', 'unreadable'] },
    published: { type: 'string', nullable: true },
    details: { type: 'object', description: 'Anything else worth keeping' },
    claims: {
      type: 'array',
      items: { type: 'object', required: ['text', 'quote'], properties: { text: { type: 'string' }, quote: { type: 'string' } } },
    },
  },
}
const RULINGS = {
  type: 'object',
  required: ['rulings'],
  properties: {
    rulings: {
      type: 'array',
      items: {
        type: 'object',
        required: ['id', 'holds', 'note'],
        properties: { id: { type: 'string' }, holds: { type: 'boolean' }, note: { type: 'string' } },
      },
    },
  },
}

function normalise(address) {
  try {
    const parsed = new URL(address)
    return parsed.hostname.replace(/^www\./, '') + parsed.pathname
  } catch {
    return address.toLowerCase().replace(/^https?:\/\/(www\.)?/, '').replace(/[?#].*$/, '')
  }
}
const batches = (items, size) => Array.from({ length: Math.ceil(items.length / size) }, (_, nth) => items.slice(nth * size, (nth + 1) * size))
function inTime(work) {
  let timer
  const late = new Promise(resolve => { timer = setTimeout(() => resolve(null), PATIENCE) })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

phase('Split')
const split = await agent('Split this question into angles that different kinds of source would answer.\n\nQuestion: ' + question, { label: 'split', schema: ANGLES })
const angles = split?.angles ?? [{ name: 'direct', query: question }]

phase('Search')
const searches = await Promise.allSettled(angles.map(angle =>
  agent('Search the web for: ' + angle.query + '\nAngle: ' + angle.name + '\nPrefer those who measured it to those who repeat it.', { label: 'search:' + angle.name, schema: HITS, model: 'haiku' })))
const byAddress = new Map()
for (const search of searches) {
  if (search.status !== 'fulfilled' || !search.value) continue
  for (const hit of search.value.hits) if (!byAddress.has(normalise(hit.url))) byAddress.set(normalise(hit.url), hit)
}
const sources = [...byAddress.values()].sort((a, b) => b.relevance - a.relevance).slice(0, MAX_SOURCES)
if (sources.length === 0) return { question, answer: null, why: 'no sources' }

phase('Read')
const readings = await parallel(sources.map((source, nth) => () =>
  inTime(agent(`Read ${source.url} ("${source.title}") with this question in mind: ${question}

Take down each claim that could be checked, with the sentence that makes it. If the page does not load, its kind is unreadable.
Where a term is left undefined by the author, say so; do not supply a meaning.`, { label: `read:${nth + 1}`, schema: READING }))
    .then(reading => reading && reading.kind !== 'unreadable' ? { ...reading, source, nth } : null)))

const claims = readings.filter(Boolean)
  .flatMap(reading => reading.claims.map((claim, nth) => ({ ...claim, id: `s${reading.nth + 1}c${nth + 1}`, reading })))
  .slice(0, MAX_CLAIMS)
if (!claims.length) return { question, answer: null, why: 'no claims' }

phase('Check')
const rulings = (await parallel(batches(claims, BATCH).map((batch, nth) => () =>
  agent(`Look for a second, independent source for each claim, and for one against it. Answer under the same ids.

${batch.map(claim => `${claim.id}: ${claim.text}\n  "${claim.quote}" (${claim.reading.source.url}, ${claim.reading.published ?? 'undated'})`).join('\n')}`,
    { label: `check:${nth + 1}`, schema: RULINGS })))).flatMap(result => result?.rulings ?? [])
const rulingOf = Object.fromEntries(rulings.map(ruling => [ruling.id, ruling]))

phase('Write')
const lines = claims.map(claim => {
  const ruling = rulingOf[claim.id]
  return `- [${claim.reading.nth + 1}] ${claim.text}: ${ruling ? (ruling.holds ? 'holds' : 'fails') + ', ' + ruling.note : 'not checked'}`
})
let answer = await agent(`Answer in at most 400 words, citing by number. Use no claim that fails.\n\nQuestion: ${question}\n\n${lines.join('\n')}`, { label: 'write', model: 'opus' })
for (let pass = 1; answer && pass <= 2; pass++) {
  const critique = await agent(`Does each sentence follow from the claims? Reply APPROVED, or list those that do not.\n\n${answer}\n\n${lines.join('\n')}`, { label: `critique:${pass}` })
  if (!critique || critique.includes('APPROVED')) break
  answer = await agent(`Revise:\n${answer}\n\nObjections:\n${critique}`, { label: `revise:${pass}` }) ?? answer
}
return { question, answer, sources: sources.map(source => source.url) }
