import assert from 'node:assert/strict'
import { test } from 'node:test'

import { LAPTOP, PHONE, expectOpen, focused, idsOf, isInSight, open } from './pages.js'

const figuresOf = async (page, selector) => (await page.locator(selector).allTextContents()).map(text => parseFloat(text.replace('$', '')))
const descending = figures => figures.toSorted((a, b) => b - a)

test('a click opens a call, and markup stays text', async t => {
  const page = await open(t, 'markup-in-text')
  assert.ok(await page.isHidden('#panel'))
  for (const call of (await page.locator('.call').all()).reverse()) await call.click()
  assert.equal(await page.title(), '<i>markup</i> · wfx report')
  assert.equal(await page.textContent('#call-1-2 bdi'), '</bdi><img src=x onerror="document.title=1">')
  assert.deepEqual(await page.locator('#panel pre').allTextContents(), [
    "SECRET-PROMPT <script>document.title = 'ran'</script> </pre> <!-- SECRET-ARG <u>one</u>",
    'SECRET-RESULT </script><svg onload="document.title=2">',
  ])
  assert.equal(await page.locator('img, svg, u, h1 i, pre b').count(), 0)
})

test('JSON is indented, and otherwise as it was written', async t => {
  const page = await open(t, 'timed-resume')
  const shown = await page.evaluate(String.raw`indented('{"z":1.50,"1":[{},"a, [b]: \\" "]}')`)
  assert.equal(shown, '{\n  "z": 1.50,\n  "1": [\n    {},\n    "a, [b]: \\" "\n  ]\n}')
})

test('bars are to scale, and Tab stops at one call of each launch', async t => {
  const page = await open(t, 'timed-resume')
  const width = async call => (await page.locator(`#call-${call} .fill`).boundingBox()).width
  assert.equal(Math.round((await width('1-2')) / (await width('1-3'))), 2)
  assert.equal(await page.locator('.call[tabindex="0"]').count(), 3)
})

test('the costliest and the slowest call are named, and so is the spend by model', async t => {
  const page = await open(t, 'timed-resume')
  for (const [title, column] of [['Costliest calls', '.cost'], ['Slowest calls', '.time']]) {
    const first = page.locator('.rankings div', { hasText: title }).locator('li').first()
    const figure = await first.locator('b').textContent()
    const all = (await figuresOf(page, `.call:not(.unfinished) ${column}`)).filter(Number.isFinite)
    assert.equal(parseFloat(figure.replace('$', '')), Math.max(...all))
    await first.locator('a').click()
    await expectOpen(page, (await first.locator('a').getAttribute('href')).slice(1))
    assert.equal(await page.textContent(`.call[aria-current] ${column}`), figure)
  }
  const model = page.locator('.rankings div', { hasText: 'Spent by model' }).locator('li')
  assert.match(await model.locator('bdi').textContent(), /^claude-/)
  assert.ok((await page.textContent('.ledger tfoot td:nth-of-type(2)')).startsWith(await model.locator('b').textContent()))
})

test('the headings sort by cost and by time, and back by lane', async t => {
  const page = await open(t, 'timed-resume')
  const byLane = await idsOf(page, '#launch-2 .call')
  for (const column of ['cost', 'time']) {
    const figures = () => figuresOf(page, `#launch-2 .call .${column}`)
    const unsorted = await figures()
    assert.notDeepEqual(unsorted, descending(unsorted))
    await page.click(`#launch-2 [data-order=${column}]`)
    assert.deepEqual(await figures(), descending(unsorted))
  }
  await page.click('#launch-2 [data-order=lane]')
  assert.deepEqual(await idsOf(page, '#launch-2 .call'), byLane)
})

test('on a phone each row shows its cost and the end of its label', async t => {
  const page = await open(t, 'wide-fan-out', PHONE)
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width)
  assert.equal(await page.locator('#launch-1 .call .cost:visible').count(), await page.locator('#launch-1 .call').count())
  const end = page.locator('#call-1-1 .label > span > span')
  await end.evaluate(span => span.prepend('a/folder/that/is/far/too/long/for/any/phone/'.repeat(2)))
  const [text, frame] = [await end.boundingBox(), await page.locator('#call-1-1 .label').boundingBox()]
  assert.ok(text.x < frame.x && text.x + text.width <= frame.x + frame.width + 1)
})

test('the cost column stays while a call is open', async t => {
  const page = await open(t, 'timed-resume#call-2-5', LAPTOP)
  assert.ok(await isInSight(page, '#call-2-5 .cost'))
})

test('a call names the launch that paid for it, and rows show the numbers that the text uses', async t => {
  const page = await open(t, 'timed-resume#call-3-1')
  assert.equal(await page.textContent('#panel p'), 'Call 1 of launch 3: cached, paid for in launch 1.')
  assert.equal(await page.textContent('#call-3-5 .track'), 'cached, paid for in launch 2')
  const numbers = await page.$$eval('.call', calls => calls.map(call => [call.id.split('-')[2], call.querySelector('small').textContent]))
  for (const [inId, shown] of numbers) assert.equal(shown, inId)
})

test('links and the side arrows follow one call through its launches', async t => {
  const page = await open(t, 'timed-resume')
  await page.click('#call-3-4')
  assert.deepEqual(await page.locator('#panel nav a').allTextContents(), ['Launch 1', 'Launch 2', 'Launch 3'])
  await page.click('#panel nav a.unfinished')
  await expectOpen(page, 'call-1-4')
  await page.keyboard.press('ArrowRight')
  await expectOpen(page, 'call-2-4')
  await page.keyboard.press('ArrowLeft')
  await expectOpen(page, 'call-1-4')
})

test('opening a call changes the address, and Back closes it', async t => {
  const page = await open(t, 'timed-resume')
  await page.click('#call-2-5')
  await page.keyboard.press('ArrowDown')
  await expectOpen(page, 'call-2-6')
  await page.goBack()
  await page.waitForSelector('#panel', { state: 'hidden' })
  assert.ok(page.url().endsWith('timed-resume.html'))
  await page.goForward()
  await expectOpen(page, 'call-2-6')
  await page.click('#close')
  assert.ok(page.url().endsWith('timed-resume.html'))
})

for (const viewport of [PHONE, LAPTOP]) {
  test(`at ${viewport.width} px no linked or focused row hides under the heading`, async t => {
    for (const [name, launch] of [['timed-resume', 2], ['wide-fan-out', 1]]) {
      const page = await open(t, `${name}#call-${launch}-9`, { ...viewport, height: 300 })
      await page.keyboard.press('Escape')
      assert.ok(await isInSight(page, `#call-${launch}-9`))
      await page.keyboard.press('End')
      for (let steps = 0; steps < 11; steps++) {
        await page.keyboard.press('ArrowUp')
        assert.ok(await isInSight(page, ':focus'), `${name}: ${await focused(page)}`)
      }
    }
  })
}

test('the arrows go on working after Enter, and Esc goes back to the row', async t => {
  const page = await open(t, 'timed-resume')
  await page.focus('#call-2-1')
  for (const key of ['End', 'ArrowUp', 'Enter']) await page.keyboard.press(key)
  assert.deepEqual([await focused(page), await page.textContent('#panel-title')], ['panel', 'check:4'])
  await page.keyboard.press('ArrowUp')
  await expectOpen(page, 'call-2-10')
  await page.keyboard.press('Escape')
  assert.deepEqual([await focused(page), await page.isHidden('#panel')], ['call-2-10', true])
})

test('focus stays in the panel while it covers the page', async t => {
  const page = await open(t, 'timed-resume#call-2-5', PHONE)
  for (const key of [...Array(12).fill('Tab'), ...Array(12).fill('Shift+Tab')]) {
    await page.keyboard.press(key)
    assert.ok(await page.$eval('#panel', panel => panel.contains(document.activeElement)))
  }
  await page.keyboard.press('Escape')
  assert.equal(await focused(page), 'call-2-5')
})

test('clearing a filter or a search folds the launches as they were', async t => {
  const page = await open(t, 'timed-resume')
  await page.click('#launch-1 > summary')
  await page.click('.filters .unfinished')
  assert.deepEqual(await idsOf(page, '.call:not([hidden])'), ['call-1-4', 'call-1-5', 'call-1-6'])
  assert.deepEqual(await idsOf(page, '.launch[open]'), ['launch-1'])
  await page.click('.filters .unfinished')
  assert.deepEqual(await idsOf(page, '.launch[open]'), ['launch-2', 'launch-3'])
  await page.fill('#find', 'TEXT 4 twice')
  assert.deepEqual(await idsOf(page, '.call:not([hidden])'), ['call-3-11'])
  await page.fill('#find', '')
  assert.deepEqual(await idsOf(page, '.launch[open]'), ['launch-2', 'launch-3'])
})

test('the filter shows as many calls paid again as the headline counts', async t => {
  const page = await open(t, 'timed-resume')
  await page.click('.filters .paid-again')
  const shown = await page.locator('.call:not([hidden])').count()
  assert.ok((await page.textContent('.verdict')).includes(`Paid again for ${shown} finished calls`))
})

test('calls that wfx served, and stale ones, have filters of their own', async t => {
  const served = await open(t, 'served', PHONE)
  await served.click('.filters .served')
  assert.deepEqual(await idsOf(served, '.call:not([hidden])'), ['call-3-4'])
  assert.equal(await served.textContent('#call-3-4 .track'), 'served by wfx, paid for in launch 1')
  assert.equal(await served.evaluate(() => document.documentElement.scrollWidth), PHONE.width)
  const stale = await open(t, 'stale')
  await stale.click('.filters .stale')
  await stale.click('.call:not([hidden]) em.stale')
  assert.match(await stale.textContent('#panel p'), /Its result is now stale: .*out/)
})

test('a link in the ledger works every time', async t => {
  const page = await open(t, 'timed-resume')
  for (let times = 0; times < 3; times++) {
    await page.click('#launch-2 > summary')
    assert.deepEqual(await idsOf(page, '.launch:not([open])'), ['launch-2'])
    await page.click('.ledger a[href="#launch-2"]')
    await page.waitForSelector('#launch-2[open]')
  }
})

test('printing includes folded launches, and leaves them folded', async t => {
  const page = await open(t, 'wide-fan-out')
  const sheets = async () => (await page.pdf()).toString('latin1').match(/\/Type \/Page\b/g).length
  const unfolded = await sheets()
  for (const summary of await page.locator('.launch > summary').all()) await summary.click()
  assert.ok(unfolded > 1)
  assert.equal(await sheets(), unfolded)
  assert.deepEqual(await idsOf(page, '.launch[open]'), [])
})

test('only a call that found every slot taken shows a wait for one', async t => {
  const waiting = page =>
    page.$$eval('.timed', bars => bars.filter(bar => parseFloat(getComputedStyle(bar, '::before').width) > 0).map(bar => bar.parentNode.id))
  const inSequence = await open(t, 'trailing-space#call-1-2')
  assert.deepEqual(await waiting(inSequence), [])
  assert.doesNotMatch(await inSequence.textContent('#panel dl'), /slot/)
  const withThreeSlots = await open(t, 'timed-resume#call-3-10')
  assert.deepEqual((await waiting(withThreeSlots)).filter(id => id.startsWith('call-3')), ['call-3-10', 'call-3-11'])
  assert.match(await withThreeSlots.textContent('#panel dl'), /Waited for a slot/)
})
