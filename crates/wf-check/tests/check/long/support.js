export const meta = { name: 'support', description: 'Answers a queue of support tickets, through one helper for each kind of agent' }

const config = Object.assign({ refundLimit: 100, languages: ['en'], send: false }, typeof args === 'string' ? JSON.parse(args) : args)
if (!Array.isArray(config.tickets) || !config.tickets.length) return { error: 'no tickets' }
for (const ticket of config.tickets) {
  if (typeof ticket.id !== 'number' || typeof ticket.body !== 'string') throw new Error('each ticket needs a numeric id and a body')
}
const field = (reply, name) => (reply ?? '').split('\n').find(line => line.toUpperCase().startsWith(`${name}:`))?.slice(name.length + 1).trim()
const SORTED = { type: 'object', required: ['topic', 'language', 'anger', 'tags'], properties: { topic: { enum: ['billing', 'bug', 'how-to', 'security', 'spam'] }, language: { type: 'string' }, anger: { type: 'integer', minimum: 1, maximum: 5 }, tags: { type: 'array', maxItems: 5, items: { type: 'string' } } } }
const ACCOUNT = { type: 'object', required: ['plan', 'charges'], properties: { plan: { type: 'string' }, charges: { type: 'array', maxItems: 12, items: { type: 'object', required: ['amount', 'day'], properties: { amount: { type: 'number' }, day: { type: 'string' } } } } } }
const SEARCH = { type: 'object', required: ['hits'], properties: { hits: { type: 'array', maxItems: 5, items: { type: 'object', required: ['url', 'score'], properties: { url: { type: 'string' }, score: { type: 'number', minimum: 0, maximum: 1 } } } } } }

async function billing(ticket) {
  const account = await agent(`Look up the account behind ticket ${ticket.id}.`, { label: `account:${ticket.id}`, schema: ACCOUNT })
  if (!account) return null
  const twice = account.charges.find((charge, n) => account.charges.slice(0, n).some(other => other.amount === charge.amount))
  if (!twice) return 'The charges are right.'
  if (twice.amount > config.refundLimit || account.plan === 'enterprise') return agent(`Ask finance to refund ${twice.amount}.`, { label: `finance:${ticket.id}` })
  return agent(`Refund ${twice.amount}.`, { label: `refund:${ticket.id}` })
}

async function bug(ticket) {
  const tried = await agent(`Reproduce this. Give the lines REPRODUCED: yes or no, and KNOWN: an issue number or none.\n${ticket.body}`, { label: `reproduce:${ticket.id}` })
  if (field(tried, 'REPRODUCED') !== 'yes') return agent('Write three questions that would help to reproduce it.', { label: `questions:${ticket.id}` })
  const known = field(tried, 'KNOWN')
  if (known && known !== 'none') return agent(`Add this report to issue ${known}.`, { label: `link:${ticket.id}`, model: 'haiku' })
  return agent(`File an issue from:\n${tried}`, { label: `file:${ticket.id}` })
}

async function howTo(ticket) {
  const found = await agent(`Search the manual for:\n${ticket.body}`, { label: `search:${ticket.id}`, schema: SEARCH, model: 'haiku' })
  const best = found?.hits.toSorted((a, b) => b.score - a.score)[0]
  if (best && best.score > 0.75) return best.url
  return agent(`The manual has no page on this. Draft one.\n${ticket.body}`, { label: `page:${ticket.id}` })
}

const handled = await parallel(config.tickets.slice(0, 40).map(ticket => async () => {
  const sorted = await agent(`Sort this ticket:\n${ticket.body}`, { label: `sort:${ticket.id}`, schema: SORTED, model: 'haiku' })
  if (!sorted) return null
  if (sorted.topic === 'spam') return { id: ticket.id, topic: 'spam' }
  if (sorted.topic === 'security' || sorted.tags.includes('legal')) {
    return { id: ticket.id, topic: sorted.topic, escalated: await agent(`Brief the person on call about ticket ${ticket.id}.`, { label: `escalate:${ticket.id}` }) }
  }
  const facts = await { billing, bug, 'how-to': howTo }[sorted.topic](ticket)
  if (!facts) return null
  let reply = await agent(`Write a reply from: ${facts}`, { label: `reply:${ticket.id}` })
  if (reply && sorted.anger >= 4) reply = await agent(`Make this warmer, and promise nothing new:\n${reply}`, { label: `soften:${ticket.id}` })
  if (reply && /\b\d{4}[ -]\d{4}[ -]\d{4}\b/.test(reply)) reply = await agent(`Take the card number out of:\n${reply}`, { label: `redact:${ticket.id}` })
  if (reply && sorted.language !== 'en' && config.languages.includes(sorted.language)) reply = await agent(`Put into ${sorted.language}:\n${reply}`, { label: `translate:${ticket.id}` })
  if (reply && config.send) await agent(`Send to ticket ${ticket.id}:\n${reply}`, { label: `send:${ticket.id}`, model: 'haiku' })
  return reply && { id: ticket.id, topic: sorted.topic, reply }
}))
const failed = handled.filter(it => !it).length
const bugs = handled.filter(it => it?.topic === 'bug').length
if (bugs >= 5) await agent(`${bugs} tickets report bugs. Is there an outage?`, { label: 'outage' })
if (failed > handled.length / 2) await agent('Most tickets failed. Check the tools.', { label: 'tools' })
return { failed, handled: handled.filter(Boolean) }
