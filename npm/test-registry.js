// A registry on loopback that holds the tarballs in one folder, for tests: `node npm/test-registry.js FOLDER PORT`.

import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'

const [folder, port] = process.argv.slice(2)
const bodies = new Map()

for (const name of fs.readdirSync(folder).filter(file => file.endsWith('.tgz'))) {
  const file = path.join(folder, name)
  const tarball = fs.readFileSync(file)
  const manifest = JSON.parse(execFileSync('tar', ['xzOf', file, 'package/package.json'], { encoding: 'utf8' }))
  const address = `/${manifest.name}/-/${path.basename(manifest.name)}-${manifest.version}.tgz`
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`
  const _hasShrinkwrap = manifest.name === 'wfx'
  const release = { ...manifest, _hasShrinkwrap, dist: { tarball: `http://127.0.0.1:${port}${address}`, integrity } }
  const listing = { name: manifest.name, 'dist-tags': { latest: manifest.version } }
  bodies.set(`/${manifest.name}`, JSON.stringify({ ...listing, versions: { [manifest.version]: release } }))
  bodies.set(address, tarball)
}

const server = http.createServer((request, response) => {
  const body = bodies.get(decodeURIComponent(request.url))
  response.writeHead(body ? 200 : 404).end(body)
})
server.listen(Number(port), '127.0.0.1', () => console.log('ready'))
// It outlives no test, even one that dies before it can stop it.
setTimeout(() => process.exit(), 600_000)
