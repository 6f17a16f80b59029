// Sends everything that makes a promise call back through the event loop in `events/`, which keeps the async context.

export default function (events, rules, { clientError }) {
  const nativeThen = Promise.prototype.then
  const { beforeReaction, wrap } = events

  function watch(promise, ticket) {
    const settled = () => events.watchedSettled(ticket)
    nativeThen.call(promise, settled, settled)
  }
  events.lend({ watch, clientError })

  Promise.prototype.then = function then(onFulfilled, onRejected) {
    if (this instanceof Promise) beforeReaction(this)
    const next = nativeThen.call(this, onFulfilled, onRejected)
    if (foreign?.has(this)) foreign.add(next)
    return next
  }

  // The first releases hand over promises of their own realm, which `Promise.resolve`, and so `all` and `race`, wrap.
  const foreign = rules.hardenedSandbox ? undefined : new WeakSet(), resolve = Promise.resolve.bind(Promise)
  if (foreign) {
    const nativeResolve = Promise.resolve
    Promise.resolve = function (value) { return foreign.has(value) ? new this(settle => settle(value)) : nativeResolve.call(this, value) }
  }

  // This built-in awaits by itself, out of the rewriter's reach.
  const { fromAsync } = Array
  Array.fromAsync = function (items, map, self) {
    const lane = events.lane(), iterator = items?.[Symbol.asyncIterator]?.()
    const inLane = action => function (...values) { events.enter(lane, events.waits()); return action.apply(this, values) }
    const steps = iterator && { next: inLane(() => iterator.next()), return: iterator.return?.bind(iterator) }
    return fromAsync.call(this, steps ? { [Symbol.asyncIterator]: () => steps } : items, typeof map === 'function' ? inLane(map) : map, self)
  }

  if (events.tracksWaits) {
    for (const name of ['all', 'allSettled', 'any']) {
      const combine = Promise[name]
      Promise[name] = function (promises) {
        const list = promises?.[Symbol.iterator] ? [...promises] : promises
        events.gather(true)
        try { return combine.call(this, list) } finally { events.gather(false) }
      }
    }
  }

  return {
    // For a function of the script API.
    handingOver: action => !foreign ? action : (...values) => {
      const promise = action(...values)
      foreign.add(promise)
      return promise
    },

    iterating(iterable) {
      const isAsync = iterable[Symbol.asyncIterator] !== undefined
      const iterator = isAsync ? iterable[Symbol.asyncIterator]() : iterable[Symbol.iterator]()
      const unwrap = step => resolve(wrap(step.value)).then(value => ({ value, done: step.done }))
      const settle = step => rules.awaitWrap !== 'none' ? wrap(step).then(unwrap) : isAsync ? resolve(step) : unwrap(step)
      const inContext = step => { beforeReaction(step); return step }
      const forward = name => iterator[name] && ((...values) => inContext(settle(iterator[name](...values))))
      // Leaving a loop takes time even where there is nothing to close.
      const close = rules.awaitWrap !== 'none' ? () => inContext(settle({ done: true }))
        : isAsync ? undefined : () => inContext(resolve({ done: true }))
      return { [Symbol.asyncIterator]: () => ({ next: forward('next'), return: forward('return') ?? close, throw: forward('throw') }) }
    },

    // A promise of the script API. `start` gets a function to which it passes, now or later, a function that gives
    // the answer or throws.
    answer(start) {
      const promise = events.newAnswer()
      const finish = produce => {
        try { events.fulfil(promise, produce()) } catch (error) { events.reject(promise, error) }
      }
      try { start(finish) } catch (error) { events.reject(promise, error) }
      return promise
    },
  }
}
