// One poll of a server's task, in the form of revision 2025-11-25 or in that of the tasks extension.
import { setTimeout as sleep } from "node:timers/promises";
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import type { Call } from "./call.ts";
import type { Connection } from "./transport/connection.ts";
import { type HttpSession, Refused, SessionExpired } from "./transport/session.ts";

/** Poll intervals. The longest is below the idle timeout, so the server's process stays alive between polls. */
const [SHORTEST_MS, USUAL_MS, LONGEST_MS] = [SECOND / 4, 2 * SECOND, 10 * MINUTE];
const INTERNAL_ERROR = -32603;

/** A task as the server reports it. Only the extension has the last four members. */
export interface Task {
  taskId: string;
  status: string;
  statusMessage?: unknown;
  pollInterval?: number;
  pollIntervalMs?: number;
  result?: JsonObject;
  error?: { message?: string };
  inputRequests?: Record<string, { method: string; params: ElicitRequestParams }>;
}

/** What a paused call stores of its task. */
export interface Tracked {
  id: string;
  since: number;
  /** The id of the connection that started the task. */
  connection: string;
  session?: HttpSession;
  /** The keys of the questions that were answered, and that the server still lists. */
  answered?: string[];
  /** Consecutive polls that failed, and (`misses`) that reached a process which does not know the task. */
  failures?: number;
  misses?: number;
}

/** `result` has the shape of `tools/call`'s. */
type Polled = { task: Task; result?: JsonObject };

export const isOver = ({ status }: Task): boolean => ["completed", "failed", "cancelled"].includes(status);

export const intervalOf = ({ pollIntervalMs, pollInterval }: Task): number =>
  Math.min(Math.max(Number(pollIntervalMs ?? pollInterval) || USUAL_MS, SHORTEST_MS), LONGEST_MS);

/** Many servers show a task only to the HTTP session that began it, which a restart or another replica must join. */
export async function inSessionOf<T>(
  { session }: Tracked,
  own: Connection,
  signal: AbortSignal,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  const joined = session && (await own.join(session, signal));
  if (!joined) return work(own);
  try {
    return await work(joined);
  } catch (error) {
    // A server that persists its tasks may still know the task in a new session.
    if (error instanceof SessionExpired) return await work(own);
    throw error;
  } finally {
    await joined.close();
  }
}

/** Puts the task's open questions to the thread, and fetches its result if it has one. Updates `tracked.answered`. */
export async function pollTask(call: Call, connection: Connection, tracked: Tracked): Promise<Polled> {
  const { caller } = call;
  const params = { taskId: tracked.id };
  const get = async (signal: AbortSignal): Promise<Task> =>
    (await connection.request("tasks/get", params, { signal })) as unknown as Task;
  const task = await get(call.signal);
  if (task.inputRequests) await answerQuestions(call, connection, tracked, task.inputRequests);
  if (task.result || task.error || task.inputRequests) return { task, result: task.result };
  if (!["completed", "failed", "input_required"].includes(task.status)) return { task };

  // In 2025-11-25, `tasks/result` carries the questions too, and stays open until the task ends.
  const done = new AbortController();
  const signal = AbortSignal.any([call.signal, done.signal]);
  const fetching = connection.request("tasks/result", params, { signal, caller }).then(
    (result): Polled => ({ task, result: task.status === "failed" ? { ...result, isError: true } : result }),
    (error: unknown): Polled => {
      // A JSON-RPC error here is the tool call's own. For a generic internal error, `statusMessage` says more.
      const isAnswer = error instanceof Refused && (error.code ?? 0) < 0;
      if (!isAnswer || task.status === "completed") throw error;
      const isBare = error.code === INTERNAL_ERROR && task.statusMessage;
      return { task: isBare ? task : { ...task, error } };
    },
  );
  async function whileAsking(): Promise<Polled> {
    let now = task;
    while (now.status === "input_required") {
      await sleep(intervalOf(now), undefined, { signal });
      now = await get(signal);
    }
    return isOver(now) && now.status !== "cancelled" ? fetching : { task: now };
  }
  return (isOver(task) ? fetching : Promise.race([fetching, whileAsking()])).finally(() => done.abort());
}

async function answerQuestions(
  { caller, signal }: Call,
  connection: Connection,
  tracked: Tracked,
  questions: NonNullable<Task["inputRequests"]>,
): Promise<void> {
  const answered = (tracked.answered ?? []).filter((key) => Object.hasOwn(questions, key));
  tracked.answered = answered;
  for (const [key, { method, params }] of Object.entries(questions)) {
    if (answered.includes(key)) continue;
    // Sampling and roots were never offered.
    const asking =
      method === "elicitation/create" ? caller.ask(params) : Promise.resolve({ action: "cancel" as const });
    const inputResponses = { [key]: withDefaults(await asking.finally(caller.deadline.pause()), params) };
    await connection.request("tasks/update", { taskId: tracked.id, inputResponses }, { signal });
    answered.push(key);
  }
}

/** Fills in the form's defaults. The SDK does that for ordinary elicitations, but not for a task's. */
function withDefaults(answer: ElicitResult, params: ElicitRequestParams): ElicitResult {
  if (!answer.content || params.mode === "url") return answer;
  const fields = Object.entries(params.requestedSchema.properties);
  const defaults = fields.flatMap(([name, field]) => (field.default === undefined ? [] : [[name, field.default]]));
  return { ...answer, content: { ...Object.fromEntries(defaults), ...answer.content } };
}
