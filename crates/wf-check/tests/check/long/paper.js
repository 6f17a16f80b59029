export const meta = { name: 'paper', description: 'Checks the claims and references of a manuscript, with agents that answer in marked-up text' }

const words = String(args ?? '').trim().split(/\s+/).filter(Boolean)
const flags = words.filter(word => word.startsWith('--'))
const path = words.find(word => !word.startsWith('--'))
if (!path) return 'Usage: paper FILE [--fix] [--strict]'
const tag = (reply, name) => reply?.match(new RegExp(`<${name}>([\\s\\S]*?)</${name}>`))?.[1]?.trim() ?? null
const bulletsOf = reply => (reply ?? '').split('\n').map(line => line.trim()).filter(line => line.startsWith('- ')).map(line => line.slice(2))
const silent = []

if (/\.(pdf|docx)$/i.test(path)) await agent(`Turn ${path} into Markdown beside it.`, { label: 'convert', model: 'haiku' })
const outline = await agent(`Read ${path}. Give <field>, <language> and <sections>, with a "- " before each section.`, { label: 'outline' })
const sections = bulletsOf(tag(outline, 'sections')).slice(0, 10)
if (!sections.length) return { status: 'failed', why: 'found no sections' }
const language = tag(outline, 'language')
if (language && language !== 'English') await agent(`Translate the abstract from ${language}.`, { label: 'translate' })

const perSection = await pipeline(sections,
  section => agent(`List the claims of "${section}", one a line, as: claim | reference | kind`, { label: `claims:${section}` }),
  reply => reply.split('\n').map(line => line.split('|').map(cell => cell.trim())).filter(cells => cells.length === 3).slice(0, 6),
  (rows, section) => parallel(rows.map(([claim, reference, kind], n) => async () => {
    if (reference === '' || reference === 'none') return { claim, note: await agent(`Find a source for: ${claim}`, { label: `source:${section}:${n}` }), verdict: 'UNSOURCED' }
    if (kind === 'statistical') await agent(`Work out the figures again: ${claim}`, { label: `recompute:${section}:${n}` })
    const reply = await agent(`Does ${reference} support "${claim}"? End with VERDICT: SUPPORTED, WEAK or CONTRADICTED, and CONFIDENCE: 0-100.`, { label: `check:${section}:${n}` })
    if (!reply) return null
    const verdict = /VERDICT:\s*(SUPPORTED|WEAK|CONTRADICTED)/.exec(reply)?.[1]
    const confidence = Number(/CONFIDENCE:\s*(\d+)/.exec(reply)?.[1] ?? 0)
    if (verdict === 'CONTRADICTED' && confidence < 70) await agent(`Give a second opinion on: ${claim}`, { label: `second:${section}:${n}`, model: 'opus' })
    if (reply.includes('RETRACTED')) await agent(`Find what replaced ${reference}.`, { label: `retracted:${section}:${n}` })
    return { claim, verdict }
  })))
perSection.forEach((checked, n) => (!checked || checked.includes(null)) && silent.push(sections[n]))
const claims = perSection.filter(Boolean).flat().filter(Boolean)
const bad = claims.filter(it => it.verdict === 'CONTRADICTED' || it.verdict === 'UNSOURCED' || (flags.includes('--strict') && it.verdict === 'WEAK'))

if (bad.length && flags.includes('--fix')) {
  const edited = await agent(`Soften or remove in ${path}:\n${bad.map(it => it.claim).join('\n')}`, { label: 'edit' })
  if (edited && !/no changes?/i.test(edited)) await agent('Build the manuscript, and see that it still compiles.', { label: 'compile' })
}
if (claims.length && bad.length / claims.length > 0.5) await agent('More than half of the claims fail. Draft a frank letter to the authors.', { label: 'letter' })
let report = await agent(`Write a referee's report. ${silent.length} sections were not fully checked.\n${JSON.stringify(bad)}`, { label: 'report' })
for (let pass = 0; report && pass < 2; pass++) {
  const tone = await agent(`Is this fair and civil? Answer OK, or say what to change.\n${report}`, { label: `tone:${pass}` })
  if (!tone || tone.trim() === 'OK') break
  report = await agent(`Revise: ${tone}\n${report}`, { label: `revise:${pass}` })
}
return { claims: claims.length, bad, silent, report }
