export const meta = {
  name: 'review',
  description: 'Review a pull request along several lines, try to refute each finding, and write up what survives',
  phases: [{ title: 'Scope' }, { title: 'Find' }, { title: 'Verify' }, { title: 'Report' }],
}

// args: { pr, repo, base?, depth?: 'quick' | 'full', ignore?: string[] }
const input = typeof args === 'string' ? JSON.parse(args) : (args ?? {})
if (!input.pr || !input.repo) throw new Error('review needs args.pr and args.repo')
const { pr, repo, base = 'main' } = input
const ignore = input.ignore ?? []
const VOTERS = input.depth === 'quick' ? 1 : 3

const SEVERITIES = ['critical', 'high', 'medium', 'low']
const SCOPE = {
  type: 'object',
  additionalProperties: false,
  required: ['summary', 'files', 'touchesMigrations', 'linesChanged'],
  properties: {
    summary: { type: 'string', description: 'What the change is for, in two sentences' },
    files: {
      type: 'array',
      items: {
        type: 'object',
        required: ['path', 'kind'],
        properties: { path: { type: 'string' }, kind: { type: 'string', enum: ['source', 'test', 'config', 'docs'] } },
      },
    },
    touchesMigrations: { type: 'boolean' },
    linesChanged: { type: 'integer', minimum: 0 },
  },
}
const FINDINGS = {
  type: 'object',
  required: ['findings'],
  properties: {
    findings: {
      type: 'array',
      maxItems: 8,
      items: {
        type: 'object',
        required: ['title', 'file', 'severity', 'evidence'],
        properties: {
          title: { type: 'string', maxLength: 120 },
          file: { type: 'string' },
          line: { type: ['integer', 'null'] },
          severity: { type: 'string', enum: SEVERITIES },
          evidence: { type: 'string', description: 'The code that shows it, quoted' },
          reference: { type: 'string', format: 'uri' },
        },
      },
    },
  },
}
const VERDICT = {
  type: 'object',
  required: ['refuted', 'reason', 'confidence'],
  properties: { refuted: { type: 'boolean' }, reason: { type: 'string' }, confidence: { type: 'number', minimum: 0, maximum: 1 } },
}

const HOUSE_RULES = `You are reviewing pull request #${pr} of ${repo} against ${base}.
Read with \`git diff ${base}...HEAD\` and open whole files when a hunk is not enough.
Change nothing. Do not report style, naming, or anything that the formatter would fix.
${ignore.length ? `Leave out these paths: ${ignore.join(', ')}.` : 'No path is exempt.'}`

const LENSES = [
  {
    key: 'logic',
    ask: `Look for wrong results: a branch that cannot be taken, an index one too far, a value that may be undefined where it is
read, arithmetic that can give NaN, an object that is printed as [object Object], a promise that nobody awaits.`,
  },
  {
    key: 'security',
    ask: `Follow each value that comes from outside to where it is used: a query, a shell, a path, a page. Say who controls it and
what they gain. A finding with no path from an outside value is not one.`,
  },
  {
    key: 'concurrency',
    ask: `Look for state that two requests share, locks that are taken in two orders, and a check that is stale by the time it is
acted on. Describe the interleaving step by step.`,
  },
  {
    key: 'tests',
    ask: `For each changed behaviour, name the test that would fail if the change were undone. Report behaviours that have none,
and tests that cannot fail.`,
  },
]

const hostOf = address => typeof URL === 'function' ? new URL(address).hostname : address.replace(/^\w+:\/\//, '').split('/')[0]
const where = finding => finding.line ? `${finding.file}:${finding.line}` : finding.file
const rank = finding => SEVERITIES.indexOf(finding.severity)

phase('Scope')
const scope = await agent(`${HOUSE_RULES}\n\nList the changed files and say what the change is for.`, { label: 'scope', schema: SCOPE, model: 'haiku' })
if (!scope) return { status: 'failed', stage: 'scope' }
if (!scope.files.some(file => file.kind !== 'docs')) return { status: 'skipped', why: 'only documents changed' }
log(`${scope.files.length} files, ${scope.linesChanged} lines; ${budget.spent()} tokens so far`)

const lenses = [...LENSES]
if (scope.touchesMigrations) {
  lenses.push({ key: 'migration', ask: 'Can the migration run while the old code still serves? Can it be undone? Does it lock a large table?' })
}
const fileList = scope.files.map(file => `- ${file.path} (${file.kind})`).join('\n')

function refute(finding, voter) {
  const source = finding.reference ? `\nThe reviewer cites ${hostOf(finding.reference)}.` : ''
  const prompt = `${HOUSE_RULES}

A reviewer claims: ${finding.title}
At: ${where(finding)}
Evidence: ${finding.evidence}${source}

You are sceptic ${voter + 1} of ${VOTERS}. Try to show that this is wrong, or cannot happen. If you cannot tell, it is refuted.`
  return agent(prompt, { label: `refute:${finding.file}:${voter}`, phase: 'Verify', schema: VERDICT })
}

const reviewed = await pipeline(
  lenses,
  lens => agent(`${HOUSE_RULES}\n\nThe change: ${scope.summary}\n${fileList}\n\n${lens.ask}`, { label: `find:${lens.key}`, phase: 'Find', schema: FINDINGS }),
  (found, lens) => parallel(found.findings.map(finding => async () => {
    if (finding.severity === 'low') return { ...finding, lens: lens.key, votes: [] }
    const votes = await parallel(Array.from({ length: VOTERS }, (_, voter) => () => refute(finding, voter)))
    return { ...finding, lens: lens.key, votes: votes.filter(Boolean) }
  })),
)

const all = reviewed.filter(Boolean).flat().filter(Boolean)
const stands = finding => finding.votes.filter(vote => vote.refuted).length * 2 <= finding.votes.length
const seen = new Set()
const confirmed = all.filter(stands).sort((a, b) => rank(a) - rank(b)).filter(finding => !seen.has(where(finding)) && seen.add(where(finding)))
const missing = lenses.filter((_, index) => !reviewed[index]).map(lens => lens.key)
if (!confirmed.length) return { status: 'clean', examined: all.length, missing }

phase('Report')
const counts = {}
for (const finding of confirmed) counts[finding.severity] = (counts[finding.severity] || 0) + 1
const tally = Object.entries(counts).map(([severity, count]) => count + ' ' + severity).join(', ')
const entries = confirmed.map((finding, index) => `${index + 1}. [${finding.severity}] ${finding.title} (${where(finding)}, ${finding.lens})`)
const report = await agent(`${HOUSE_RULES}

Write the review comment. Lead with whether it can merge. There are ${tally}:
${entries.join('\n')}
${missing.length ? `Say plainly that these passes did not run: ${missing.join(', ')}.` : ''}`, { label: 'report' })

return { status: 'findings', counts, report: report?.trim() ?? entries.join('\n'), tokens: budget.spent() }
