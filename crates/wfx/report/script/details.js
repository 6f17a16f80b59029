// What the panel shows of each call, read from the page's data when it is first needed.
'use strict'
/* exported detailsAt, searchFor */

/**
 * @typedef {object} ReportData
 * @property {{ summary: string, facts: number[], texts: number }[]} calls Facts and texts are offsets into the lists below.
 * @property {[name: string, value: string][]} facts
 * @property {{ heading: string, text: number, is_json: boolean }[][]} sections
 * @property {number[][]} texts Each is made of parts of the pool: a start, a length, a start, a length and so on.
 * @property {string} pool
 */

/** @type {ReportData | undefined} */
let parsedData

/** @returns {ReportData} */
function reportData() {
  return (parsedData ??= JSON.parse(document.getElementById('data')?.textContent ?? ''))
}

/** @param {number} offset */
function textAt(offset) {
  const { pool, texts } = reportData()
  const parts = texts[offset]
  let text = ''
  for (let at = 0; at < parts.length; at += 2) text += pool.slice(parts[at], parts[at] + parts[at + 1])
  return text
}

/**
 * Changes only the spacing, where parsing would also change numbers and the order of keys.
 * @param {string} json
 */
function indented(json) {
  let depth = 0
  const newLine = () => `\n${'  '.repeat(Math.min(depth, 20))}`
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]|\s+/g, token => {
    if (token === '{' || token === '[') depth += 1
    if (token === '}' || token === ']') depth -= 1
    if (token === '{' || token === '[' || token === ',') return token + newLine()
    if (token === '}' || token === ']') return newLine() + token
    return token === ':' ? ': ' : token.trim()
  })
}

/** @param {number} offset A row's `data-detail`. */
function detailsAt(offset) {
  const { calls, facts, sections } = reportData()
  const call = calls[offset]
  return {
    summary: call.summary,
    facts: call.facts.map(fact => facts[fact]),
    texts: sections[call.texts].map(({ heading, text, is_json }) => [heading, is_json ? indented(textAt(text)) : textAt(text)]),
  }
}

/**
 * Makes a test of whether a call's texts hold these words. It reads each text once, however many launches repeat it.
 * @param {string} words In lower case.
 * @returns {(offset: number) => boolean}
 */
function searchFor(words) {
  /** @type {boolean[]} */
  const answers = []
  /** @param {number} text */
  const holdsWords = text => (answers[text] ??= textAt(text).toLowerCase().includes(words))
  return offset => {
    const { calls, sections } = reportData()
    return sections[calls[offset].texts].some(({ text }) => holdsWords(text))
  }
}
