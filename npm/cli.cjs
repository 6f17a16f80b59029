#!/usr/bin/env node
// The `wfx` command of the npm package. It runs the binary in the package that npm chose for this platform.
'use strict'

const { spawn } = require('node:child_process')
const { constants } = require('node:os')

const words = process.argv.slice(2)
const platform = `${process.platform}-${process.arch}`

/** @param {string} cause */
function fail(cause) {
  if (words[0] === 'hook') {
    // A hook that exits with 2 would block the launch.
    console.log(JSON.stringify({ systemMessage: `wfx did not check this launch, so it is unprotected. ${cause}` }))
  } else {
    console.error(`error: ${cause}`)
    process.exitCode = 2
  }
}

function findBinary() {
  try {
    return require.resolve(`@wfx/${platform}/${process.platform === 'win32' ? 'wfx.exe' : 'wfx'}`)
  } catch {
    return undefined
  }
}

/** @param {string} binary */
function run(binary) {
  const child = spawn(binary, words, { stdio: 'inherit' })
  child.on('error', error => fail(`${binary} cannot start here (${error.message}). Build wfx from its source.`))
  child.on('exit', (code, signal) => {
    process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 2)
  })
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM'])) {
    process.on(signal, () => child.kill(signal))
  }
}

const binary = findBinary()
if (binary) {
  run(binary)
} else {
  fail(
    `The package @wfx/${platform}, which holds wfx's binary, is not installed. Install it beside wfx, and do not ` +
      'pass --omit=optional. If there is none for this platform, build wfx from its source.',
  )
}
