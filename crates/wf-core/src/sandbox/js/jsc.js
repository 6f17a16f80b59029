// Makes QuickJS's built-ins give what those of the client's engine, JavaScriptCore, give.

export default function (host, rules) {
  let loaded
  const intl = () => loaded ??= host.loadIntl()
  for (const name of rules.hasTemporal ? ['Intl', 'Temporal'] : ['Intl']) {
    Object.defineProperty(globalThis, name, { get: () => intl()[name], configurable: true })
  }

  for (let group = 1; group < 10; group++) Object.defineProperty(RegExp, `$${group}`, { get: () => intl().unmodelled(`RegExp.$${group}`) })

  const text = String.prototype
  text.localeCompare = function (other, locales, options) { return intl().collator(locales, options)(this, other) }
  text.toLocaleUpperCase = function (locales) { return intl().recase(`${this}`, locales, true) }
  text.toLocaleLowerCase = function (locales) { return intl().recase(`${this}`, locales, false) }
  const numberText = { value(locales, options) { return intl().numberFormat(locales, options)(this.valueOf()) }, writable: true }
  Object.defineProperty(Number.prototype, 'toLocaleString', numberText)
  Object.defineProperty(BigInt.prototype, 'toLocaleString', numberText)
  Array.prototype.toLocaleString = function (locales, options) {
    return Array.from(this, item => item?.toLocaleString(locales, options) ?? '').join()
  }

  const date = Date.prototype
  const dateText = parts => function (locales, options) {
    return Number.isNaN(+this) ? 'Invalid Date' : intl().dateFormat(locales, options, parts)(this)
  }
  const withZoneName = plain => function () {
    return Number.isNaN(+this) ? 'Invalid Date' : `${plain.call(this)} (${intl().zoneName(+this)})`
  }
  date.toLocaleString = dateText('both')
  date.toLocaleDateString = dateText('date')
  date.toLocaleTimeString = dateText('time')
  date.toString = withZoneName(date.toString)
  date.toTimeString = withZoneName(date.toTimeString)

  const { sort, toSorted } = Array.prototype
  Array.prototype.sort = function (compare) {
    if (typeof compare !== 'function' || !Array.isArray(this)) return sort.call(this, compare)
    const items = this.filter(item => item !== undefined), { length } = this
    const order = host.sortedOrder(items.length, (later, earlier) => {
      const answer = compare(items[later], items[earlier])
      return answer === false || +answer < 0
    })
    for (let i = 0; i < length; i++) this[i] = items[order[i]]
    return this
  }
  Array.prototype.toSorted = function (compare) {
    return typeof compare === 'function' ? Array.from(this).sort(compare) : toSorted.call(this, compare)
  }

  const { parse } = JSON
  JSON.parse = function (json, reviver) {
    try { return parse(json, reviver) } catch (error) {
      const fault = error instanceof SyntaxError && host.jsonError(`${json}`)
      throw fault ? new SyntaxError(`JSON Parse error: ${fault}`) : error
    }
  }

  // The engine calls this for every error that is made, which is the one chance to reword those that it makes itself.
  Error.prepareStackTrace = (error, frames) => {
    if (!Error.isError(error)) return undefined
    const places = frames.map(frame => `\n    at ${frame.getFileName()}:${frame.getLineNumber()}:${frame.getColumnNumber()}`).join('')
    const builtIn = frames[0]?.isNative() ? frames[0].getFunctionName() ?? 'native' : ''
    const message = typeof error.message === 'string' && host.reword(error.message, builtIn, places)
    if (message) error.message = message
    return Error.prototype.toString.call(error) + places
  }
  delete Error.prepareStackTrace
}
