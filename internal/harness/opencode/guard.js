// A plugin that puts shell calls to keepcut's guard. The constant "guard" is written above it.
import { execFile } from "node:child_process"

// ask resolves to the text that the guard has for the model, if any.
const ask = ([program, ...args], call) =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { timeout: guard.timeout }, (error, stdout) =>
      error ? reject(new Error(guard.failed)) : resolve(stdout.trim() && JSON.parse(stdout)),
    )
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(call))
  })

export const KeepcutGuard = async () => {
  // The calls that were let through and have had no result yet, and the hints for those that threw.
  const running = new Map()
  const late = new Map()
  const hintsFor = async (id, result) => {
    const call = running.get(id)
    running.delete(id)
    return call && guard.after ? ask(guard.after, { ...call, result }).catch(() => "") : ""
  }
  return {
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      if (!guard.tools.includes(tool)) return
      const call = { id: callID, command: args?.command }
      const refusal = await ask(guard.before, call)
      if (refusal) throw new Error(refusal)
      running.set(callID, call)
    },
    "tool.execute.after": async ({ callID }, result) => {
      const hints = await hintsFor(callID, result?.content ?? result?.output)
      if (!hints) return
      if (Array.isArray(result.content)) result.content.push({ type: "text", text: hints })
      else result.output += "\n" + hints
    },
    // An MCP tool's error is thrown past the hook above, and is next seen on its way to the model.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type !== "tool" || part.state.status !== "error") continue
        if (running.has(part.callID)) late.set(part.id, await hintsFor(part.callID, part.state.error))
        const hints = late.get(part.id)
        if (hints && !part.state.error.endsWith(hints)) part.state.error += "\n" + hints
      }
    },
  }
}
