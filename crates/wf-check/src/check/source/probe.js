// Added to a copy of a script by probe.rs, which explains the marks. Only function declarations, since those are hoisted.

function __wfxOwner(owner) {
  return __wfxOwner.last = owner
}

// A look-up or a parse that found nothing may only mean that a stub made no sense to it.
function __wfxSaw(value) {
  const isUnsplit = Array.isArray(value) && value.length === 1 && typeof value[0] === 'string'
  if (value == null || value !== value || isUnsplit || (value instanceof Date && isNaN(value))) __wfxSaw.doubt = true
  return value
}

// `owner[key]`. If the script itself spells the key and no key of the owner is made up, a miss is not a stub's doing.
function __wfxAt(owner, key) {
  const value = owner[key]
  const keys = value === undefined && typeof key === 'string' && __wfxWords().includes(` ${key} `) ? Object.keys(owner).join() : ''
  __wfxAt.isSureMiss = typeof owner === 'object' && keys !== '' && !/stub/i.test(keys)
  return __wfxAt.isSureMiss ? value : __wfxSaw(value)
}

// `field` is given if the value was just read from the last owner, and is '[]' if it came from __wfxAt.
function __wfxOrigin(field, value) {
  const owner = __wfxOwner.last, unknown = __wfxSaw.doubt ? 'Lookup' : 'Indirect'
  if (field === null || value !== undefined) return unknown
  if (field === '[]') return __wfxAt.isSureMiss ? 'Script' : unknown
  if (field in Object(owner)) return unknown
  if (typeof owner === 'string') return owner.startsWith('stub-arg') ? 'Script' : 'Text'
  if (typeof owner === 'number') return 'Script'
  const keys = Object.keys(owner).join()
  if (keys === '') return unknown
  if (/stub-(?!arg)/.test(keys)) return 'Lookup'
  return __wfxShapes().includes(keys) && !__wfxHoldsArgs(owner) ? 'Certain' : 'Script'
}

// NaN cannot carry a mark, so the last operand that was surely missing takes the blame for it.
function __wfxOperand(id, field, value) {
  const origin = __wfxOrigin(field, value)
  if (origin === 'Certain' || origin === 'Script') __wfxOperand.missing = [id, origin]
  return value
}

// A negative id stands for the script's own text.
function __wfxShow(id, field, value) {
  const words = ['undefined', 'NaN', '[object'], usual = __wfxOrigin(field, value)
  let text
  try { text = typeof value === 'function' ? '' : `${value}` } catch { return value }
  const blame = word => {
    if (id < 0) return [0, 'Own']
    if (word === '[object') return [id, __wfxHoldsArgs(value) ? 'Script' : 'Certain']
    return (word === 'NaN' && __wfxOperand.missing) || [id, usual]
  }
  // The engine's own error messages use the word too.
  const marked = text.replace(/(?<!' of |not |from null or )undefined(?! is not)|NaN|\[object(?= [A-Z]\w*\])/g, word => {
    const [culprit, origin] = blame(word)
    const kind = ['Own', 'Certain', 'Text', 'Script', 'Indirect', 'Lookup'].indexOf(origin) * words.length + words.indexOf(word)
    return String.fromCharCode(0xF8C0 + kind, 0xE000 + culprit) + word.slice(2)
  })
  return marked === text ? value : marked
}

function __wfxHoldsArgs(value) {
  try { return JSON.stringify(value).includes('stub-arg') } catch { return false }
}
