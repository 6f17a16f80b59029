// The globals that a script is given, and the launch itself.

export default function (host, rules, events, { answer, handingOver, iterating }, { clientError, toText, swallow, keyedOptionsId, plainOptionsId, cross }, fanOuts) {
  const { stringify } = JSON, { call } = events
  const StackError = Error

  let notedLine = 0
  const noteLine = (line, value) => { notedLine = line; return value }
  const hooks = [events.awaiting, events.wrap, iterating, noteLine]
  // A call through an alias has no noted line.
  function takeLine() {
    const line = notedLine || host.lineIn(new StackError().stack)
    notedLine = 0
    return line
  }

  // The host throws `[name, message]`.
  const fromHost = error => Array.isArray(error) ? clientError(error[0], error[1]) : error
  const refused = error => answer(() => { throw error })
  const optionalText = value => value === undefined || value === null ? undefined : toText(value)
  // The client ignores this option, so nothing in it may throw.
  function declareReads(options) {
    try {
      const { reads } = options
      if (reads !== undefined) host.declareReads(stringify(typeof reads === 'string' ? [reads] : reads) ?? '')
    } catch { /* It declares nothing. */ }
  }
  const shown = value => {
    if (typeof value === 'string') return value
    try { return stringify(value) ?? '' } catch { return toText(value) }
  }

  const readBudget = () => host.spent(new StackError().stack)
  const total = host.budgetTotal ?? null
  const budget = Object.freeze({ total, spent: readBudget, remaining() { return Math.max(0, (total ?? Infinity) - readBudget()) } })

  // `child` is the name of a child workflow, whose calls all go under one phase.
  function globalsFor(script, args, child) {
    let currentPhase = child && `▸ ${child}`
    const say = text => host.log(child ? `[${child}] ${text}` : text)
    const print = prefix => (...values) => { say(prefix + values.map(shown).join(' ')) }

    function agent(prompt, given) {
      const line = notedLine || takeLine()
      notedLine = 0
      try {
        const text = typeof prompt === 'string' ? prompt : toText(prompt)
        if (given === undefined || given === null) return call(text, plainOptionsId, undefined, currentPhase, script, line)
        const optionsId = keyedOptionsId(given), { label, phase } = given
        const inPhase = child || phase === undefined ? currentPhase : optionalText(phase) ?? currentPhase
        const named = typeof label === 'string' ? label : optionalText(label)
        declareReads(given)
        return call(text, optionsId, named, inPhase, script, line)
      } catch (error) { return refused(error) }
    }

    return {
      log: message => { say(toText(message)) },
      phase: title => { if (!child) currentPhase = toText(title) },
      console: { log: print(''), info: print(''), debug: print(''), error: print('[error] '), warn: print('[warn] ') },
      budget,
      setTimeout(action, delay) {
        const ticket = events.defer(() => { try { action() } catch (error) { swallow(error, events.lane()) } })
        host.setTimer(ticket, Number(delay) || 0)
        return ticket
      },
      clearTimeout: ticket => { if (host.clearTimer(Number(ticket) || 0)) events.cancel(ticket) },
      agent: handingOver(agent),
      parallel: handingOver(thunks => fanOuts.parallel(script, takeLine(), thunks)),
      pipeline: handingOver((items, ...stages) => fanOuts.pipeline(script, takeLine(), items, stages)),
      workflow: handingOver(child ? refuseGrandchild : workflow),
      args,
    }
  }

  const refuseGrandchild = () => answer(() => {
    throw clientError('Error', 'workflow() cannot be called from within a child workflow — nesting is limited to one level. Inline the inner script or call its agents directly.')
  })

  const workflow = (reference, args) => answer(finish => {
    const byName = typeof reference === 'string'
    if (!byName && typeof reference?.scriptPath !== 'string') {
      throw clientError('TypeError', 'workflow() expects a workflow name (string) or {scriptPath: string}')
    }
    const childArgs = cross(args)
    const start = () => {
      let child
      try { child = host.loadChild(byName, byName ? reference : reference.scriptPath) } catch (error) {
        return finish(() => { throw fromHost(error) })
      }
      const [script, name, body] = child
      host.log(`▸ running dynamic workflow ${name}`)
      const end = produce => events.afterTicks(2, () => finish(produce))
      events.follow(body(globalsFor(script, childArgs, name), ...hooks)(), 0, value => end(() => {
        host.log(`▸ ${name} done`)
        return cross(value)
      }), error => end(() => {
        host.log(`▸ ${name} failed: ${describe(error)}`)
        throw clientError(error?.name ?? 'Error', error?.message ?? toText(error))
      }))
    }
    if (!byName) host.afterFileRead(events.defer(start))
    else if (rules.savedChildTicks) events.afterTicks(rules.savedChildTicks, start)
    else host.nextTask(events.defer(start))
  })

  function describe(error) {
    try { return String(error) } catch { return '[object]' }
  }

  function stackOf(error) {
    try { return `${error.stack}` } catch { return '' }
  }

  return function launch(body, args) {
    const globals = globalsFor(0, args)
    Object.assign(globalThis, globals)
    const threw = error => host.threw(describe(error), stackOf(error))
    events.follow(body(globals, ...hooks)(), 0, value => {
      try {
        if (typeof value === 'function') throw clientError('Error', 'workflow result cannot be a function')
        host.returned(stringify(rules.resultCopied ? cross(value) : value))
      } catch (error) { threw(error) }
    }, threw)
  }
}
