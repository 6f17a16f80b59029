// What happens to values as they pass between a script and the client.

const MAX_ITEMS = 4096
const TOOL_LISTS = {
  disallowedTools: ["tool-name strings (e.g. ['Bash', 'Write'])", 'un-narrowed'],
  bashCommandClamp: ['strings', 'un-clamped'],
}

export default function (host, rules) {
  const stringifyAny = JSON.stringify
  JSON.stringify = function stringify(value, replacer, space) {
    const indent = space ?? 0
    const mayBePlain = typeof value === 'object' && (replacer ?? null) === null && Number.isInteger(indent) && indent >= 0 && indent <= 10
    return (mayBePlain && host.stringifyPlain(value, indent)) || stringifyAny(value, replacer, space)
  }

  const { parse, stringify } = JSON, { keys } = Object, { isArray } = Array

  // The client's errors come from another realm, so `instanceof Error` is false for them.
  const clientErrorPrototype = { toString: Error.prototype.toString }
  function clientError(name, message) {
    const hidden = value => ({ value, writable: true, configurable: true })
    return Object.create(clientErrorPrototype, { name: hidden(name), message: hidden(message), stack: hidden(`${name}: ${message}`) })
  }

  function toText(value) {
    if (typeof value === 'string') return value
    return rules.objectsReadAsPlaceholders && Object(value) === value ? `[${typeof value}]` : String(value)
  }

  // For an error that no code of the script will see. Only the language's and the script's own are real errors.
  function swallow(error, lane) {
    if (Error.isError(error)) try { host.swallowed(lane, `${error}`, `${error.stack}`) } catch {}
  }

  function checkLength(list) {
    if (rules.hardenedSandbox && list.length > MAX_ITEMS) {
      throw clientError('Error', `array length ${list.length} exceeds the maximum of ${MAX_ITEMS} supported across the workflow VM boundary`)
    }
  }

  const cross = value => rules.hardenedSandbox ? host.copy(value, MAX_ITEMS, checkLength) : value

  const sorted = value => Array.isArray(value) ? value.map(sorted)
    : typeof value !== 'object' || value === null ? value
    : Object.fromEntries(Object.keys(value).sort().map(name => [name, sorted(value[name])]))

  function toolList(options, name) {
    const list = options[name]
    if (list === undefined) return undefined
    if (!Array.isArray(list) || list.some(entry => typeof entry !== 'string' || !entry || entry !== entry.trim())) {
      const [entries, unrestricted] = TOOL_LISTS[name]
      const got = Array.isArray(list) ? 'an array with non-string, empty, or whitespace-padded entries' : typeof list
      throw clientError('TelemetrySafeError', `agent() opts.${name} must be an array of non-empty ${entries}; got ${got}. Refusing the spawn rather than running it ${unrestricted}.`)
    }
    return list.length ? [...new Set(list)].sort() : undefined
  }

  // Whether `value` would be written as `plain` was, but for the order of keys. A wrong "no" only costs time.
  function isStill(value, plain) {
    if (typeof plain !== 'object' || plain === null || typeof value !== 'object' || value === null) return value === plain
    if (isArray(plain) ? value.length !== plain.length || !isArray(value) : isArray(value) || value.toJSON) return false
    let unmatched = keys(plain).length
    for (let i = 0, names = keys(value); i < names.length; i++) {
      const field = value[names[i]], was = plain[names[i]]
      if (field === undefined) continue
      if (field !== was && !isStill(field, was)) return false
      unmatched--
    }
    return unmatched === 0
  }

  // Most calls share their options, so each distinct set is sorted and sent to the host once. Writing a schema out
  // costs more than the rest of a call, so one that was seen before is only compared: the script may have changed it.
  const lastWithSchema = new Map()
  const optionIds = new Map(), plainOptionsId = host.addOptions('{}')
  function keyedOptionsId(options) {
    const { schema, model, agentType, isolation } = options
    const effort = rules.effortKeyed ? options.effort : undefined
    const isPlain = schema === undefined && model === undefined && agentType === undefined && isolation === undefined
      && effort === undefined && options.disallowedTools === undefined && options.bashCommandClamp === undefined
    if (isPlain) return plainOptionsId
    const keyed = { schema, model, agentType, isolation, effort }
    if (rules.toolListsKeyed) for (const name in TOOL_LISTS) keyed[name] = toolList(options, name)
    const last = lastWithSchema.get(schema)
    if (last && isStill(keyed, last.plain ??= parse(last.written))) return last.id
    const written = stringify(keyed)
    let id = optionIds.get(written)
    if (id === undefined) optionIds.set(written, id = host.addOptions(stringify(sorted(parse(written)))))
    lastWithSchema.set(schema, { written, id })
    return id
  }

  return { clientError, toText, swallow, checkLength, keyedOptionsId, plainOptionsId, cross }
}
