import js from '@eslint/js'
import { defineConfig, globalIgnores } from 'eslint/config'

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
  { rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
)
