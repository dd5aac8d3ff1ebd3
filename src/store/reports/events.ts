// Turns a task's stored history into events, which hold no ids or paths and join each call with its result.

import type { Entry, MessageEntry, Step } from "../../agent/history.ts";
import { closingText, decisionsOn, resultOf, startOf, stepsOf } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { isPrivate } from "../../agent/sources.ts";
import type { TaskCall, TaskEvent, TaskMessage, TaskStep, TaskSteps } from "../../port/admin.ts";
import { findMarkedTasks, isPosted } from "./privacy.ts";
import type { Reader } from "./reader.ts";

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

function toCall(step: Step, call: Call): TaskCall {
  const [started, result] = [startOf(step, call), resultOf(step, call)];
  const inner = step.after.flatMap((entry) => (entry.kind === "inner" && entry.callId === call.id ? entry : []));
  return {
    name: call.name,
    args: call.args,
    problem: call.problem,
    decisions: decisionsOn(step, call).map(({ by, approved }) => ({ by: by.name, approved })),
    started: started && { tool: started.tool, granted: started.granted },
    inner: inner.map(({ tool, args, outcome, ms, granted }) => ({ tool, args, outcome, ms, granted })),
    result: result && {
      outcome: result.outcome,
      text: result.text,
      ms: result.ms,
      private: isPrivate(result.sources) || undefined,
    },
  };
}

function toStep(step: Step): TaskStep {
  const { text, calls, model, ms, usage, aside, truncated } = step.reply;
  const isAnswer = !calls.length && !aside;
  return { text, calls: calls.map((call) => toCall(step, call)), isAnswer, model, ms, usage, truncated };
}

/** Undefined for an entry that is part of a step's event, or that has none. */
function toEvent(at: number, entry: Entry, steps: Step[], inSubtask: boolean): TaskEvent | undefined {
  const posted = isPosted(entry, inSubtask);
  switch (entry.kind) {
    case "message":
      return { kind: "message", at, posted, ...toMessage(entry) };
    case "reply": {
      const step = steps.find(({ reply }) => reply === entry);
      return step && { kind: "step", at, posted, ...toStep(step) };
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
export async function readSteps(reader: Reader, task: string, skip: number, limit: number): Promise<TaskSteps> {
  const { db, parse } = reader;
  const history = db.selectFrom("history").where("task", "=", task).orderBy("seq");
  const replies = await history.where("kind", "=", "reply").select("seq").execute();
  const [from, to] = [skip && replies[skip]?.seq, replies[skip + limit]?.seq];
  const page = history.where("seq", ">=", from ?? 0).where("seq", "<", to ?? Number.MAX_SAFE_INTEGER);
  const rows = (await page.select(["at", "data"]).execute()).map(({ at, data }) => ({ at, entry: parse<Entry>(data) }));
  const steps = stepsOf(rows.map(({ entry }) => entry));
  // After the history, so that the mark is at least as new as any entry.
  const holdsPrivate = (await findMarkedTasks(reader, [task])).has(task);
  const row = await db.selectFrom("tasks").select("parent").where("id", "=", task).executeTakeFirst();
  return {
    events: rows.flatMap(({ at, entry }) => toEvent(at, entry, steps, Boolean(row?.parent)) ?? []),
    steps: replies.length,
    holdsPrivate,
  };
}
