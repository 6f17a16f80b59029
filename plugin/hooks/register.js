// Passes Claude Code's events to `wfx live`, and carries out its orders. It decides nothing.
//
// A mod cannot write to a running process, so events go into numbered files in a folder that wfx names. Orders come
// back as lines of its output. This is one file because Claude Code follows `$` only within the hooks module.

/** @import { Api, Link, On, Order, Reply, ToolCall } from './mods.js' */

const PACKAGES = ['linux-x64/wfx', 'linux-arm64/wfx', 'darwin-arm64/wfx', 'darwin-x64/wfx', 'win32-x64/wfx.exe']
/** A file that a mod writes may hold 4 MiB. */
const BATCH_CHARS = 500_000
/** A hook has 10 s of its own. Time inside a call to the mods API is not counted. */
const PATIENCE_MS = 2000
/** wfx writes a line every second. */
const SILENCE_MS = 120_000
const NO_PROMPT = /** @type {const} */ ({ decision: 'deny', reason: 'wfx repeats no command that needs a prompt' })

/** @type {Link | undefined} The running `wfx live`. There is one only while a workflow runs. */
let link
/** @type {Map<string, object>} The input of each Workflow call, once settings hooks have changed it. */
const checkedInputs = new Map()
/** @type {Set<string>} The commands that wfx has asked to repeat and Claude Code has marked read-only. */
const readOnly = new Set()

/**
 * The binary of the plugin's own npm package, or else the one on the PATH.
 * @param {Api} $
 */
async function findProgram($) {
  for (const folder of [`${$.plugin.root}/node_modules/@wfx`, `${$.plugin.root}/../@wfx`]) {
    if (!(await $.fs.exists(folder).catch(() => false))) continue
    for (const file of PACKAGES) {
      const tried = await $.process.run([`${folder}/${file}`, '--version']).catch(() => undefined)
      if (tried?.exitCode === 0) return `${folder}/${file}`
    }
  }
  return 'wfx'
}

/** @param {Api} $ */
function connect($) {
  if (link) return link
  /** @type {Link} */
  const own = { program: 'wfx', outbox: [], waiting: new Map(), events: 0, heardAt: Date.now(), launching: 0, wake() {} }
  link = own
  // From a timer, so that the process outlives the hook that needed it, even one that is interrupted.
  $.clock.after(0, () => listen($, own).catch(error => hangUp($, own, error)))
  return own
}

/**
 * Lets every waiting call go on as it would without wfx.
 * @param {Api} $
 * @param {Link} own
 * @param {unknown} cause
 */
function hangUp($, own, cause) {
  if (link !== own) return
  link = undefined
  own.failure = `This workflow is unprotected: no result is reused and no limit holds. \`wfx doctor\` may say more. (${cause})`
  $.ui.log(own.failure)
  $.ui.status(undefined)
  for (const resolve of own.waiting.values()) resolve({})
}

/**
 * @param {Api} $
 * @param {Link} own
 */
async function listen($, own) {
  own.program = await findProgram($)
  let unread = ''
  let errors = ''
  for await (const { stream, text } of $.process.spawn({ argv: [own.program, 'live'] })) {
    own.heardAt = Date.now()
    if (stream !== 'stdout') {
      errors += text
      continue
    }
    const lines = (unread + text).split('\n')
    unread = lines.pop() ?? ''
    for (const line of lines.filter(Boolean)) carryOut($, own, JSON.parse(line)).catch(error => hangUp($, own, error))
  }
  hangUp($, own, errors.trim().slice(0, 300) || 'wfx ended')
}

/**
 * @param {Api} $
 * @param {Link} own
 * @param {string} inbox
 */
async function send($, own, inbox) {
  for (let file = 0; link === own || own.outbox.length > 0; file++) {
    if (own.outbox.length === 0) await new Promise(resolve => (own.wake = () => resolve(undefined)))
    let batch = ''
    while (own.outbox.length > 0 && batch.length < BATCH_CHARS) batch += own.outbox.shift()
    await $.fs.write(`${inbox}/${file}`, `${batch}\n`)
  }
}

/**
 * @param {Link} own
 * @param {string} type
 * @param {object} fields
 */
function post(own, type, fields) {
  own.outbox.push(`${JSON.stringify({ id: ++own.events, at: Date.now(), event: { [type]: fields } })}\n`)
  own.wake()
  return own.events
}

/**
 * Posts an event, and waits for as long as wfx holds back its reply.
 * @param {Api} $
 * @param {Link} own
 * @param {string} type
 * @param {object} fields
 * @returns {Promise<Reply>}
 */
async function request($, own, type, fields) {
  if (link !== own) return {}
  const id = post(own, type, fields)
  /** @type {Promise<Reply>} */
  const replied = new Promise(resolve => own.waiting.set(id, resolve))
  let reply = await new Promise(resolve => {
    const timer = $.clock.after(PATIENCE_MS, () => resolve(undefined))
    void replied.then(resolve).then(() => timer.cancel())
  })
  while (!reply) {
    if (Date.now() - own.heardAt > SILENCE_MS) hangUp($, own, 'wfx does not answer')
    reply = await Promise.race([replied, $.process.run([own.program, 'live', '--nap'], { timeoutMs: SILENCE_MS }).then(() => undefined)])
  }
  return reply
}

/**
 * @param {Api} $
 * @param {Link} own
 * @param {Order} order
 */
async function carryOut($, own, order) {
  // Another mod may refuse what is meant for the model. That is no reason to let go of a limit.
  const untold = (/** @type {unknown} */ error) => $.ui.log(`Claude could not be told: ${error}`)
  switch (order.type) {
    case 'ready':
      return send($, own, order.inbox)
    case 'reply':
      own.waiting.get(order.to)?.(order)
      return own.waiting.delete(order.to)
    case 'status':
      return $.ui.status(order.text ?? undefined)
    case 'log':
      return $.ui.log(order.text)
    case 'append':
      return $.session.append({ message: { type: 'user', content: [{ type: 'text', text: order.text }] } }).catch(untold)
    case 'prompt':
      return $.prompt.submit({ text: order.text }).catch(untold)
    case 'ask': {
      const outcome = await $.ui.ask(order.question, order.options).then(
        answer => ({ answer }),
        error => ({ error: String(error) }),
      )
      return post(own, 'answered', { launch: order.launch, ...outcome })
    }
    case 'stop': {
      const done = await $.tool.call({ tool: 'TaskStop', task_id: order.task }).catch(error => ({ deny: `${error}` }))
      return post(own, 'stopped', { launch: order.launch, error: 'isError' in done ? done.text : done.deny })
    }
    case 'look':
      return post(own, 'looked', { look: order.look, text: await look($, order).catch(() => undefined) })
    case 'idle':
      if (link !== own || own.launching > 0 || own.waiting.size > 0) return
      link = undefined
      return post(own, 'quit', {})
  }
}

/**
 * Repeats a tool call, but only one that Claude Code has marked read-only and would allow without a prompt.
 * @param {Api} $
 * @param {Order & { type: 'look' }} order
 */
async function look($, { tool, input, cwd, wasMarked }) {
  if ((await $.session.cwd()) !== cwd) return undefined
  const { decision } = await $.tool.check({ tool, input })
  if (decision !== 'allow' || !(wasMarked || readOnly.has(String(input.command)))) return undefined
  return (await $.tool.call({ ...input, tool })).text
}

/**
 * @param {Api} $
 * @param {ToolCall} e
 * @param {(e: ToolCall) => Promise<import('./mods.js').ToolResult>} next
 */
async function launch($, e, next) {
  const own = connect($)
  own.launching++
  try {
    const { refusal, startAfresh } = await request($, own, 'launching', {
      launch: e.tool_use_id,
      resumes: e.resumeFromRunId,
      args: e.args,
      session: await $.session.id(),
      root: await $.session.root(),
      cwd: await $.session.cwd(),
      model: await $.session.model(),
      client: (await $.session.version()).version,
      surfaces: await $.session.surfaces(),
      windows: (await $.session.usage()).rateLimits,
    })
    if (refusal) return { deny: refusal }
    const fresh = { ...e }
    delete fresh.resumeFromRunId
    delete fresh.args
    const done = await next(startAfresh ? { ...fresh, ...startAfresh } : e).catch(error => {
      post(own, 'launched', { launch: e.tool_use_id })
      throw error
    })
    const input = checkedInputs.get(e.tool_use_id) ?? e
    const started = done.isError ? undefined : done.result
    const { context = own.failure && `wfx: ${own.failure}` } = await request($, own, 'launched', { launch: e.tool_use_id, input, started })
    return context && started ? { ...done, context: [...(done.context ?? []), context] } : done
  } finally {
    own.launching--
    checkedInputs.delete(e.tool_use_id)
  }
}

/** @param {On} on */
export function register(on) {
  on('tool.call', async ($, e, next) => {
    if (e.tool === 'Workflow') return launch($, e, next)
    const own = link
    if (!own || !e.agentId) return next(e)
    const use = { agent: e.agentId, id: e.tool_use_id, tool: e.tool, command: e.command, path: e.file_path }
    post(own, 'tool-started', use)
    const done = await next(e)
    post(own, 'tool-ended', { ...use, isReadOnly: done.isReadOnly })
    return done
  })

  on('tool.check', async ($, e, next) => {
    if (e.tool === 'Workflow') checkedInputs.set(e.tool_use_id, e.input)
    if (next.origin.plugin !== $.plugin.name || e.tool !== 'Bash') return next(e)
    if (e.isReadOnly) readOnly.add(String(e.input.command))
    const verdict = await next(e)
    // A settings hook can still ask for a prompt after `look` has checked.
    return verdict.decision === 'ask' ? NO_PROMPT : verdict
  })

  on('agent.spawn', async ($, e, next) => {
    const own = link
    if (!own) return next(e)
    const call = e.workflow && { launch: e.tool_use_id, index: e.workflow.agentIndex }
    if (call) await request($, own, 'spawning', { call, prompt: e.prompt, label: e.description })
    const spawned = await next(e)
    post(own, 'spawned', { call, parent: e.parentAgentId, agent: spawned.agentId })
    return spawned
  })

  on('turn.step', async function* ($, e, next) {
    const own = link
    if (!own || !e.agentId) return yield* next(e)
    const { serve } = await request($, own, 'requesting', { agent: e.agentId, step: e.index, model: e.model })
    if (serve) {
      yield* serve.chunks
      return { ...serve.result, turnId: e.turnId, index: e.index }
    }
    const result = yield* next(e)
    post(own, 'requested', { agent: e.agentId, usage: result.usage })
    return result
  })

  on('turn.complete', async (_, e, next) => {
    if (link && e.agentId) post(link, 'completed', { agent: e.agentId, reason: e.reason })
    return next(e)
  })

  on('session.measure', async ($, e, next) => {
    const own = link
    if (own) post(own, 'measured', { windows: (await $.session.usage()).rateLimits })
    return next(e)
  })

  on('prompt.submit', async ($, e, next) => {
    if (!link) return next(e)
    const { context } = await request($, link, 'prompted', { text: e.text.slice(0, 1000) })
    return next(context ? { ...e, context: [...(e.context ?? []), context] } : e)
  })
}
