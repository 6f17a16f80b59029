export const meta = {
  name: 'security-audit',
  description: 'Map the attack surface, hunt until dry, put each finding to a vote, and fix the ones that a human picks',
  whenToUse: 'Before a release, or after a change to authentication. Pass { repo, commit }, then { fix: [ranks] }.',
  phases: [
    { title: 'Map', detail: 'one scout lists the entry points' },
    { title: 'Hunt', detail: 'one finder per lens, until two rounds bring nothing new' },
    { title: 'Verify', detail: 'skeptics try to refute each finding' },
    { title: 'Report' },
    { title: 'Fix', detail: 'only after a human has picked findings' },
  ],
}

// The harness may hand over args as a JSON string.
const input = (() => {
  if (typeof args !== 'string') return args ?? {}
  try {
    return JSON.parse(args)
  } catch (e) {
    throw new Error(`args is not JSON: ${e.message}`)
  }
})()
const { repo, commit, exclude = [], votes: VOTES = 3 } = input
if (!repo || !commit) throw new Error('security-audit needs { repo, commit }')
if (!/^[0-9a-f]{7,40}$/.test(commit)) throw new Error(`commit must be a hash, got ${commit}`)

const MAX_ROUNDS = 3
const MAX_VERIFIED = 6
const RANK = { critical: 0, high: 1, medium: 2, low: 3 }
const LENSES = [
  { key: 'authz', model: 'opus', brief: 'Missing or misplaced permission checks, and ids taken from the request without an owner check.' },
  { key: 'injection', brief: 'Text from a user that reaches SQL, a shell, a template or a file path without being escaped.' },
  { key: 'secrets', model: 'haiku', brief: 'Keys in the source, tokens in logs, and error pages that show configuration.' },
]

const str = description => ({ type: 'string', description })
const obj = (properties, required = Object.keys(properties)) => ({ type: 'object', additionalProperties: false, properties, required })

const SURFACE = obj(
  {
    framework: str('The web framework and its major version'),
    entryPoints: {
      type: 'array',
      items: obj(
        {
          route: str('Method and path, or the name of the queue'),
          handler: str('file:line'),
          auth: { type: 'string', enum: ['none', 'session', 'token', 'unknown'] },
          notes: str('Anything unusual'),
        },
        ['route', 'handler', 'auth'],
      ),
    },
    trustBoundaries: { type: 'array', items: { type: 'string' } },
    advisoriesUrl: { type: ['string', 'null'], format: 'uri' },
  },
  ['framework', 'entryPoints'],
)

const FINDING = obj(
  {
    title: { type: 'string', maxLength: 120 },
    file: str('Relative to the repository root'),
    line: { type: 'integer', minimum: 1 },
    severity: { type: 'string', enum: Object.keys(RANK) },
    cwe: { type: 'string', pattern: '^CWE-\\d+$' },
    evidence: str('The lines that show it, quoted exactly'),
    preconditions: { type: 'array', items: { type: 'string' } },
    suggestion: str('The smallest change that closes it'),
  },
  ['title', 'file', 'severity', 'evidence'],
)
const FINDINGS = obj({ findings: { type: 'array', items: FINDING }, skipped: str('What you had no time to read') }, ['findings'])

const VERDICT = obj(
  {
    refuted: { type: 'boolean' },
    confidence: { type: 'number', minimum: 0, maximum: 1 },
    reason: str('One paragraph, with file:line for each claim'),
    severity: { enum: Object.keys(RANK), description: 'Only if you would grade it differently' },
  },
  ['refuted', 'confidence', 'reason'],
)

const PATCH = obj(
  {
    status: { type: 'string', enum: ['fixed', 'blocked'] },
    branch: { type: 'string' },
    test: obj({ path: { type: 'string' }, failedBefore: { type: 'boolean' } }),
    blocker: { type: 'string' },
  },
  ['status'],
)

const GROUND_RULES = `You are auditing ${repo} at commit ${commit.slice(0, 12)}.

Ground rules:
- This is read-only work. Do not edit, commit, install or start anything.
- Read files with \`git show ${commit}:<path>\`, so that every auditor sees the same code.
- A claim without a file and a quoted line is worth nothing. If you cannot quote it, leave it out.
- Behaviour that the language leaves undefined, a NaN in a price, or "[object Object]" in a log are bugs,
  but they belong here only if someone outside can cause them and gain from it.
- Tests, fixtures and generated code are out of scope${exclude.length ? `, and so are: ${exclude.join(', ')}` : ''}.`

async function withRetry(prompt, opts, tries = 2) {
  let lastError = 'no answer'
  for (let attempt = 1; attempt <= tries; attempt++) {
    try {
      const again = attempt > 1 ? `\n\nAttempt ${attempt}. The last one ended with: ${lastError}` : ''
      const result = await agent(prompt + again, { ...opts, label: attempt > 1 ? `${opts.label}:retry` : opts.label })
      if (result) return result
    } catch (err) {
      lastError = String(err?.message ?? err).slice(0, 200)
    }
  }
  log(`${opts.label} gave up: ${lastError}`)
  return null
}

function hostOf(address) {
  if (typeof URL !== 'undefined') return new URL(address).hostname
  const match = /^https?:\/\/([^/:?#]+)/i.exec(address)
  return match ? match[1] : 'an unknown host'
}

const where = f => (f.line ? `${f.file}:${f.line}` : f.file)
const keyOf = f => `${f.file}|${f.cwe ?? f.title.toLowerCase().replace(/[^a-z0-9]+/g, ' ').trim()}`
const bullets = (items, empty = '(none)') => (items?.length ? items.map(item => `- ${item}`).join('\n') : empty)
const bySeverity = (a, b) => RANK[a.severity] - RANK[b.severity] || a.file.localeCompare(b.file)

phase('Map')
const surface = await withRetry(
  `${GROUND_RULES}

List every way in which data from outside reaches this program: HTTP routes, webhooks, queue consumers, scheduled jobs
that read uploads, and command-line tools that operators run on customer files. For each, find the handler and follow the
middleware chain far enough to say how the caller is authenticated. Say "unknown" rather than guess. Then name the trust
boundaries: places where one tenant's data sits beside another's, or where the service acts with more rights than its caller.`,
  { label: 'map', schema: SURFACE, model: 'sonnet' },
)
if (!surface) return { status: 'failed', reason: 'the scout returned nothing' }

const byAuth = surface.entryPoints.reduce((groups, entry) => {
  ;(groups[entry.auth] ??= []).push(entry)
  return groups
}, {})
const MAP = [
  `Framework: ${surface.framework}`,
  surface.advisoriesUrl && `Advisories are published on ${hostOf(surface.advisoriesUrl)}.`,
  ...Object.entries(byAuth).map(
    ([auth, entries]) => `Authentication "${auth}":\n${bullets(entries.map(e => `${e.route} -> ${e.handler}${e.notes ? ` (${e.notes})` : ''}`))}`,
  ),
  `Trust boundaries:\n${bullets(surface.trustBoundaries)}`,
]
  .filter(Boolean)
  .join('\n\n')

phase('Hunt')
const seen = new Map()
let dry = 0
for (let round = 1; round <= MAX_ROUNDS && dry < 2; round++) {
  const known = [...seen.values()].map(f => `${where(f)}: ${f.title}`)
  const results = await parallel(
    LENSES.map(lens => () =>
      agent(
        `${GROUND_RULES}

${MAP}

Your lens is ${lens.key}. ${lens.brief}

Start from the entry points with the weakest authentication and follow the data inward. Before you report a missing check,
look for it in the middleware, in the base class and in the database's row policies: most false reports come from reading one
file alone. Grade by what a stranger could do today, not by what would be tidy.

This is round ${round}. Do not report these again:
${bullets(known)}

For each finding, write down what the attacker must already have: an account, a role, a guessable id, or a victim who clicks.
Report one finding for each cause, not one for each route that shows it, and name the other routes in the evidence.
Leave out missing headers, rate limits and old dependencies, unless you can show a request that does harm because of them.
If you ran out of time, say which folders you did not open, so that the next round can start there.

An empty list is a good answer if there is nothing more.`,
        { label: `find:${lens.key}:${round}`, phase: 'Hunt', schema: FINDINGS, ...(lens.model && { model: lens.model }) },
      ).then(r => r && r.findings.map(f => ({ ...f, lens: lens.key }))),
    ),
  )
  const before = seen.size
  for (const f of results.filter(Boolean).flat()) {
    const twin = seen.get(keyOf(f))
    if (!twin || RANK[f.severity] < RANK[twin.severity]) seen.set(keyOf(f), f)
  }
  dry = seen.size === before ? dry + 1 : 0
  log(`round ${round}: ${seen.size - before} new, ${Math.round(budget.spent() / 1000)}k tokens so far`)
}

const ranked = [...seen.values()].sort(bySeverity)
const candidates = ranked.slice(0, MAX_VERIFIED)
if (!candidates.length) return { status: 'clean', entryPoints: surface.entryPoints.length }

phase('Verify')
const ANGLES = [
  'Reachability: can a request from outside get to this line at all, with the configuration that ships?',
  'Defences: is the value checked, escaped or replaced somewhere between the entry point and this line?',
  'Impact: suppose that it works. Does the caller gain anything that they did not already have?',
]
const judged = await parallel(
  candidates.map((f, n) => async () => {
    const ballots = await parallel(
      Array.from({ length: VOTES }, (_, i) => () =>
        agent(
          `${GROUND_RULES}

Another auditor claims the following. Your job is to refute it.

Title: ${f.title}
Where: ${where(f)}
Class: ${f.cwe || 'not given'}
Evidence:
\`\`\`
${f.evidence}
\`\`\`
It assumes:
${bullets(f.preconditions)}

${ANGLES[i % ANGLES.length]}

If you are unsure after reading the code, answer refuted=true with a low confidence.`,
          { label: `verify:${n}:${i}`, phase: 'Verify', schema: VERDICT },
        ).catch(() => null),
      ),
    )
    const cast = ballots.filter(Boolean)
    const upheld = cast.filter(v => !v.refuted)
    const confidence = upheld.length ? upheld.reduce((sum, v) => sum + v.confidence, 0) / upheld.length : 0
    const regraded = upheld.map(v => v.severity).filter(Boolean).sort((a, b) => RANK[b] - RANK[a])[0]
    return { ...f, severity: regraded ?? f.severity, confidence, stands: upheld.length * 2 > cast.length, reasons: cast.map(v => v.reason) }
  }),
)
const confirmed = judged.filter(f => f?.stands).sort(bySeverity)
const dismissed = judged.filter(f => f && !f.stands)

phase('Report')
const counts = Object.fromEntries(Object.keys(RANK).map(level => [level, confirmed.filter(f => f.severity === level).length]))
const table = confirmed.map((f, i) => `| ${i + 1} | ${f.severity} | ${where(f)} | ${f.title} | ${(f.confidence * 100).toFixed(0)}% |`)
const report = await agent(
  `Write the audit report for ${repo}, for an engineering lead who has ten minutes.

Open with the one thing to do today. Then give this table unchanged, then a short section for each row: what goes wrong,
who can cause it, and the fix. Close with what was not looked at. Do not add findings, and do not soften any.

Totals: ${counts.critical} critical, ${counts.high} high, ${counts.medium} medium, ${counts.low} low.
${ranked.length - candidates.length} more were found and not verified.

| # | Severity | Where | What | Confidence |
|---|---|---|---|---|
${table.join('\n')}

Details:
${JSON.stringify(confirmed, null, 2)}

Dismissed, for an appendix of one line each:
${bullets(dismissed.map(f => `${f.title}: ${f.reasons[0] ?? 'no vote was cast'}`))}`,
  { label: 'report', model: 'opus' },
)
const headline = report?.match(/^#+\s*(.+)$/m)?.[1] ?? 'Security audit'

// A human reads the report, then resumes with the rows to fix.
if (!Array.isArray(input.fix)) {
  return { status: 'awaiting-choice', headline, report, next: 'Resume with { fix: [1, 2] }, or { fix: [] } to stop.' }
}

phase('Fix')
const chosen = [...new Set(input.fix)].map(rank => confirmed[rank - 1]).filter(Boolean)
const outcomes = await Promise.allSettled(
  chosen.map(f =>
    agent(
      `Fix this in ${repo}, on a new branch from ${commit}.

${f.title} (${f.severity}) at ${where(f)}
${f.suggestion ? `The auditor suggests: ${f.suggestion}` : 'No fix was suggested.'}
${input.note ? `The reviewer adds: ${input.note}` : ''}

First write a test that fails because of the flaw, and run it to see it fail. Then make the smallest change that passes it.
Do not tidy the code around it. Keep the details out of the commit message: the repository may be public.
If the fix needs a decision about the product, stop, and answer "blocked" with the question.`,
      { label: `fix:${f.file.split('/').pop()}`, schema: PATCH, isolation: 'worktree' },
    ),
  ),
)
const patches = outcomes.map((outcome, i) => ({
  title: chosen[i].title,
  ...(outcome.status === 'fulfilled' && outcome.value ? outcome.value : { status: 'blocked', blocker: 'the agent died' }),
}))
const fixed = patches.filter(p => p.status === 'fixed' && p.branch)
if (fixed.length) {
  await agent(
    `Open one draft pull request for each of these branches, titled "${headline}" and a number. Say in each whether its
test was seen to fail before the change; where it was not, ask the reviewer to check that first.

${fixed.map(p => `- ${p.branch}: ${p.test?.failedBefore ? `${p.test.path} failed before` : 'no failing test was seen'}`).join('\n')}`,
    { label: 'pull-requests', model: 'haiku' },
  )
}
return { status: 'done', counts, fixed: fixed.map(p => p.branch), blocked: patches.filter(p => p.status === 'blocked'), tokens: budget.spent() }
