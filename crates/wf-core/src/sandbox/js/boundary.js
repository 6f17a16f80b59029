// What happens to values as they pass between a script and the client.

const MAX_ITEMS = 4096
const TOOL_LISTS = {
  disallowedTools: ["tool-name strings (e.g. ['Bash', 'Write'])", 'un-narrowed'],
  bashCommandClamp: ['strings', 'un-clamped'],
}

export default function (host, rules) {
  const { parse, stringify } = JSON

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

  function checkLength(list) {
    if (rules.hardenedSandbox && list.length > MAX_ITEMS) {
      throw clientError('Error', `array length ${list.length} exceeds the maximum of ${MAX_ITEMS} supported across the workflow VM boundary`)
    }
  }

  // Only plain data gets across: a Map or a Date arrives as `{}`.
  function copy(value, seen) {
    if (typeof value === 'function') return undefined
    if (typeof value !== 'object' || value === null) return value
    if (seen.has(value)) return seen.get(value)
    const twin = Array.isArray(value) ? [] : {}
    seen.set(value, twin)
    if (Array.isArray(value)) {
      checkLength(value)
      for (let i = 0; i < value.length; i++) twin.push(copy(value[i], seen))
    } else {
      for (const name of Object.keys(value)) {
        const field = value[name]
        if (typeof field !== 'function' && name !== '__proto__') twin[name] = copy(field, seen)
      }
    }
    return twin
  }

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

  // Most calls share their options, so each distinct set is sorted and sent to the host once.
  const optionIds = new Map(), plainOptionsId = host.addOptions('{}')
  function keyedOptionsId(options) {
    const { schema, model, agentType, isolation } = options
    const effort = rules.effortKeyed ? options.effort : undefined
    const isPlain = schema === undefined && model === undefined && agentType === undefined && isolation === undefined
      && effort === undefined && options.disallowedTools === undefined && options.bashCommandClamp === undefined
    if (isPlain) return plainOptionsId
    const keyed = { schema, model, agentType, isolation, effort }
    if (rules.toolListsKeyed) for (const name in TOOL_LISTS) if (name in options) keyed[name] = toolList(options, name)
    const written = stringify(keyed)
    let id = optionIds.get(written)
    if (id === undefined) optionIds.set(written, id = host.addOptions(stringify(sorted(parse(written)))))
    return id
  }

  return { clientError, toText, checkLength, keyedOptionsId, cross: value => rules.hardenedSandbox ? copy(value, new Map()) : value }
}
