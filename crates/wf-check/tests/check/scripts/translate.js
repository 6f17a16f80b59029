export const meta = {
  name: 'translate',
  description: 'Translate a manual into several languages with one glossary, and grade each page by translating it back',
  phases: [{ title: 'Glossary' }, { title: 'Translate' }, { title: 'Grade' }],
}

const given = typeof args === 'string' ? JSON.parse(args) : args
const pages = given.pages
const languages = given.languages ?? ['de', 'ja']
const PASS_MARK = given.passMark ?? 4
const stamp = given.date ? new Date(given.date).toISOString().slice(0, 10) : 'undated'

const NAMES = { de: 'German', fr: 'French', ja: 'Japanese', pt: 'Brazilian Portuguese', zh: 'Simplified Chinese' }
const STYLE = {
  de: 'Address the reader as „Sie“. Keep English loanwords only where German developers use them.',
  ja: 'です・ます調で書き、英数字の前後に空白を入れないでください。',
}
const TERMS = {
  type: 'object',
  required: ['terms'],
  properties: { terms: { type: 'array', items: { type: 'string' }, description: 'Words that must be translated one way throughout' } },
}
const GLOSSARY = {
  type: 'object',
  required: ['entries'],
  properties: { entries: { type: 'object', additionalProperties: { type: 'string' }, description: 'From each English term to its translation' } },
}
const GRADE = {
  type: 'object',
  required: ['meaning', 'fluency', 'problems'],
  properties: {
    meaning: { type: 'integer', minimum: 1, maximum: 5 },
    fluency: { type: 'integer', minimum: 1, maximum: 5 },
    problems: { type: 'array', maxItems: 10, items: { type: 'object', properties: { quote: { type: 'string' }, better: { type: 'string' } }, required: ['quote', 'better'] } },
  },
}

const nameOf = code => NAMES[code] ?? code
const target = (page, code) => page.replace(/^docs\//, `docs/${code}/`)
const mean = numbers => numbers.length ? numbers.reduce((sum, number) => sum + number, 0) / numbers.length : 0
const brief = (code, glossary) => `You translate a software manual into ${nameOf(code)}. ${STYLE[code] ?? ''}
Leave code, flags and paths as they are, and with them the words undefined, null and NaN where they name values.
Keep each heading's anchor, so that links still work. Use these terms:
${Object.entries(glossary).map(([term, translation]) => `${term} = ${translation}`).join('\n') || '(none)'}`

phase('Glossary')
const found = await agent(`Read these pages and list the product's own terms:\n${pages.join('\n')}`, { label: 'terms', schema: TERMS }).catch(error => {
  log(`no terms: ${error.message}`)
  return null
})
const terms = found ? found.terms : []
const glossaries = await parallel(languages.map(code => () =>
  agent(`Choose one ${nameOf(code)} word for each term, as the leading products in that market have it:\n${terms.join('\n')}`, { label: `glossary:${code}`, schema: GLOSSARY })
    .then(reply => reply.entries)))

const jobs = languages.flatMap((code, nth) => pages.map(page => ({ code, page, glossary: glossaries[nth] ?? {} })))
const grade = (job, pass) => agent(`Translate ${target(job.page, job.code)} back into English without looking at the original.
Then compare with ${job.page}, and grade meaning and fluency. This is pass ${pass}.`, { label: `grade:${job.code}:${job.page}`, phase: 'Grade', schema: GRADE })

const graded = await pipeline(
  jobs,
  job => agent(`${brief(job.code, job.glossary)}\n\nTranslate ${job.page} into ${target(job.page, job.code)}. Date it ${stamp}.`, { label: `translate:${job.code}:${job.page}`, phase: 'Translate' }),
  (_, job) => grade(job, 1),
  async (first, job) => {
    if (Math.min(first.meaning, first.fluency) >= PASS_MARK) return first
    const problems = first.problems.map(problem => `"${problem.quote}" should be nearer to "${problem.better}"`)
    await agent(`${brief(job.code, job.glossary)}\n\nMend ${target(job.page, job.code)}:\n${problems.join('\n')}`, { label: `mend:${job.code}:${job.page}`, phase: 'Translate' })
    return await grade(job, 2) ?? first
  },
)

const rows = languages.map(code => {
  const own = graded.filter((result, nth) => result && jobs[nth].code === code)
  return { code, pages: own.length, meaning: mean(own.map(result => result.meaning)), fluency: mean(own.map(result => result.fluency)) }
})
const table = rows.map(row => `${nameOf(row.code).padEnd(22)} ${row.pages} pages, meaning ${row.meaning.toFixed(1)}, fluency ${row.fluency.toFixed(1)}`)
const note = await agent(`Tell the maintainers in five lines which translations are fit to publish.\n\n${table.join('\n')}`, { label: 'note', model: 'haiku' })
return { rows, note, lost: jobs.filter((_, nth) => !graded[nth]).map(job => target(job.page, job.code)) }
