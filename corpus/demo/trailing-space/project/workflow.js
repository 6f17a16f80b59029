export const meta = { name: 'trailing-space', description: 'Recorded case' }
await agent('Survey the modules.', { label: 'survey' })
await agent('List the risks. ', { label: 'risks' })
await agent('List the owners.', { label: 'owners' })
return await agent('Write the summary.', { label: 'summary' })
