// Async context: the lane that running code belongs to and, if asked for, the calls that it has waited for.
//
// Reactions to one promise run back to back, so a reaction that restores the context, added just before the
// real one, restores it without changing the order of anything that a script can see.

export default function (host, rules, tracksWaits) {
  const nativeThen = Promise.prototype.then
  const enqueue = queueMicrotask
  const isObject = value => Object(value) === value
  const adopt = async value => value
  const wrap = { none: value => value, resolve: value => Promise.resolve(value), adopt }[rules.awaitWrap]

  const newLane = id => {
    const created = { id, enter: () => { lane = created } }
    return created
  }
  let lane = newLane(0)
  // Shared by the reactions of one Promise.all, whose result waits for every one of them.
  let gathering = null

  // Gives a function that brings back the present context, plus whatever settled `source`.
  const capture = !tracksWaits ? () => lane.enter : source => {
    const { enter } = lane, saved = gathering ?? { waits: host.waits() }
    return () => {
      enter()
      const waits = saved.waits = host.resumeAfter(saved.waits, source)
      // Jobs run in the order queued, so all from this one up to the next like it were queued by the code that runs now.
      enqueue(() => host.jobsQueuedBy(waits))
    }
  }

  function restoreWhenSettled(promise) {
    const restore = capture(promise)
    nativeThen.call(promise, restore, restore)
    return promise
  }

  Promise.prototype.then = function then(onFulfilled, onRejected) {
    return nativeThen.call(restoreWhenSettled(this), onFulfilled, onRejected)
  }

  if (tracksWaits) {
    for (const name of ['all', 'allSettled', 'any']) {
      const combine = Promise[name]
      Promise[name] = function (promises) {
        const list = promises?.[Symbol.iterator] ? [...promises] : promises
        gathering = { waits: host.waits() }
        try { return combine.call(this, list) } finally { gathering = null }
      }
    }
  }

  function awaiting(value) {
    if (isObject(value)) return restoreWhenSettled(Promise.resolve(wrap(value)))
    enqueue(capture())
    return value
  }

  function iterating(iterable) {
    const isAsync = iterable[Symbol.asyncIterator] !== undefined
    const iterator = isAsync ? iterable[Symbol.asyncIterator]() : iterable[Symbol.iterator]()
    const unwrap = step => Promise.resolve(wrap(step.value)).then(value => ({ value, done: step.done }))
    const settle = step => rules.awaitWrap !== 'none' ? wrap(step).then(unwrap) : isAsync ? Promise.resolve(step) : unwrap(step)
    const forward = name => iterator[name] && ((...values) => {
      const step = settle(iterator[name](...values))
      return restoreWhenSettled(step)
    })
    return { [Symbol.asyncIterator]: () => ({ next: forward('next'), return: forward('return'), throw: forward('throw') }) }
  }

  // Runs `action` in the present context, this many microtasks from now.
  function afterTicks(ticks, action) {
    if (ticks === 0) return action()
    const restore = capture()
    const tick = () => {
      if (--ticks > 0) return enqueue(tick)
      restore()
      action()
    }
    enqueue(tick)
  }

  return {
    awaiting,
    returning: wrap,
    iterating,
    afterTicks,
    capture,
    laneId: () => lane.id,
    enterNewLane: id => newLane(id).enter(),
    whenSettled: (value, onFulfilled, onRejected) =>
      nativeThen.call(restoreWhenSettled(Promise.resolve(value)), onFulfilled, onRejected),
    // The host adds the call that has ended to the waits without a word to `jobsQueuedBy`.
    noteRejection: promise => tracksWaits && host.noteSettled(promise),
    // Gives a function that adds the present context's waits to those of its earlier callers, and takes on the sum.
    gatherer(waits = 0) {
      return () => { if (tracksWaits) waits = host.alsoAfter(waits) }
    },
  }
}
