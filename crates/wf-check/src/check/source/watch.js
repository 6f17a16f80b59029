// Added to a copy of a script by watch.rs, which reads what these functions log. Only `var` and function declarations,
// since those are hoisted.

/** @type {any[]} The left operand that each probe saw last. */
var __wfxLefts
/** @type {number[]} For each test, bit 1 once it was true and bit 2 once it was false. */
var __wfxSides
/** @type {number[]} How many reports each probe has made. */
var __wfxReports
/** @type {number} Tells this script's probes from those of its children. */
var __wfxScript

/** @param {number} script */
function __wfxStart(script) {
  __wfxLefts = []
  __wfxSides = []
  __wfxReports = []
  __wfxScript = script
}

/**
 * @param {number} probe
 * @param {string} kind
 * @param {object} fields
 */
function __wfxTell(probe, kind, fields) {
  const MOST_REPORTS = 12
  __wfxReports[probe] = (__wfxReports[probe] ?? 0) + 1
  if (__wfxReports[probe] > MOST_REPORTS && kind !== 'side') return
  try {
    /** @type {any} */ (globalThis).log('\u0001' + JSON.stringify({ kind, ...fields }))
  } catch {
    // A value that JSON cannot hold was not made up.
  }
}

/**
 * @param {number} probe
 * @param {string} names The fields and variables in the test.
 * @param {any} value
 * @param {boolean} [side]
 */
function __wfxTest(probe, names, value, side = !!value) {
  const bit = side ? 1 : 2
  if (!(__wfxSides[probe] & bit)) {
    __wfxSides[probe] |= bit
    __wfxTell(probe, 'side', { test: [__wfxScript, probe], side, names })
  }
  return value
}

/**
 * The left side of `??`.
 * @param {number} probe
 * @param {string} names
 * @param {any} value
 */
function __wfxPresent(probe, names, value) {
  return __wfxTest(probe, names, value, value !== undefined && value !== null)
}

/**
 * @param {any} value
 * @returns {value is string}
 */
function __wfxIsMadeUp(value) {
  return typeof value === 'string' && (value.includes('stub-') || value.includes('STUB-'))
}

/**
 * The object of `owner.name`.
 * @param {number} probe
 * @param {number} line
 * @param {string} name
 * @param {any} owner
 */
function __wfxRead(probe, line, name, owner) {
  if (owner === undefined || owner === null || __wfxReports[probe] > 2) return owner
  if (name === 'length' && __wfxIsMadeUp(owner)) __wfxTell(probe, 'measured', { text: owner })
  else if (!(name in Object(owner))) __wfxTell(probe, 'missing', { owner: owner instanceof Promise ? [] : owner, name, line })
  return owner
}

/**
 * A value that the script needs to be of some type.
 * @param {number} probe
 * @param {string} type
 * @param {any} value
 */
function __wfxUse(probe, type, value) {
  if (typeof value === 'string' && (type === 'json' || __wfxIsMadeUp(value))) __wfxTell(probe, 'used', { text: value, as: type })
  return value
}

/**
 * The value that an object pattern takes apart.
 * @param {number} probe
 * @param {number} line
 * @param {string} names
 * @param {any} owner
 */
function __wfxUnpack(probe, line, names, owner) {
  if (owner === undefined || owner === null) return owner
  for (const name of names.split(' ')) if (!(name in Object(owner))) __wfxTell(probe, 'missing', { owner, name, line })
  return owner
}

/**
 * The second argument of `agent()`.
 * @param {number} probe
 * @param {number} line
 * @param {any} options
 */
function __wfxOptions(probe, line, options) {
  if (typeof options !== 'object' || options === null) return options
  const names = Object.keys(options).filter(name => options[name] !== undefined)
  if (__wfxLefts[probe] !== names.join()) __wfxTell(probe, 'options', { script: __wfxScript, line, names })
  __wfxLefts[probe] = names.join()
  return options
}

/**
 * @param {number} probe
 * @param {any} value
 */
function __wfxLeft(probe, value) {
  __wfxLefts[probe] = value
  return value
}

/**
 * The right operand of a comparison, the key of a look-up, or the first argument of a method.
 * @param {number} probe
 * @param {string} operation
 * @param {string} names
 * @param {any} right
 */
function __wfxRight(probe, operation, names, right) {
  const left = __wfxLefts[probe]
  if (__wfxReports[probe] > 12) return right
  if (operation === '==' || operation === '<') __wfxCompare(probe, operation, names, left, right)
  else if (operation === 'in') __wfxLookUp(probe, right, left)
  else if (left instanceof RegExp) __wfxSearch(probe, operation, right, left)
  else if (typeof left === 'string' && operation !== '[]') __wfxSearch(probe, operation, left, right)
  else if (typeof right !== 'function') __wfxLookUp(probe, left, right, operation === '[]')
  return right
}

/**
 * @param {number} probe
 * @param {string} operation
 * @param {string} names
 * @param {any} left
 * @param {any} right
 */
function __wfxCompare(probe, operation, names, left, right) {
  const isPlain = (/** @type {any} */ value) => ['string', 'number', 'boolean'].includes(typeof value)
  const isNoNumber = (/** @type {any} */ value) => value === undefined || Number.isNaN(value) || __wfxIsMadeUp(value)
  if ((typeof left === 'number' && isNoNumber(right)) || (typeof right === 'number' && isNoNumber(left))) {
    __wfxTell(probe, 'odd', {})
  }
  if (!isPlain(left) || !isPlain(right) || (operation === '==' && left === right)) return
  __wfxTell(probe, 'compared', { left, right, names })
}

/**
 * @param {number} probe
 * @param {string} method
 * @param {any} text
 * @param {any} wanted
 */
function __wfxSearch(probe, method, text, wanted) {
  if (typeof text !== 'string' || text.length > 2000) return
  if (wanted instanceof RegExp) {
    if (text.search(wanted) < 0) __wfxTell(probe, 'unmatched', { text, pattern: wanted.source })
  } else if (typeof wanted === 'string' && !text.includes(wanted)) __wfxTell(probe, 'lacks', { text, phrase: wanted, method })
}

/**
 * @param {number} probe
 * @param {any} owner
 * @param {any} key
 * @param {boolean} [isByKey] A list is looked up by index, not searched.
 */
function __wfxLookUp(probe, owner, key, isByKey = true) {
  if (typeof owner !== 'object' || owner === null || !['string', 'number'].includes(typeof key)) return
  const isKeyed = owner instanceof Map || owner instanceof Set
  const isSearched = Array.isArray(owner) && !isByKey
  if (__wfxTest(probe, '', isKeyed ? owner.has(key) : isSearched ? owner.includes(key) : key in owner)) return
  const keys = isKeyed ? [...owner.keys()] : isSearched ? owner : Array.isArray(owner) ? [...owner.keys()] : Object.keys(owner)
  __wfxTell(probe, 'unfound', { key, among: keys.filter(it => typeof it !== 'object').slice(0, 40) })
}
