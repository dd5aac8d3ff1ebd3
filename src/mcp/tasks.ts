// A call that its server turns into a task. The call pauses with the task's id, and each waking is one poll.

import { setTimeout as sleep } from "node:timers/promises";
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import type { Scope } from "../agent/scope.ts";
import { plainTitle } from "../agent/titles.ts";
import type { ToolResult } from "../agent/tool.ts";
import { explain } from "../lib/errors.ts";
import { joined, mapText, type Text } from "../lib/language.ts";
import { DAY, LIMITS, MINUTE, SECOND } from "../lib/limits.ts";
import { clip, mask, oneLine } from "../lib/text.ts";
import type { Call } from "./call.ts";
import { SERVER } from "./phrases.ts";
import { toResult } from "./results.ts";
import type { Server } from "./server.ts";
import { inSessionOf, intervalOf, isOver, pollTask, type Task, type Tracked } from "./task-poll.ts";
import type { Connection } from "./transport/connection.ts";
import { Refused } from "./transport/session.ts";

const LONGEST_MS = 7 * DAY;
/** With the backoff, about an hour. */
const MAX_FAILURES = 65;
/** A program on another replica may have the task, if that replica was too busy to take this poll. */
const MAX_MISSES = 4;
/** "Invalid params" is the answer to an unknown id, and "method not found" that of a server with no tasks. */
const UNKNOWN_TASK = [-32602, -32601];

/** An unfinished task, with the delay until its next poll. `note` is shown to people. */
interface Pending {
  tracked: Tracked;
  inMs: number;
  note?: Text;
}

/** Each poll is a commit, so an older task is polled less often, but never more often than its server asks. */
const delayFor = (task: Task, { since }: Tracked): number =>
  Math.max(intervalOf(task), Math.min((Date.now() - since) / 20, MINUTE));

const noteOn = ({ statusMessage }: Task, secrets: readonly string[]): string | undefined =>
  typeof statusMessage === "string" ? mask(statusMessage, secrets) : undefined;

/** Sends `tools/call`. Once the server has accepted the call, it is only polled, never sent again. */
export async function callTool(call: Call, tool: ListedTool, args: JsonObject): Promise<ToolResult> {
  const { server, context, readOnly, signal, caller } = call;
  // A script's call cannot pause. Nor can a call that writes workspace files, whose sources are recorded at its end.
  const mayPause = Boolean(context.resumeKey) && (readOnly || server.filesOf(context).paths.length === 0);
  const support = tool.execution?.taskSupport;
  const begun = await call.use(async (connection): Promise<ToolResult | Pending> => {
    const wantsTask = support === "required" || (support === "optional" && mayPause);
    // Only in revision 2025-11-25 does the client request a task. That SDK would leak a task's progress handler.
    const asks = wantsTask && connection.server.capabilities.tasks?.requests?.tools?.call;
    const params = { name: tool.name, arguments: args, ...(asks && { task: { ttl: LONGEST_MS } }) };
    const options = { signal, caller, tool, onprogress: asks ? undefined : call.onprogress };
    const result = await connection.request("tools/call", params, options);
    const task = result.task as Task | undefined;
    // Only OAuth tokens are masked here, since the agent's loop masks the secrets from the settings.
    if (typeof task?.taskId !== "string") return toResult(result, connection.tokens);
    const since = Date.now();
    connection.tasks.set(task.taskId, since);
    const tracked = { id: task.taskId, since, connection: connection.id, session: connection.httpSession };
    return { tracked, inMs: isOver(task) ? 0 : intervalOf(task), note: noteOn(task, connection.secrets) };
  });
  if (!("tracked" in begun)) return begun;

  let step: ToolResult | Pending = begun;
  try {
    while ("tracked" in step && !(mayPause && step.inMs > 0)) {
      if (step.note) call.onprogress({ progress: 0, message: String(step.note) });
      await sleep(step.inMs, undefined, { signal });
      step = await advance(call, step.tracked);
    }
    signal.throwIfAborted();
    return "tracked" in step ? pause(call, tool, step) : step;
  } catch (error) {
    // The task's id was not stored, so this is the last chance to cancel the task.
    await cancelTask(server, begun.tracked, context, AbortSignal.timeout(LIMITS.commandMs)).catch(() => {});
    return cutOff(call, explain(signal.aborted ? signal.reason : error));
  }
}

export async function wakeTask(call: Call, tool: ListedTool, state: unknown): Promise<ToolResult> {
  const step = await advance(call, state as Tracked);
  return "tracked" in step ? pause(call, tool, step) : step;
}

export function cancelTask(server: Server, state: unknown, scope: Scope, signal: AbortSignal): Promise<void> {
  const tracked = state as Tracked;
  return server.use(scope, signal, async (own) => {
    await inSessionOf(tracked, own, signal, (connection) =>
      connection.request("tasks/cancel", { taskId: tracked.id }, { signal }),
    ).finally(() => own.tasks.delete(tracked.id));
  });
}

function pause(
  { server, context, readOnly }: Call,
  { name, title, annotations }: ListedTool,
  { tracked, inMs, note }: Pending,
): ToolResult {
  const given = [title, annotations?.title].find((one) => typeof one === "string");
  return context.pause({
    label: joined(
      [
        SERVER.task({ tool: plainTitle(given, name), server: server.settings.name }),
        note && mapText(note, (said) => clip(oneLine(said), 200)),
      ],
      ": ",
    ),
    state: tracked,
    checkAt: Date.now() + inMs,
    until: tracked.since + LONGEST_MS,
    alone: !readOnly,
    quiet: readOnly,
    local: server.isLocal && !tracked.misses && !tracked.failures,
  });
}

const cutOff = ({ readOnly }: Call, why: string): ToolResult =>
  readOnly
    ? { outcome: "failed", text: why }
    : { outcome: "unknown", text: `${why} It may have taken effect, so check before you repeat it.` };

/** Polls once. A failed poll is retried later, unless the server says that it has no such task. */
async function advance(call: Call, before: Tracked): Promise<ToolResult | Pending> {
  const { failures = 0, misses = 0, ...tracked } = before;
  let used: Connection | undefined;
  function giveUp(why: string): ToolResult {
    used?.tasks.delete(tracked.id);
    return cutOff(call, why);
  }
  try {
    return await call.use(async (own) => {
      used = own;
      if (own.tasks.has(tracked.id)) own.tasks.set(tracked.id, Date.now());
      const { task, result } = await inSessionOf(tracked, own, call.signal, (one) => pollTask(call, one, tracked));
      const note = noteOn(task, own.secrets);
      if (!result && !isOver(task)) {
        call.caller.deadline.extend();
        return { tracked, inMs: delayFor(task, tracked), note };
      }
      own.tasks.delete(tracked.id);
      if (result) return toResult(result, own.tokens);
      if (task.status === "cancelled") return cutOff(call, `The server cancelled its task. ${note ?? ""}`.trim());
      const why = mask(String(task.error?.message ?? note ?? "It gave no reason."), own.secrets);
      return { outcome: "failed", text: `The server's task failed: ${why}` };
    });
  } catch (error) {
    const why = explain(error).replace(/\.?$/, ".");
    if (error instanceof Refused && UNKNOWN_TASK.includes(error.code ?? 0)) {
      const isElsewhere = call.server.isLocal && used?.id !== tracked.connection;
      if (isElsewhere && misses < MAX_MISSES) return { tracked: { ...tracked, misses: misses + 1 }, inMs: SECOND };
      return giveUp(`The server no longer has its task ${tracked.id}, so the result is lost. ${why}`);
    }
    if (failures >= MAX_FAILURES) return giveUp(`The server's task ${tracked.id} could not be read. ${why}`);
    const inMs = Math.min(SECOND * 2 ** failures, MINUTE);
    return { tracked: { ...tracked, failures: failures + 1 }, inMs, note: SERVER.tryingAgain({ why }) };
  }
}
