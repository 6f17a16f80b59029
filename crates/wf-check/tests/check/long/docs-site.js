export const meta = { name: 'docs-site', description: 'Brings a manual up to date with the code' }

function settings(given) {
  const raw = typeof given === 'string' ? JSON.parse(given) : given || {}
  if (!raw.docsDir) throw new Error('docsDir is required')
  return { docsDir: raw.docsDir, since: raw.since || null, locales: Array.isArray(raw.locales) ? raw.locales : [], publish: !!raw.publish, maxPages: raw.maxPages ?? 15 }
}
const S = settings(args)
const list = (items, maxItems = 10) => ({ type: 'array', maxItems, items })
const record = properties => ({ type: 'object', additionalProperties: false, required: Object.keys(properties), properties })
const text = { type: 'string' }, flag = { type: 'boolean' }
const API = record({ symbols: list(record({ name: text, change: { enum: ['same', 'added', 'changed', 'removed'] } }), 30) })
const PAGES = record({ pages: list(record({ path: text, mentions: list(text), words: { type: 'integer' }, hasSamples: flag }), 30) })
const SAMPLES = record({ failed: list(record({ line: { type: 'integer' }, error: text })) })
const LINKS = record({ links: list(record({ url: text, status: { type: 'integer' } }), 40) })
const GRADE = record({ grade: { enum: ['A', 'B', 'C', 'D'] }, advice: text })
const gaps = []
const kept = (what, answer) => (answer === null && gaps.push(what), answer)

const [api, site] = await parallel([
  () => S.since ? agent(`List what changed in the public API since ${S.since}.`, { label: 'api-diff', schema: API })
    : agent('List the public API.', { label: 'api', schema: API }),
  () => agent(`List the pages in ${S.docsDir}, with the symbols that each mentions.`, { label: 'pages', schema: PAGES }),
])
if (!api || !site) return { status: 'failed' }
const changeOf = Object.fromEntries(api.symbols.map(symbol => [symbol.name, symbol.change]))
const mentioned = new Set(site.pages.flatMap(page => page.mentions))
const undocumented = api.symbols.filter(symbol => symbol.change !== 'removed' && !mentioned.has(symbol.name))
if (undocumented.length > 10) kept('reference', await agent('Most of the API has no page. Generate a reference.', { label: 'reference' }))
else for (const { name } of undocumented) kept(name, await agent(`Write a page for ${name}.`, { label: `new:${name}` }))

const touched = await pipeline(site.pages.slice(0, S.maxPages), async page => {
  const gone = page.mentions.filter(name => changeOf[name] === 'removed')
  const changed = page.mentions.filter(name => changeOf[name] === 'changed')
  if (gone.length && gone.length === page.mentions.length) {
    return { page, note: await agent(`${page.path} is only about removed things. Delete it and add a redirect.`, { label: `delete:${page.path}` }), deleted: true }
  }
  if (gone.length || changed.length) kept(page.path, await agent(`Update ${page.path} for ${[...gone, ...changed].join(', ')}.`, { label: `update:${page.path}` }))
  if (page.words > 3000) kept(page.path, await agent(`Split ${page.path}.`, { label: `split:${page.path}` }))
  return { page, edited: gone.length + changed.length > 0 }
}, async step => {
  if (step.deleted || !step.page.hasSamples) return step
  const run = kept('samples', await agent(`Run the samples in ${step.page.path}.`, { label: `samples:${step.page.path}`, schema: SAMPLES }))
  if (run?.failed.some(it => /timeout|ECONNREFUSED/.test(it.error))) await agent(`Mark the samples that need a network in ${step.page.path}.`, { label: `offline:${step.page.path}` })
  else if (run?.failed.length) await agent(`Mend the samples in ${step.page.path}.`, { label: `mend:${step.page.path}` })
  return step
})
const edited = touched.filter(it => it?.edited).map(it => it.page.path)
for (const path of edited) {
  const graded = kept('grade', await agent(`Grade ${path} as a newcomer.`, { label: `grade:${path}`, schema: GRADE }))
  if (graded && graded.grade > 'B') await agent(`Rewrite ${path}: ${graded.advice}`, { label: `rewrite:${path}` })
}
if (edited.length && S.locales.length) await parallel(S.locales.map(locale => () => agent(`Translate ${edited.join(', ')} to ${locale}.`, { label: `translate:${locale}` })))
const checked = kept('links', await agent('Check every link.', { label: 'links', schema: LINKS, model: 'haiku' }))
const moved = (checked?.links ?? []).filter(link => link.status === 301), dead = (checked?.links ?? []).filter(link => link.status >= 400)
if (moved.length) await agent(`Follow these redirects: ${moved.map(link => link.url).join(' ')}`, { label: 'moved', model: 'haiku' })
if (dead.length) await agent(`Replace these links: ${dead.map(link => link.url).join(' ')}`, { label: 'dead' })
if (S.publish && !gaps.length && !dead.length) await agent('Build and publish the site.', { label: 'publish' })
return { status: gaps.length ? 'incomplete' : 'done', gaps, edited }
