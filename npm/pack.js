// Makes the npm packages: `node npm/pack.js OUT PLATFORM=BINARY...`, as in `target/npm linux-x64=target/release/wfx`.
// Each binary gets a package. The main one, which is also the Claude Code plugin, depends on those that were made.

import { execSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'darwin-x64', 'win32-x64']
const LAUNCHER = 'cli.cjs'
const repository = path.dirname(import.meta.dirname)

/** @param {string} file */
const readJson = file => JSON.parse(fs.readFileSync(file, 'utf8'))

/**
 * @param {string} file
 * @param {unknown} value
 */
const writeJson = (file, value) => fs.writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`)

/**
 * Packs a package into `out`.
 * @param {string} out
 * @param {object} manifest
 * @param {(folder: string) => void} fill Puts its files in a folder.
 * @returns {string} The tarball's checksum, as a lock file has it.
 */
function pack(out, manifest, fill) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wfx-package-'))
  try {
    fill(folder)
    writeJson(path.join(folder, 'package.json'), manifest)
    fs.copyFileSync(path.join(repository, 'LICENSE'), path.join(folder, 'LICENSE'))
    const [{ filename, integrity, size }] = JSON.parse(execSync('npm pack --json', { cwd: folder, encoding: 'utf8' }))
    fs.copyFileSync(path.join(folder, filename), path.join(out, filename))
    console.log(`${path.join(out, filename)}: ${size} bytes`)
    return integrity
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}

/**
 * Copies the plugin, and has it use this package's binary instead of a `wfx` on the PATH.
 * @param {string} folder
 * @param {string} version
 */
function addPlugin(folder, version) {
  fs.cpSync(path.join(repository, 'plugin'), folder, { recursive: true })
  // Claude Code writes these into a checkout's plugin when it loads it.
  for (const written of ['tsconfig.json', '.claude-plugin/types']) {
    fs.rmSync(path.join(folder, written), { recursive: true, force: true })
  }

  const hooksFile = path.join(folder, 'hooks/hooks.json')
  const settings = readJson(hooksFile)
  for (const hook of Object.values(settings.hooks).flat().flatMap(group => group.hooks)) {
    const [program, ...words] = hook.args ? [hook.command, ...hook.args] : hook.command.split(' ')
    if (program !== 'wfx') throw new Error(`the hook "${hook.command}" does not run wfx`)
    Object.assign(hook, { command: 'node', args: [`\${CLAUDE_PLUGIN_ROOT}/${LAUNCHER}`, ...words] })
  }
  writeJson(hooksFile, settings)

  // With a marketplace of its own, the installed package can be added to Claude Code where it lies.
  const marketplace = readJson(path.join(repository, '.claude-plugin/marketplace.json'))
  marketplace.plugins[0].source = './'
  writeJson(path.join(folder, '.claude-plugin/marketplace.json'), marketplace)

  // Claude Code notices an update only by this version.
  const pluginFile = path.join(folder, '.claude-plugin/plugin.json')
  writeJson(pluginFile, { ...readJson(pluginFile), description: marketplace.plugins[0].description, version })
}

const [out, ...binaries] = process.argv.slice(2)
if (binaries.length === 0) throw new Error('usage: node npm/pack.js OUT PLATFORM=BINARY...')
fs.mkdirSync(out, { recursive: true })

const cargo = fs.readFileSync(path.join(repository, 'Cargo.toml'), 'utf8')
const [version, description, license] = ['version', 'description', 'license'].map(field => {
  const value = cargo.match(new RegExp(`^${field} = "(.*)"$`, 'm'))
  if (!value) throw new Error(`Cargo.toml has no ${field}`)
  return value[1]
})

/** @type {Record<string, string>} */
const optionalDependencies = {}
/** @type {Record<string, object>} */
const locked = {}
for (const pair of binaries) {
  const [platform, binary] = pair.split(/=(.*)/)
  if (!PLATFORMS.includes(platform)) throw new Error(`"${platform}" is not one of ${PLATFORMS.join(', ')}`)
  const [system, cpu] = platform.split('-')
  const name = `@wfx/${platform}`
  const fits = { version, license, os: [system], cpu: [cpu], libc: system === 'linux' ? ['glibc'] : undefined }
  const integrity = pack(out, { name, description: `wfx's binary for ${platform}`, ...fits }, folder => {
    const copy = path.join(folder, system === 'win32' ? 'wfx.exe' : 'wfx')
    fs.copyFileSync(binary, copy)
    fs.chmodSync(copy, 0o755)
  })
  optionalDependencies[name] = version
  locked[`node_modules/${name}`] = { ...fits, integrity, optional: true }
}

const main = { name: 'wfx', version, license, bin: { wfx: LAUNCHER }, engines: { node: '>=18' }, optionalDependencies }
pack(out, { ...main, description }, folder => {
  addPlugin(folder, version)
  fs.copyFileSync(path.join(repository, 'npm', LAUNCHER), path.join(folder, LAUNCHER))
  fs.copyFileSync(path.join(repository, 'README.md'), path.join(folder, 'README.md'))
  // Claude Code installs a plugin's dependencies only if it has a lock file.
  const lock = { name: main.name, version, lockfileVersion: 3, requires: true, packages: { '': main, ...locked } }
  writeJson(path.join(folder, 'npm-shrinkwrap.json'), lock)
})
