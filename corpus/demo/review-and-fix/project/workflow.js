export const meta = { name: 'review-and-fix', description: 'Review six modules, then fix each' }
const modules = ['auth', 'billing', 'export', 'mail', 'search', 'upload']
const scope = await agent('Scope the release.', { label: 'scope', phase: 'Scope' })
const reviews = await parallel(modules.map(m => () => agent(`Review ${m}.`, { label: `review:${m}`, phase: 'Review' })))
const fixes = await parallel(modules.map(m => () => agent(`Fix ${m}.`, { label: `fix:${m}`, phase: 'Fix' })))
return await agent(`Write the notes for ${fixes.length} fixes.`, { label: 'notes', phase: 'Notes' })
