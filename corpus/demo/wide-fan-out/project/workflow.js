export const meta = { name: 'wide-fan-out', description: 'Recorded case' }
const files = Array.from({ length: 40 }, (_, i) => `src/part${i + 1}.rs`)
const reviews = await pipeline(files, file => agent(`Review ${file} for races.`, { label: `review:${file}` }))
return await agent(`Summarize:\n${reviews.filter(Boolean).join('\n')}`, { label: 'summary' })
