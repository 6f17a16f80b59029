export const meta = { name: 'dataset', description: 'Writes, filters and balances examples for a test set' }

const { task, labels, perLabel = 3, stage = 'all', seedFile } = args
if (!task) throw new Error('args.task is required')
if (!Array.isArray(labels) || labels.length < 2) throw new Error('args.labels needs two labels or more')
const runs = name => stage === 'all' || stage === name
const parse = reply => { try { return JSON.parse(reply.replace(/^```\w*\n|\n```$/g, '')) } catch { return null } }
const BATCH = { type: 'object', required: ['examples'], properties: { examples: { type: 'array', maxItems: 6, items: { type: 'object', required: ['text', 'difficulty'], properties: { text: { type: 'string' }, difficulty: { enum: ['easy', 'medium', 'hard'] } } } } } }
const BLIND = { type: 'object', required: ['label', 'sure'], properties: { label: { enum: labels }, sure: { type: 'boolean' } } }
const LEAKS = { type: 'object', required: ['shortcuts'], properties: { shortcuts: { type: 'object', additionalProperties: { type: 'number' } } } }
let failures = 0
const counted = answer => (failures += answer ? 0 : 1, answer)

if (stage === 'report') return agent(`Describe the test set for ${task} as it is on disk.`, { label: 'describe' })
const style = seedFile
  ? counted(await agent(`Describe the style of the examples in ${seedFile}.`, { label: 'style' }))
  : counted(await agent(`Imagine who would write inputs for: ${task}`, { label: 'people' }))
const rubric = parse(counted(await agent(`Define ${labels.join(', ')}. Answer in JSON: {"rules":[{"label","test"}],"overlaps":[]}`, { label: 'rubric' })))
if (!rubric || !Array.isArray(rubric.rules)) return { status: 'failed', failures }
const undefinedLabels = labels.filter(label => !rubric.rules.some(rule => rule?.label === label))
if (undefinedLabels.length) await agent(`The rubric leaves out ${undefinedLabels.join(', ')}. Add them.`, { label: 'complete' })
if (Array.isArray(rubric.overlaps) && rubric.overlaps.length > 0) await agent(`Settle the overlaps: ${JSON.stringify(rubric.overlaps)}`, { label: 'overlaps' })

const kept = Object.fromEntries(labels.map(label => [label, []]))
for (let round = 1; round <= 3 && runs('write'); round++) {
  const short = labels.filter(label => kept[label].length < perLabel).slice(0, 8)
  if (!short.length) break
  if (round === 3) await agent(`${short.join(', ')} keep falling short. Say why.`, { label: 'short' })
  const batches = await parallel(short.map(label => () => agent(`Round ${round}: write examples of ${label}. ${style}`, { label: `write:${label}:${round}`, schema: BATCH })))
  const drafts = batches.flatMap((batch, n) => (counted(batch)?.examples ?? []).map(example => ({ ...example, label: short[n] })))
  const verdicts = await pipeline(drafts,
    draft => agent(`Label this, knowing nothing else: ${draft.text}`, { label: 'blind', schema: BLIND, model: 'haiku' }),
    async (blind, draft) => {
      if (blind.label === draft.label) return 'keep'
      if (blind.sure || draft.difficulty !== 'hard') return 'drop'
      const ruling = await agent(`Is this ${draft.label}? Answer KEEP or DROP.\n${draft.text}`, { label: 'ruling', model: 'opus' })
      return ruling && (/^\W*keep/i.test(ruling) ? 'keep' : 'drop')
    })
  drafts.forEach((draft, n) => counted(verdicts[n]) === 'keep' && kept[draft.label].push(draft))
}
const all = Object.values(kept).flat()
if (runs('write') && !all.length) return { status: 'empty', failures }
if (all.length && all.every(example => example.difficulty === 'easy')) await agent('All examples are easy. Write harder twins.', { label: 'harder' })
if (runs('audit')) {
  const leaks = counted(await agent(`Which words give the label away, and how often?\n${JSON.stringify(all)}`, { label: 'leaks', schema: LEAKS }))
  const worst = Object.entries(leaks?.shortcuts ?? {}).filter(([, share]) => share > 0.6).map(([word]) => word)
  if (worst.length) await agent(`Reword the examples that have: ${worst.join(', ')}`, { label: 'reword' })
}
const sizes = Object.values(kept).map(examples => examples.length)
if (Math.max(...sizes) > 2 * Math.min(...sizes) && Math.min(...sizes) > 0) await agent('Drop examples until the labels are even.', { label: 'balance', model: 'haiku' })
const saved = counted(await agent(`Save as JSON Lines, and give the path.\n${JSON.stringify(all)}`, { label: 'save', model: 'haiku' }))
if (saved?.trim().endsWith('.jsonl')) await agent(`Write a data card for ${saved}.`, { label: 'card' })
return { status: 'done', examples: all.length, failures }
