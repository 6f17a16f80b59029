// parallel() and pipeline(). The tick counts are the client's: they set the order of calls among cached branches.
//
// Lanes share their callbacks and are told apart by index, since a closure costs as much as a call's key.

export default function (host, rules, events, { clientError, swallow, checkLength, cross }) {
  const { afterTicks, enter, follow, fulfil, reject, tracksWaits } = events
  const { slice } = Array.prototype
  const promiseTakesLonger = rules.awaitWrap === 'none'
  const refuse = message => { throw clientError('TypeError', message) }

  function checkRoom(list) {
    checkLength(list)
    const refusal = list.length && host.refusalAtCap()
    if (refusal) throw clientError(...refusal)
  }

  function areFunctions(list) {
    for (let i = 0; i < list.length; i++) if (typeof list[i] !== 'function') return false
    return true
  }

  const take = !promiseTakesLonger ? follow : (value, ticks, next, fail, index) =>
    follow(value, value instanceof Promise ? ticks + 1 : ticks, next, fail, index)

  // `checked` gives the items or throws. `starter(items, done, fail)` gives a function that starts the lane at an index.
  function fanOut(kind, script, line, checked, starter) {
    const parent = events.lane(), waits = tracksWaits ? events.waits() : 0, id = host.fork(parent, kind, script, line)
    const promise = events.newAnswer()
    host.nextTask(events.defer(() => {
      try {
        const items = checked(), { length } = items, results = new Array(length).fill(null)
        let running = length, gathered = waits, failures
        if (!running) return fulfil(promise, results)
        const done = (value, index) => {
          results[index] = value
          if (tracksWaits) gathered = events.alsoAfter(gathered)
          if (--running) return
          enter(parent, gathered)
          afterTicks(kind === 'parallel' ? 1 : 2, () => {
            try {
              host.join(id)
              failures?.forEach((error, slot) => host.log(`${kind}[${slot}] failed: ${rules.hardenedSandbox ? error?.message ?? error : error}`))
              fulfil(promise, cross(results))
            } catch (error) { reject(promise, error) }
          })
        }
        const start = starter(items, done, (error, index) => {
          swallow(error, firstLane + index)
          failures ??= []
          failures[index] = error
          done(null, index)
        })
        const firstLane = host.openLanes(id, length)
        for (let index = 0; index < length; index++) {
          enter(firstLane + index, waits)
          start(index)
        }
      } catch (error) {
        enter(parent, waits)
        reject(promise, error)
      }
    }))
    return promise
  }

  const failLater = (fail, error, index) => afterTicks(3, () => fail(error, index))

  const thunkStarter = (thunks, done, fail) => index => {
    let value
    try { value = (0, thunks[index])() } catch (error) {
      if (!rules.thunkThrowGivesNull) throw error
      return failLater(fail, error, index)
    }
    take(value, 2, done, fail, index)
  }

  const parallel = (script, line, thunks) => fanOut('parallel', script, line, () => {
    if (!Array.isArray(thunks)) refuse('parallel() expects an array of functions')
    checkRoom(thunks)
    if (!areFunctions(thunks)) refuse('parallel() expects an array of functions, not promises. Wrap each call: () => agent(...)')
    return slice.call(thunks)
  }, thunkStarter)

  const pipeline = (script, line, items, stages) => fanOut('pipeline', script, line, () => {
    if (!Array.isArray(items)) refuse('pipeline() expects an array as the first argument')
    checkRoom(items)
    if (items.length && !areFunctions(stages)) refuse('pipeline() stages must be functions: pipeline(items, item => ..., result => ...)')
    return slice.call(items)
  }, (items, done, fail) => {
    const nextStage = new Array(items.length).fill(0)
    const advance = (value, index) => {
      const stage = stages[nextStage[index]++]
      if (value === null || stage === undefined) return done(value, index)
      try { take(stage(value, items[index], index), 2, advance, fail, index) } catch (error) { failLater(fail, error, index) }
    }
    return index => rules.hardenedSandbox && items[index] instanceof Promise ? take(items[index], 2, advance, fail, index) : advance(items[index], index)
  })

  return { parallel, pipeline }
}
