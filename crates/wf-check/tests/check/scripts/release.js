export const meta = {
  name: 'release-train',
  description: 'Cut a release: read the changes, choose the version, write notes, get CI green, publish and watch the rollout',
  phases: [{ title: 'Collect' }, { title: 'Notes' }, { title: 'Stabilise' }, { title: 'Publish' }, { title: 'Watch' }],
};

// args: { repo, since, today, targets: [{ name, command }], notesFeedback?, go? }
// Also accepted as typed after a slash command: "repo=acme/tides since=v1.4.2 today=2026-05-01".
function parseArgs(raw) {
  if (raw && typeof raw === 'object') return raw;
  const text = String(raw ?? '').trim();
  if (text.startsWith('{')) return JSON.parse(text);
  return Object.fromEntries([...text.matchAll(/(\w+)=(\S+)/g)].map(([, key, value]) => [key, value]));
}
const cfg = { branch: 'main', targets: [{ name: 'linux', command: 'make test' }], ...parseArgs(args) };
for (const key of ['repo', 'since', 'today']) {
  if (!cfg[key]) throw new Error('release-train: missing ' + key);
}

const MAX_FIX_ROUNDS = 2;
const MAX_POLLS = 3;
const BATCH = 10;
const KINDS = ['breaking', 'feature', 'fix', 'internal'];
const HEADINGS = { breaking: 'Breaking changes', feature: 'New', fix: 'Fixed', internal: 'Under the hood' };

const COMMITS_SCHEMA = {
  type: 'object',
  required: ['head', 'currentVersion', 'commits'],
  properties: {
    head: { type: 'string', pattern: '^[0-9a-f]{40}$' },
    currentVersion: { type: 'string', description: 'As in the manifest, such as 1.4.2' },
    commits: {
      type: 'array',
      maxItems: 30,
      items: {
        type: 'object',
        required: ['sha', 'subject', 'author'],
        properties: {
          sha: { type: 'string' },
          subject: { type: 'string' },
          author: { type: 'object', required: ['name'], properties: { name: { type: 'string' }, login: { type: 'string' } } },
          pr: { type: ['integer', 'null'] },
        },
      },
    },
  },
};

const CHANGES_SCHEMA = {
  type: 'object',
  required: ['changes'],
  properties: { changes: { type: 'array', items: { $ref: '#/definitions/change' } } },
  definitions: {
    change: {
      type: 'object',
      required: ['sha', 'kind', 'summary'],
      properties: {
        sha: { type: 'string', description: 'Copied from the list' },
        kind: { type: 'string', enum: KINDS },
        summary: { type: 'string', minLength: 10 },
        migration: { type: 'string', description: 'Only for breaking changes' },
      },
    },
  },
};

const CRITIQUE_SCHEMA = {
  type: 'object',
  required: ['scores', 'problems'],
  properties: {
    scores: {
      type: 'object',
      required: ['accuracy', 'clarity'],
      properties: { accuracy: { type: 'integer', minimum: 1, maximum: 5 }, clarity: { type: 'integer', minimum: 1, maximum: 5 } },
    },
    problems: { type: 'array', items: { type: 'object', required: ['quote', 'why'], properties: { quote: { type: 'string' }, why: { type: 'string' } } } },
  },
};

const CI_SCHEMA = {
  type: 'object',
  required: ['passed'],
  properties: {
    passed: { type: 'boolean' },
    failures: {
      type: 'array',
      items: { type: 'object', required: ['test', 'output'], properties: { test: { type: 'string' }, output: { type: 'string' }, flaky: { type: 'boolean' } } },
    },
  },
};

const HEALTH_SCHEMA = {
  type: 'object',
  required: ['state', 'metrics'],
  properties: {
    state: { enum: ['rolling', 'healthy', 'degraded'] },
    metrics: { type: 'object', additionalProperties: { type: 'number' } },
    incident: { anyOf: [{ type: 'null' }, { type: 'object', required: ['summary'], properties: { summary: { type: 'string' } } }] },
  },
};

class Halt extends Error {
  constructor(stage, why) {
    super(`${stage}: ${why}`);
    this.stage = stage;
  }
}
const must = (value, stage) => {
  if (value == null) throw new Halt(stage, 'the agent returned nothing');
  return value;
};
const chunk = (list, size) => Array.from({ length: Math.ceil(list.length / size) }, (_, i) => list.slice(i * size, (i + 1) * size));
const tail = (text, lines = 40) => text.split('\n').slice(-lines).join('\n');
const clone = typeof structuredClone === 'function' ? structuredClone : (value) => JSON.parse(JSON.stringify(value));
const section = (title, body) => (body ? '## ' + title + '\n' + body + '\n\n' : '');

function bump(version, kinds) {
  const parts = version.match(/(\d+)\.(\d+)\.(\d+)/) || [null, 0, 0, 0];
  const [major, minor, patch] = parts.slice(1).map(Number);
  if (kinds.has('breaking')) return major === 0 ? `0.${minor + 1}.0` : `${major + 1}.0.0`;
  return kinds.has('feature') ? `${major}.${minor + 1}.0` : `${major}.${minor}.${patch + 1}`;
}

const PREAMBLE = [
  `You are one step of the release of ${cfg.repo}, from the branch ${cfg.branch}. Today is ${cfg.today}.`,
  'Do your step and no other: later steps depend on finding the repository as you were told to leave it.',
  'Never force-push, never delete a tag, and never skip a hook with --no-verify.',
  'If a command asks for a password or a one-time code, stop and say so. Do not look for one.',
].join('\n');

const state = { stages: [], warnings: [] };

async function collect() {
  phase('Collect');
  const history = must(
    await agent(
      PREAMBLE +
        '\n\nList the commits in `' + cfg.since + '..' + cfg.branch + '`, oldest first, following first parents only. ' +
        'For a squashed merge, take the pull request number from the end of the subject. Leave out commits by bots that ' +
        'only raise a dependency, and any commit that was reverted within the range, together with its revert.',
      { label: 'history', model: 'haiku', schema: COMMITS_SCHEMA },
    ),
    'collect',
  );
  const batches = await parallel(
    chunk(history.commits, BATCH).map((batch, i) => () =>
      agent(
        `${PREAMBLE}

Read the diff of each commit below with \`git show\`, and say what it changes for someone who uses the product.
Subjects mislead: a "refactor" that renames a public option is breaking, and a "feat" behind a flag that is off is internal.
Write each summary as one sentence in the present tense, naming the command or option, with no word about how it was done.
For a breaking change, also say exactly what a user must edit. A changed default, a dropped platform and a stricter
check of input all count as breaking, however small the diff.

${batch.map((c) => `${c.sha.slice(0, 8)} ${c.subject}${c.pr ? ` (#${c.pr})` : ''}`).join('\n')}`,
        { label: `classify:${i + 1}`, schema: CHANGES_SCHEMA },
      ),
    ),
  );
  const lost = batches.filter((b) => !b).length;
  if (lost) state.warnings.push(`${lost} of ${batches.length} batches were not classified`);
  const bySha = new Map(history.commits.map((c) => [c.sha.slice(0, 8), c]));
  const changes = batches
    .flatMap((b) => b?.changes ?? [])
    .map((change) => ({ ...change, pr: bySha.get(change.sha.slice(0, 8))?.pr }));
  const thanks = [...new Set(history.commits.map(({ author }) => (author.login ? '@' + author.login : author.name)))].sort();
  return { head: history.head, changes, thanks, version: bump(history.currentVersion, new Set(changes.map((c) => c.kind))) };
}

async function writeNotes({ changes, thanks, version }) {
  phase('Notes');
  const outline = KINDS.map((kind) =>
    section(
      HEADINGS[kind],
      changes
        .filter((c) => c.kind === kind)
        .map((c) => `- ${c.summary}${c.pr ? ` (#${c.pr})` : ''}${c.migration ? `\n  To upgrade: ${c.migration}` : ''}`)
        .join('\n'),
    ),
  ).join('');
  let best = null;
  let advice = '';
  for (const attempt of [1, 2]) {
    const draft = await agent(
      `Write the release notes for version ${version} of ${cfg.repo}, between <notes> and </notes>.

Lead with the change that most users will notice. Merge entries that describe one change, keep every pull request number,
and put upgrade steps in code blocks. No adjectives of praise, no emoji, and nothing that the outline does not support.

${outline}Thank: ${thanks.join(', ')}${advice}`,
      { label: `notes:${attempt}` },
    );
    if (!draft) continue;
    const text = (draft.match(/<notes>([\s\S]*?)<\/notes>/) || [])[1]?.trim() || draft;
    const critique = await agent(
      `Compare these release notes with their outline, as a user who is about to upgrade on a Friday. Quote each sentence that
claims more than the outline does, or that would leave you unsure whether you must change anything.\n\n${text}\n\n---\n${outline}`,
      { label: `critique:${attempt}`, schema: CRITIQUE_SCHEMA },
    ).catch((e) => {
      state.warnings.push(`critique failed: ${e.message}`);
      return null;
    });
    const score = critique ? Math.min(...Object.values(critique.scores)) : 0;
    if (!best || score > best.score) best = { text, score };
    if (!critique || score >= 4) break;
    advice = `\n\nThe last draft scored ${score}/5:\n` + critique.problems.map((p) => `- "${p.quote}": ${p.why}`).join('\n');
  }
  return must(best, 'notes').text;
}

async function stabilise(head) {
  phase('Stabilise');
  let red = clone(cfg.targets);
  for (let round = 0; ; round++) {
    const runs = await Promise.all(
      red.map((target) =>
        agent(
          `${PREAMBLE}\n\nOn the release branch, which started at ${head}, run \`${target.command}\` for ${target.name}. Change nothing.
Run each failing test once more by itself, and call it flaky only if it then passes. Give the end of the output unedited.`,
          { label: `ci:${target.name}:${round}`, model: 'haiku', schema: CI_SCHEMA },
        )
          .then((run) => ({ target, passed: run.passed, failures: run.failures ?? [] }))
          .catch((error) => ({ target, passed: false, failures: [{ test: '(the run itself)', output: String(error) }] })),
      ),
    );
    const broken = runs.filter((run) => !run.passed);
    if (broken.length === 0) return round;
    if (round === MAX_FIX_ROUNDS) throw new Halt('stabilise', broken.map((run) => run.target.name).join(', ') + ' still red');
    red = broken.map((run) => run.target);
    const failures = broken.flatMap((run) => run.failures.filter((f) => !f.flaky).map((f) => ({ ...f, on: run.target.name })));
    await agent(
      `${PREAMBLE}

These tests fail on the release branch. Find the cause of each and commit the smallest fix. Do not skip, delete or loosen
a test. If the cause is a feature that is not ready, revert that feature and say so.

${failures.map((f) => `### ${f.test} on ${f.on}\n${tail(f.output)}`).join('\n\n')}`,
      { label: `repair:${round + 1}` },
    );
  }
}

async function watch(version) {
  phase('Watch');
  let polls = 0;
  let health;
  do {
    health = await agent(
      `${PREAMBLE}\n\nWait five minutes, then read the rollout dashboard for ${version} (check ${++polls} of ${MAX_POLLS}).
Compare error rate and latency with the same hour last week. One noisy minute is not "degraded"; three in a row are.`,
      { label: `health:${polls}`, model: 'haiku', schema: HEALTH_SCHEMA },
    );
  } while (polls < MAX_POLLS && (!health || health.state === 'rolling'));
  switch (health?.state) {
    case 'healthy':
      return 'released';
    case 'degraded': {
      const figures = Object.entries(health.metrics).map(([name, value]) => `${name} = ${value.toFixed(2)}`);
      await agent(
        `${PREAMBLE}\n\nPause the rollout of ${version}; do not roll it back. Then open an incident with these facts and no guess
at the cause.\n${health.incident?.summary ?? 'No summary was given.'}\n${figures.join('\n')}`,
        { label: 'pause' },
      );
      return 'paused';
    }
    default:
      return 'still-rolling';
  }
}

try {
  const release = await collect();
  if (release.changes.every((c) => c.kind === 'internal')) return { status: 'nothing-to-release', ...state };
  let notes = await writeNotes(release);
  state.stages.push('notes');

  // First gate: a maintainer reads the notes, and answers with edits or with "ok".
  if (cfg.notesFeedback === undefined) return { status: 'review-notes', version: release.version, notes, ...state };
  if (!/^(ok|lgtm)$/i.test(cfg.notesFeedback.trim())) {
    const prompt = `Apply the maintainer's edits to these notes, and change nothing else.\n\nEdits: ${cfg.notesFeedback}\n\n${notes}`;
    notes = (await agent(prompt, { label: 'notes:edit' })) ?? notes;
  }
  const repairs = await stabilise(release.head);
  state.stages.push('stabilise');

  // Second gate: publishing cannot be undone.
  if (cfg.go !== true) return { status: 'ready', version: release.version, repairs, ...state };
  phase('Publish');
  const published = await agent(
    `${PREAMBLE}

Set the version to ${release.version}, put these notes at the top of CHANGELOG.md under today's date, commit, tag, and push the
tag. If the tag already exists, an earlier attempt got this far: check that it points at the release branch and go on.
End your answer with the address of the release page on a line of its own.

${notes}`,
    { label: 'publish', model: 'sonnet' },
  );
  const url = must(published, 'publish').match(/https:\/\/\S+/g)?.at(-1) ?? null;
  return { status: await watch(release.version), version: release.version, url, ...state };
} catch (error) {
  if (!(error instanceof Halt)) throw error;
  return { status: 'halted', stage: error.stage, reason: error.message, ...state };
} finally {
  log(`spent ${budget.spent()} tokens` + (budget.total ? ` of ${budget.total}` : ''));
}
