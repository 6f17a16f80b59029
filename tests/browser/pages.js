// Opens the pages that tests/cli/report_in_browser.rs wrote, in the system's Chromium.
import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { after } from 'node:test'
import { pathToFileURL } from 'node:url'
import { chromium } from 'playwright-core'

export const PHONE = { width: 390, height: 844 }
export const LAPTOP = { width: 1280, height: 720 }

const executablePath = process.env.PATH.split(delimiter).map(folder => join(folder, 'chromium')).find(existsSync)
assert.ok(executablePath, 'chromium is on the PATH')
const browser = await chromium.launch({ executablePath })
after(() => browser.close())

/** Opens a page, such as `timed-resume#call-2-5`. An error, a message or a request for anything else fails the test. */
export async function open(test, address, viewport = LAPTOP) {
  const [name, fragment] = address.split('#')
  const url = pathToFileURL(join(process.env.WFX_PAGES, `${name}.html`)).href
  const page = await browser.newPage({ viewport })
  const complaints = []
  page.on('console', message => complaints.push(message.text()))
  page.on('pageerror', error => complaints.push(error.message))
  page.on('request', request => request.url().startsWith(url) || complaints.push(request.url()))
  test.after(async () => {
    await page.close()
    assert.deepEqual(complaints, [])
  })
  await page.goto(fragment ? `${url}#${fragment}` : url)
  return page
}

export const idsOf = (page, selector) => page.$$eval(selector, found => found.map(element => element.id))
export const focused = page => page.evaluate(() => document.activeElement.id)

/** Waits until this call is the open one, and the address names it. */
export async function expectOpen(page, id) {
  await page.waitForSelector(`#${id}[aria-current]`, { state: 'attached' })
  assert.equal(new URL(page.url()).hash, `#${id}`)
}

/** Whether the element is what a click on its top edge would reach. */
export const isInSight = (page, selector) =>
  page.$eval(selector, element => {
    const { left, top, width } = element.getBoundingClientRect()
    return element.contains(document.elementFromPoint(left + width / 2, top + 2))
  })
