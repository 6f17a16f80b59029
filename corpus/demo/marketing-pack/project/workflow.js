export const meta = {
  name: 'marketing-pack',
  description: 'Draft four channels, stop for approval, revise, finalize',
  phases: [{ title: 'Intake' }, { title: 'Draft' }, { title: 'Revise' }, { title: 'Finalize' }],
}
const CHANNELS = ['blog', 'email', 'social', 'video']

phase('Intake')
const brief = await agent(`Summarize this post for reuse:\n${args.post}`, { label: 'intake' })

phase('Draft')
const drafts = await parallel(CHANNELS.map(c => () => agent(`Write the ${c} draft from: ${brief}`, { label: `draft:${c}` })))
if (!args.revisions) return { status: 'needs_input', question: 'Approve or request changes?', drafts }

phase('Revise')
for (const { channel, note } of args.revisions) {
  const i = CHANNELS.indexOf(channel)
  drafts[i] = await agent(`Revise the ${channel} draft: ${note}\n${drafts[i]}`, { label: `revise:${channel}` })
}
if (!args.approved) return { status: 'needs_input', question: 'Approve the revision?', drafts }

phase('Finalize')
return { status: 'done', kit: await agent(`Assemble the launch kit:\n${drafts.join('\n')}`, { label: 'finalize' }) }
