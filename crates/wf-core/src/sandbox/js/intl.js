// Intl and the locale-dependent methods. Loaded when a script first uses one of them.

const NOT_MODELLED = ['DisplayNames', 'DurationFormat', 'ListFormat', 'Locale', 'PluralRules', 'RelativeTimeFormat', 'Segmenter']

export default function (natives) {
  const { unmodelled } = natives
  const tagOf = locales => {
    const first = Array.isArray(locales) ? locales[0] : locales
    return first === undefined ? undefined : String(first)
  }

  // A comparator asks for the same collator at every step of a sort.
  const made = new Map()
  function make(kind, locales, options, parts) {
    const tag = tagOf(locales), written = options === undefined ? '{}' : JSON.stringify({ ...options })
    const id = `${kind} ${parts} ${tag} ${written}`
    if (!made.has(id)) made.set(id, natives[kind](tag, written, parts))
    return made.get(id)
  }

  const collator = (locales, options) => {
    const compare = make('collator', locales, options)
    return (left, right) => compare(`${left}`, `${right}`)
  }
  const numberFormat = (locales, options) => {
    const format = make('numberFormat', locales, options)
    return value => {
      const keepsItsDigits = typeof value === 'bigint' || (typeof value === 'string' && /^-?[1-9]\d*(\.\d+)?$/.test(value))
      return format(keepsItsDigits ? String(value) : Object.is(+value, -0) ? '-0' : String(+value))
    }
  }
  const dateFormat = (locales, options, parts = 'any') => {
    const format = make('dateFormat', locales, options, parts)
    return date => {
      if (date === undefined) unmodelled('the present time, which Intl.DateTimeFormat can read')
      if (Number.isNaN(+date)) throw new RangeError('date value is not finite in DateTimeFormat format()')
      return format(+date)
    }
  }

  // Each works with or without `new`, and its one modelled method is bound.
  function service(name, method, create, others) {
    function Service(locales, options) {
      return Object.create(Service.prototype, { [method]: { value: create(locales, options) } })
    }
    for (const other of ['resolvedOptions', ...others]) Service.prototype[other] = () => unmodelled(`${other}() of Intl.${name}`)
    Service.supportedLocalesOf = () => unmodelled(`Intl.${name}.supportedLocalesOf`)
    return Service
  }

  const PARTS_AND_RANGES = ['formatToParts', 'formatRange', 'formatRangeToParts']
  const Intl = {
    Collator: service('Collator', 'compare', collator, []),
    NumberFormat: service('NumberFormat', 'format', numberFormat, PARTS_AND_RANGES),
    DateTimeFormat: service('DateTimeFormat', 'format', dateFormat, PARTS_AND_RANGES),
  }
  for (const name of [...NOT_MODELLED, 'getCanonicalLocales', 'supportedValuesOf']) Intl[name] = function () { unmodelled(`Intl.${name}`) }

  function recase(text, locales, toUpper) {
    const language = tagOf(locales)?.toLowerCase().split('-')[0]
    if (language === 'lt' || language === 'el') unmodelled(`letter case in the locale ${language}`)
    if (language === 'tr' || language === 'az') text = toUpper ? text.replaceAll('i', 'İ') : text.replace(/İ|I\u0307/g, 'i').replaceAll('I', 'ı')
    return toUpper ? text.toUpperCase() : text.toLowerCase()
  }

  return {
    Intl: Object.freeze(Intl),
    Temporal: new Proxy({}, { get: (_, name) => unmodelled(`Temporal.${String(name)}`) }),
    collator, numberFormat, dateFormat, recase, unmodelled, zoneName: natives.zoneName,
  }
}
