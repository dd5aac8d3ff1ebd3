// Turns a task's stored history into events, which hold no ids or paths and join each call with its result.

import type { Entry, MessageEntry, Step } from "../../agent/history.ts";
import { closingText, decisionsOn, resultOf, startOf, stepsOf } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { isPrivate } from "../../agent/sources.ts";
import type { TaskCall, TaskEvent, TaskMessage, TaskStep, TaskSteps } from "../../port/admin.ts";
import type { SessionRecord } from "../shapes/thread.ts";
import { findMarkedTasks, isPosted } from "./privacy.ts";
import { type Reader, skipWithin } from "./reader.ts";
import { readUndelivered, toUndelivered } from "./tasks.ts";

export function toMessage(entry: MessageEntry): TaskMessage {
  const { author, request, text, edited, quotes = [], files = [], images = [] } = entry;
  return {
    author,
    request,
    text: edited ?? text,
    original: edited === undefined ? undefined : text,
    quotes: quotes.map(({ kind, author, text }) => ({ kind, author, text })),
    files: files.map(({ name, text }) => ({ name, text })),
    pictures: images.length,
    private: isPrivate(entry.sources),
  };
}

function toCall(step: Step, call: Call, paused: string[]): TaskCall {
  const [started, result] = [startOf(step, call), resultOf(step, call)];
  const inner = step.after.flatMap((entry) => (entry.kind === "inner" && entry.callId === call.id ? entry : []));
  return {
    name: call.name,
    args: call.args,
    problem: call.problem,
    decisions: decisionsOn(step, call).map(({ by, approved }) => ({ by: by.name, approved })),
    started: started && { tool: started.tool, granted: started.granted },
    ...(!result && paused.includes(call.id) && { paused: true }),
    inner: inner.map(({ tool, args, outcome, text, ms, granted }) => ({ tool, args, outcome, text, ms, granted })),
    result: result && {
      outcome: result.outcome,
      text: result.text,
      ms: result.ms,
      private: isPrivate(result.sources) || undefined,
    },
  };
}

function toStep(step: Step, paused: string[]): TaskStep {
  const { text, calls, model, ms, usage, aside, truncated } = step.reply;
  const isAnswer = !calls.length && !aside;
  return { text, calls: calls.map((call) => toCall(step, call, paused)), isAnswer, model, ms, usage, truncated };
}

interface Context {
  steps: Step[];
  /** The ids of the calls that are paused now. */
  paused: string[];
  inSubtask: boolean;
}

/** Undefined for an entry that is part of a step's event, or that has none. */
function toEvent(at: number, entry: Entry, { steps, paused, inSubtask }: Context): TaskEvent | undefined {
  const posted = isPosted(entry, inSubtask);
  switch (entry.kind) {
    case "message":
      return { kind: "message", at, posted, ...toMessage(entry) };
    case "reply": {
      const step = steps.find(({ reply }) => reply === entry);
      return step && { kind: "step", at, posted, ...toStep(step, paused) };
    }
    case "notice":
    case "warning":
      return { kind: entry.kind, at, posted, text: entry.text };
    case "summary":
      return { kind: "summary", at, posted, text: entry.text, usage: entry.usage };
    case "ended": {
      if (entry.error) return { kind: "failed", at, posted, text: entry.error.message, code: entry.error.code };
      const text = closingText(entry);
      return text ? { kind: "ended", at, posted, text } : undefined;
    }
    default:
      return undefined;
  }
}

/** Pages are split where a step begins, so that a call and its result stay together. */
export async function readSteps(reader: Reader, task: string, wanted: number, limit: number): Promise<TaskSteps> {
  const { db, parse } = reader;
  const history = db.selectFrom("history").where("task", "=", task).orderBy("seq");
  const read = async (query: typeof history): Promise<{ at: number; entry: Entry }[]> =>
    (await query.select(["at", "data"]).execute()).map(({ at, data }) => ({ at, entry: parse(data) }));
  const replies = await history.where("kind", "=", "reply").select("seq").execute();
  const skip = skipWithin(replies.length, wanted, limit);
  const [from, to] = [skip && replies[skip]?.seq, replies[skip + limit]?.seq];
  const [rows, endings, undelivered] = await Promise.all([
    read(history.where("seq", ">=", from ?? 0).where("seq", "<", to ?? Number.MAX_SAFE_INTEGER)),
    read(history.where("kind", "=", "ended")),
    readUndelivered(db, [task]),
  ]);
  // Read after the history, so that no private entry can be newer than this flag.
  const holdsPrivate = (await findMarkedTasks(reader, [task])).has(task);
  const own = db.selectFrom("tasks").innerJoin("threads", "threads.id", "tasks.thread").where("tasks.id", "=", task);
  const row = await own.select(["tasks.parent", "session"]).executeTakeFirst();
  const context = {
    steps: stepsOf(rows.map(({ entry }) => entry)),
    paused: (row && parse<SessionRecord>(row.session).agent.paused?.map(({ callId }) => callId)) ?? [],
    inSubtask: Boolean(row?.parent),
  };
  const eventsOf = (some: typeof rows): TaskEvent[] =>
    some.flatMap(({ at, entry }) => toEvent(at, entry, context) ?? []);
  return {
    events: eventsOf(rows),
    steps: replies.length,
    skip,
    failure: eventsOf(endings).findLast((event) => event.kind === "failed"),
    undelivered: undelivered.map((one) => ({
      ...toUndelivered(one),
      problem: one.problem ? parse(one.problem) : undefined,
    })),
    holdsPrivate,
  };
}
