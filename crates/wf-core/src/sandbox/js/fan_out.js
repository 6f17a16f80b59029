// parallel() and pipeline(). The tick counts are the client's: they set the order of calls among cached branches.

export default function (host, rules, events, { answer }, { clientError, checkLength, cross }) {
  const { afterTicks, enter, follow, tracksWaits } = events
  const isFunction = value => typeof value === 'function'
  const refuse = message => { throw clientError('TypeError', message) }

  function checkRoom(list) {
    const refusal = list.length && host.refusalAtCap()
    if (refusal) throw clientError(...refusal)
  }

  function take(value, next, fail) {
    follow(value, rules.awaitWrap === 'none' && value instanceof Promise ? 3 : 2, next, fail)
  }

  // `checked` gives the items or throws; `startSlot(item, index, done, fail)` runs one of them.
  function fanOut(kind, script, line, checked, startSlot) {
    const parent = events.lane(), waits = events.waits(), id = host.fork(parent, kind, script, line)
    return answer(finish => host.nextTask(events.defer(() => {
      try {
        const items = checked(), results = new Array(items.length), failures = []
        let running = items.length, gathered = waits
        if (!running) return finish(() => results)
        const end = (index, value) => {
          results[index] = value
          if (tracksWaits) gathered = events.alsoAfter(gathered)
          if (--running) return
          enter(parent, gathered)
          afterTicks(kind === 'parallel' ? 1 : 2, () => finish(() => {
            host.join(id)
            failures.forEach((error, slot) => host.log(`${kind}[${slot}] failed: ${rules.hardenedSandbox ? error?.message ?? error : error}`))
            return cross(results)
          }))
        }
        const firstLane = host.openSlots(id, items.length)
        items.forEach((item, index) => {
          enter(firstLane + index, waits)
          startSlot(item, index, value => end(index, value), error => { failures[index] = error; end(index, null) })
        })
      } catch (error) {
        enter(parent, waits)
        finish(() => { throw error })
      }
    })))
  }

  const parallel = (script, line, thunks) => fanOut('parallel', script, line, () => {
    if (!Array.isArray(thunks)) refuse('parallel() expects an array of functions')
    checkLength(thunks)
    checkRoom(thunks)
    const list = [...thunks]
    if (!list.every(isFunction)) refuse('parallel() expects an array of functions, not promises. Wrap each call: () => agent(...)')
    return list
  }, (thunk, _, done, fail) => {
    let value
    try { value = thunk() } catch (error) {
      if (!rules.thunkThrowGivesNull) throw error
      return afterTicks(3, () => fail(error))
    }
    take(value, done, fail)
  })

  const pipeline = (script, line, items, stages) => fanOut('pipeline', script, line, () => {
    if (!Array.isArray(items)) refuse('pipeline() expects an array as the first argument')
    checkLength(items)
    checkRoom(items)
    if (items.length && !stages.every(isFunction)) refuse('pipeline() stages must be functions: pipeline(items, item => ..., result => ...)')
    return [...items]
  }, (item, index, done, fail) => {
    let stage = 0
    const advance = value => {
      if (value === null || stage === stages.length) return done(value)
      try { take(stages[stage++](value, item, index), advance, fail) } catch (error) { afterTicks(3, () => fail(error)) }
    }
    if (rules.hardenedSandbox && item instanceof Promise) take(item, advance, fail)
    else advance(item)
  })

  return { parallel, pipeline }
}
