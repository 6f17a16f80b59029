export const meta = { name: 'migrate-package', description: 'Apply rewrite rules to one package until its tests pass' }

const RUN = { type: 'object', required: ['green', 'note'], properties: { green: { type: 'boolean' }, note: { type: 'string' } } }
const { goal, rules, path, model } = args

await agent(`${goal}\n\nApply these rules in ${path}:\n${rules.join('\n')}`, { label: `apply:${path}`, model })
let run = null
for (let attempt = 1; attempt <= 3 && !run?.green; attempt++) {
  if (run) await agent(`${goal}\n\nThe tests of ${path} fail: ${run.note}\nMend the code, not the tests.`, { label: `mend:${path}`, model })
  run = await agent(`Run the tests of ${path}, attempt ${attempt}.`, { label: `test:${path}`, schema: RUN, model: 'haiku' })
}
return run
