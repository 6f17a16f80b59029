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

// `field` is given if the value was just read from the last owner. A negative id stands for the script's own text.
function __wfxShow(id, field, value) {
  const owner = __wfxOwner.last, words = ['undefined', 'NaN', '[object']
  let text
  try { text = typeof value === 'function' ? '' : `${value}` } catch { return value }
  const originOf = word => {
    if (word === '[object') return __wfxHoldsArgs(value) ? 'Script' : 'Certain'
    if (field === null || value !== undefined || field in Object(owner)) return __wfxSaw.doubt ? 'Lookup' : 'Indirect'
    if (typeof owner === 'string') return owner.startsWith('stub-arg') ? 'Script' : 'Text'
    const keys = Object.keys(owner).join()
    if (keys === '') return __wfxSaw.doubt ? 'Lookup' : 'Indirect'
    return __wfxShapes().includes(keys) && !__wfxHoldsArgs(owner) ? 'Certain' : 'Script'
  }
  // The engine's own error messages use the word too.
  const marked = text.replace(/(?<!' of |not |from null or )undefined(?! is not)|NaN|\[object(?= [A-Z]\w*\])/g, word => {
    const origin = id < 0 ? 'Own' : originOf(word)
    const kind = ['Own', 'Certain', 'Text', 'Script', 'Indirect', 'Lookup'].indexOf(origin) * words.length + words.indexOf(word)
    return String.fromCharCode(0xF8C0 + kind, 0xE000 + Math.max(id, 0)) + word.slice(2)
  })
  return marked === text ? value : marked
}

function __wfxHoldsArgs(value) {
  try { return JSON.stringify(value).includes('stub-arg') } catch { return false }
}
