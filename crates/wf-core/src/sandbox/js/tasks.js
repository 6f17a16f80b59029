// Work that the host runs later, each piece in a task of its own, and the promises that the script API hands out.

export default function (rules, { capture, afterTicks, noteRejection }) {
  const tasks = new Map()
  let tickets = 0

  function run(ticket) {
    const task = tasks.get(ticket)
    tasks.delete(ticket)
    task?.()
  }

  return {
    // Gives the ticket under which the host can run `action`, in the present context.
    defer(action) {
      const restore = capture()
      tasks.set(++tickets, () => { restore(); action() })
      return tickets
    },

    cancel: ticket => tasks.delete(ticket),

    run,

    // Runs a task in the middle of other code, which has not waited for it.
    runAside(ticket) {
      const goOn = capture()
      run(ticket)
      goOn()
    },

    // `start` gets a function to which it passes, now or later, a function that gives the answer or throws.
    answer(start) {
      const { promise, resolve, reject } = Promise.withResolvers()
      const fail = error => afterTicks(rules.answerTicks, () => { noteRejection(promise); reject(error) })
      const finish = produce => {
        try {
          const value = produce()
          afterTicks(rules.answerTicks, () => resolve(value))
        } catch (error) { fail(error) }
      }
      try { start(finish) } catch (error) { fail(error) }
      return promise
    },
  }
}
