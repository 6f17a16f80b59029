// The part of Claude Code's mods API that the relay uses, and the orders that `wfx live` gives it.

export interface ToolCall {
  tool: string
  tool_use_id: string
  agentId?: string
  [argument: string]: unknown
}

export interface ToolResult {
  result?: unknown
  /** As the model sees it. */
  text?: string
  deny?: string
  isError?: true
  isReadOnly?: true
  context?: string[]
}

interface Verdict {
  decision: 'allow' | 'ask' | 'deny'
  reason?: string
}

interface Input {
  [argument: string]: unknown
}

export interface Api {
  plugin: { name: string; root: string }
  clock: { after(milliseconds: number, then: () => unknown): { cancel(): void } }
  fs: { exists(path: string): Promise<boolean>; write(path: string, text: string): Promise<void> }
  process: {
    run(argv: string[], options?: { timeoutMs: number }): Promise<{ exitCode: number }>
    spawn(request: { argv: string[] }): AsyncIterable<{ stream: 'stdout' | 'stderr'; text: string }>
  }
  prompt: { submit(prompt: { text: string }): Promise<unknown> }
  session: {
    id(): Promise<string>
    root(): Promise<string>
    cwd(): Promise<string>
    model(): Promise<string>
    version(): Promise<{ version: string }>
    surfaces(): Promise<string[]>
    usage(): Promise<{ rateLimits: { kind: string; percentUsed: number; resetsAt?: string }[] }>
    append(row: { message: { type: 'user'; content: { type: 'text'; text: string }[] } }): Promise<unknown>
  }
  tool: {
    call(call: { tool: string } & Input): Promise<ToolResult>
    check(call: { tool: string; input: Input }): Promise<Verdict>
  }
  ui: {
    ask(question: string, options: string[]): Promise<string>
    log(text: string): void
    status(text: string | undefined): void
  }
}

interface Events {
  'tool.call': [ToolCall, ToolResult]
  'tool.check': [{ tool: string; tool_use_id: string; input: Input; isReadOnly?: true }, Verdict]
  'agent.spawn': [
    {
      tool_use_id: string
      prompt: string
      description: string
      parentAgentId?: string
      workflow?: { runId: string; agentIndex: number }
    },
    { agentId?: string },
  ]
  'turn.complete': [{ agentId?: string; reason: string }, unknown]
  'session.measure': [object, unknown]
  'prompt.submit': [{ text: string; context?: string[] }, unknown]
}

interface Step {
  turnId: string
  index: number
  model: string
  agentId?: string
}

type Stream = AsyncGenerator<object, { usage?: object | null; [field: string]: unknown }>
type Next<In, Out> = ((event: In) => Promise<Out>) & { origin: { plugin: string } }

export interface On {
  <Name extends keyof Events>(
    name: Name,
    hook: ($: Api, event: Events[Name][0], next: Next<Events[Name][0], Events[Name][1]>) => Promise<Events[Name][1]>,
  ): void
  (name: 'turn.step', hook: ($: Api, event: Step, next: (event: Step) => Stream) => Stream): void
}

/** An empty reply lets the event go on as it is. */
export interface Reply {
  refusal?: string
  /** Makes the Workflow call a first launch, with these args. */
  startAfresh?: { args?: unknown }
  /** For the model to read. */
  context?: string
  serve?: { chunks: object[]; result: object }
}

export type Order =
  | { type: 'ready'; inbox: string }
  | ({ type: 'reply'; to: number } & Reply)
  | { type: 'status'; text: string | null }
  | { type: 'log' | 'append' | 'prompt'; text: string }
  | { type: 'ask'; launch: string; question: string; options: string[] }
  | { type: 'stop'; launch: string; task: string }
  | { type: 'look'; look: number; tool: string; input: Input; cwd: string; wasMarked: boolean }
  | { type: 'idle' }

/** One run of `wfx live`. */
export interface Link {
  program: string
  /** Events that are not written yet, a line each. */
  outbox: string[]
  /** Says that the outbox has something. */
  wake(): void
  /** How many events there have been. */
  events: number
  /** By event. */
  waiting: Map<number, (reply: Reply) => void>
  heardAt: number
  /** How many Workflow calls have not returned yet. */
  launching: number
  /** What the user was told when it failed. */
  failure?: string
}
