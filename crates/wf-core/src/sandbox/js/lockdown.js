// Leaves a script the client's set of built-ins: no clock, no randomness, nothing that can be patched.

const CLOCK = 'Date.now() / new Date() are unavailable in workflow scripts (breaks resume). Stamp results after the workflow returns, or pass timestamps via args.'
const RANDOM = 'Math.random() is unavailable in workflow scripts (breaks resume). For N independent samples, include the index in the agent label or prompt.'
const NOT_IN_THE_CLIENT = ['queueMicrotask', 'performance', 'InternalError', 'DOMException', 'atob', 'btoa']
const GONE_WHEN_HARDENED = ['WeakRef', 'FinalizationRegistry', 'Atomics', 'SharedArrayBuffer']
const ERRORS = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, AggregateError, SuppressedError]
const FROZEN = [
  ...ERRORS, Object, Function, Array, RegExp, Iterator, Promise, Map, Set, WeakMap, WeakSet, ArrayBuffer, DataView,
  Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array, Float32Array, Float64Array,
  BigInt64Array, BigUint64Array,
]
const FROZEN_WHEN_HARDENED = [String, Number, Boolean, Symbol, BigInt, Math, JSON, Reflect, Proxy]

function trapNondeterminism() {
  const refuse = message => { throw new Error(message) }
  const RealDate = Date
  Math.random = () => refuse(RANDOM)
  RealDate.now = () => refuse(CLOCK)
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => refuse(CLOCK),
    construct: (target, values, newTarget) => values.length ? Reflect.construct(target, values, newTarget) : refuse(CLOCK),
  })
}

function forbidCodeFromStrings() {
  const refuse = () => { throw new EvalError('Code generation from strings disallowed for this context') }
  globalThis.eval = refuse
  for (const sample of [function () {}, async function () {}, function* () {}, async function* () {}]) {
    const prototype = Object.getPrototypeOf(sample)
    Object.defineProperty(prototype, 'constructor', { value: new Proxy(prototype.constructor, { apply: refuse, construct: refuse }) })
  }
  globalThis.Function = Function.prototype.constructor
}

// A frozen prototype would otherwise make `error.name = …` fail on its instances.
function letInstancesOverride(prototype, names) {
  for (const name of names) {
    const value = prototype[name]
    Object.defineProperty(prototype, name, {
      get: () => value,
      set(own) { if (this !== prototype) Object.defineProperty(this, name, { value: own, writable: true, enumerable: true, configurable: true }) },
    })
  }
}

export default function (rules) {
  for (const name of NOT_IN_THE_CLIENT) delete globalThis[name]
  trapNondeterminism()
  if (rules.hardenedSandbox) {
    for (const name of GONE_WHEN_HARDENED) delete globalThis[name]
    forbidCodeFromStrings()
  }
  letInstancesOverride(Object.prototype, Object.getOwnPropertyNames(Object.prototype).filter(name => name !== '__proto__'))
  letInstancesOverride(Function.prototype, ['toString', 'constructor'])
  letInstancesOverride(Array.prototype, ['toString'])
  letInstancesOverride(Date.prototype, ['toString', 'toLocaleString', 'valueOf', 'constructor'])
  letInstancesOverride(Error.prototype, ['toString'])
  for (const error of ERRORS) letInstancesOverride(error.prototype, ['name', 'message', 'constructor'])
  for (const builtIn of [...FROZEN, Date, ...(rules.hardenedSandbox ? FROZEN_WHEN_HARDENED : [])]) {
    Object.freeze(builtIn)
    Object.freeze(builtIn.prototype)
  }
}
