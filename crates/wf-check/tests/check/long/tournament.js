export const meta = { name: 'tournament', description: 'Several designs compete, and the winner is hardened' }

const brief = typeof args === 'string' ? args : args?.brief
if (!brief || brief.trim().length < 40) throw new Error('Describe the problem in a few sentences.')
const depth = ['quick', 'normal', 'deep'].indexOf(args.depth ?? 'normal')
if (depth < 0) throw new Error('depth is quick, normal or deep')
const STANCES = ['simplest', 'fastest', 'safest', 'cheapest', 'strangest', 'most conventional'].slice(0, 2 + 2 * depth)
const CRITERIA = { correctness: 3, simplicity: 2, cost: 1 }

const DESIGN = { type: 'object', required: ['title', 'body', 'unknowns'], properties: { title: { type: 'string' }, body: { type: 'string' }, unknowns: { type: 'array', maxItems: 4, items: { type: 'string' } } } }
const score = { type: 'integer', minimum: 0, maximum: 10 }
const SCORES = { type: 'object', required: [...Object.keys(CRITERIA), 'fatalFlaw'], properties: { ...Object.fromEntries(Object.keys(CRITERIA).map(name => [name, score])), fatalFlaw: { type: ['string', 'null'] } } }
const ATTACKS = { type: 'object', required: ['attacks'], properties: { attacks: { type: 'array', maxItems: 6, items: { type: 'object', required: ['how', 'harm'], properties: { how: { type: 'string' }, harm: { enum: ['none', 'annoying', 'outage', 'data-loss'] } } } } } }
const RULING = { type: 'object', required: ['index', 'why'], properties: { index: { type: 'integer' }, why: { type: 'string' } } }
const mean = numbers => numbers.reduce((sum, it) => sum + it, 0) / numbers.length
let dead = 0
const alive = answers => (dead += answers.filter(it => !it).length, answers.filter(Boolean))

let designs = alive(await parallel(STANCES.map(stance => () => agent(`Design the ${stance} answer to:\n${brief}`, { label: `design:${stance}`, schema: DESIGN }))))
if (designs.length < 2) {
  const spare = await agent(`Design any sound answer to:\n${brief}`, { label: 'spare', schema: DESIGN })
  if (!spare) return { status: 'failed', dead }
  designs.push(spare)
}
const titles = designs.map(it => it.title.toLowerCase())
if (new Set(titles).size < titles.length) {
  const other = await agent(`These came out alike: ${titles.join(', ')}. Design something else.`, { label: 'different', schema: DESIGN })
  designs = designs.filter((_, n) => titles.indexOf(titles[n]) === n).concat(alive([other]))
}
if (depth === 2) {
  await parallel(designs.flatMap(it => it.unknowns).slice(0, 8).map((unknown, n) => () => agent(`Settle by experiment: ${unknown}`, { label: `spike:${n}` })))
}

const ranked = []
for (const [n, design] of designs.entries()) {
  const cards = alive(await parallel([1, 2, 3].map(judge => () => agent(`Judge ${judge}: score\n${design.body}`, { label: `score:${n}:${judge}`, schema: SCORES }))))
  if (!cards.length) continue
  const totals = cards.map(card => Object.entries(CRITERIA).reduce((sum, [name, weight]) => sum + card[name] * weight, 0) / 6)
  const flaws = cards.map(card => card.fatalFlaw).filter(Boolean)
  if (flaws.length === 1) {
    const upheld = await agent(`One judge says that this is fatal: ${flaws[0]}. Answer YES or NO.`, { label: `appeal:${n}` })
    if (upheld?.trim().toUpperCase().startsWith('YES')) continue
  } else if (flaws.length > 1) continue
  if (Math.max(...totals) - Math.min(...totals) > 4) await agent(`The judges are far apart on ${design.title}. Say why.`, { label: `split:${n}` })
  ranked.push({ ...design, total: mean(totals) })
}
ranked.sort((a, b) => b.total - a.total)
if (!ranked.length || ranked[0].total < 5) {
  return { status: 'rethink', dead, advice: await agent(`No design was good enough. What is wrong with the brief?\n${brief}`, { label: 'rethink' }) }
}

let winner = ranked[0]
if (ranked.length > 1 && winner.total - ranked[1].total < 0.25) {
  const ruling = await agent(`Choose 0 or 1:\n0 ${winner.body}\n1 ${ranked[1].body}`, { label: 'tiebreak', schema: RULING })
  if (ruling?.index === 1) {
    winner = ranked[1]
    await agent(`Carry over what was best in ${ranked[0].title}.`, { label: 'graft' })
  }
}
let body = winner.body, serious = []
for (let round = 1; round <= 1 + depth; round++) {
  const [found] = alive([await agent(`Break this:\n${body}`, { label: `attack:${round}`, schema: ATTACKS })])
  serious = (found?.attacks ?? []).filter(attack => attack.harm === 'outage' || attack.harm === 'data-loss')
  if (!serious.length) break
  body = (await agent(`Harden it against:\n${serious.map(it => it.how).join('\n')}\n\n${body}`, { label: `harden:${round}` })) ?? body
}
if (serious.some(attack => attack.harm === 'data-loss')) await agent(`Write a warning about the risk to data in ${winner.title}.`, { label: 'warning' })
const record = await agent(`Write the decision record for:\n${body}`, { label: 'record' })
if (record && record.length > 600) await agent(`Sum it up in five lines:\n${record}`, { label: 'digest', model: 'haiku' })
return { status: 'decided', title: winner.title, dead, record }
