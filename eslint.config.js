import js from '@eslint/js'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'

export default defineConfig(
  globalIgnores([
    'target/',
    // Workflow scripts, which are test input.
    'corpus/',
    'tests/fixtures/',
    'crates/wf-check/tests/',
    // Code that runs inside the sandbox, the report's first script and a benchmark's baseline.
    'crates/wf-*/src/',
    'crates/wfx/report/page.js',
    'benches/',
  ]),
  js.configs.recommended,
  // They are joined into one script, which is why they export by a comment.
  { files: ['crates/wfx/report/script/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
  { files: ['tests/browser/*.js'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ['npm/*'], languageOptions: { globals: globals.node } },
  { rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
)
