// A paused call has started, and gets its result later. `wake.ts` wakes it.
import { z } from "zod";
import { ThreadlingError } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import { LIMITS } from "../lib/limits.ts";
import { type Entry, type Named, openStep } from "./history.ts";
import type { Session, SessionState } from "./session.ts";
import type { Source } from "./sources.ts";
import type { ToolResult } from "./tool.ts";

/** Times are milliseconds since 1970. */
export interface Pause {
  /** Plain text that completes "Waiting for …". With `ask`, the question, in Markdown. */
  label: string;
  /** The call ends at this time, at the latest. A later pause of the call keeps it, unless it gives another. */
  until?: number;
  /** When to call the tool's `wake`, with no model request. People also get **Check now**. */
  checkAt?: number;
  /** A small JSON value for `wake` and `cancel`. Erasing does not look into it, so keep people's words out. */
  state?: unknown;
  /** No later call of the step starts before this one ends. By default, further calls of the same tool do. */
  alone?: boolean;
  /** The call's work runs in this process, so the thread returns to this replica for as long as possible. */
  local?: boolean;
  /** A request in the thread ends it. By default the model reads the request once the call has its result. */
  endsOnRequest?: boolean;
  /** An unattended task shows no card for the pause, so that the task can still end without posting. */
  quiet?: boolean;
  /** Collects answers in the thread: from these people, who are notified, or else from everyone. */
  ask?: { people?: string[]; options?: string[]; remindAt?: number };
}

/** What a paused call is given as its result from outside. */
export type Resumed = Pick<ToolResult, "text"> &
  Partial<Pick<ToolResult, "outcome" | "sources" | "private" | "unchanged">>;

/** A message that answers an `ask`, as last edited, or a pressed option. */
export interface GivenAnswer {
  by: Named;
  text: string;
  pressed: boolean;
  /** For the line of a result that copies `text`, so that an edit, a deletion or `erase` reaches the copy. */
  source: Source;
}

export interface Waking {
  /** `answered`: everyone in `ask.people` has. Only at a `check` may the call pause again. */
  why: "check" | "until" | "request" | "answered";
  state: unknown;
  answers: GivenAnswer[];
}

/** A `Pause` as the session keeps it, until the call has its result. */
export interface Paused extends Pause {
  callId: string;
  key: string;
  /** When the call first paused, and when it last did. */
  since: number;
  at: number;
  /** The marks of what the call has read so far. Its result inherits them. */
  sources?: Source[];
  /** The numbers of the history entries that answer `ask`. */
  answers?: number[];
  /** A request has arrived that ends the pause. */
  interrupted?: true;
}

const time = z.number().min(0).max(8e15).transform(Math.ceil).optional();
const pauseSchema = z.strictObject({
  label: z.string().trim().min(1),
  until: time,
  checkAt: time,
  state: z
    .unknown()
    .refine((state) => (JSON.stringify(state) ?? "").length <= LIMITS.pauseStateChars, "Keep it smaller")
    .transform((state): unknown => JSON.parse(JSON.stringify(state) ?? "null") ?? undefined)
    .optional(),
  alone: z.boolean().optional(),
  local: z.boolean().optional(),
  endsOnRequest: z.boolean().optional(),
  quiet: z.boolean().optional(),
  ask: z
    .strictObject({
      people: z.array(z.string().regex(/^\w+$/)).min(1).max(LIMITS.askedPeople).optional(),
      options: z.array(z.string().trim().min(1)).max(LIMITS.askedOptions).optional(),
      remindAt: time,
    })
    .optional(),
});

/** Checks a pause before it is stored. In the later turn that reads it, a wrong value would be hard to trace. */
export function checkPause(given: Pause): Pause {
  const { data, error } = pauseSchema.safeParse(given);
  if (data) return data;
  const message = `context.pause got a wrong value:\n${z.prettifyError(error)}`;
  throw new ThreadlingError("options", message, "docs/reference/plugins.md describes each.");
}

/** The key names its thread, since a result may come before anything else about the pause is stored. */
export function resumeKeyOf({ scope, history, offset = 0 }: Session, callId: string): string {
  const index = history.findLastIndex(({ kind }) => kind === "reply");
  const reply = openStep(history)?.reply;
  // Some providers number each reply's calls from 1, and a restored or erased thread reuses its entries' numbers.
  const call = idFrom(callId, offset + index, reply?.ms ?? 0);
  return `${Buffer.from(scope.thread).toString("base64url")}.${call}`;
}

/** Undefined for text that is no resume key. */
export function threadOfKey(key: string): string | undefined {
  const thread = /^([\w-]+)\.[\da-f]{20}$/.exec(key)?.[1];
  return thread && Buffer.from(thread, "base64url").toString();
}

export const pausedCalls = ({ state }: Pick<Session, "state">): readonly Paused[] => state.paused ?? [];

export const pauseOf = (session: Pick<Session, "state">, callId: string): Paused | undefined =>
  pausedCalls(session).find((paused) => paused.callId === callId);

/** Stores a call's pause, in the place of its last one. */
export function keepPause({ state }: Pick<Session, "state">, paused: Paused): void {
  const all = state.paused ?? [];
  const index = all.findIndex(({ callId }) => callId === paused.callId);
  state.paused = index < 0 ? [...all, paused] : all.with(index, paused);
}

/**
 * Removes a call's pause when its result is appended. `wakings` rises as the last pause ends, and a request resets it.
 */
export function trackPauses(state: Pick<SessionState, "paused" | "wakings">, entry: Entry): void {
  if (entry.kind === "message" && entry.request && state.wakings) state.wakings = undefined;
  if (entry.kind !== "result" || !state.paused) return;
  const left = state.paused.filter(({ callId }) => callId !== entry.callId);
  state.paused = left.length ? left : undefined;
  if (!left.length) state.wakings = (state.wakings ?? 0) + 1;
}

/** Why the call is due to be woken. Undefined if it is not due. */
export function dueWaking({ until, checkAt }: Paused, now = Date.now()): "until" | "check" | undefined {
  if (until !== undefined && until <= now) return "until";
  return checkAt !== undefined && checkAt <= now ? "check" : undefined;
}

/** The answers to an `ask`, oldest first. Of one person's pressed options, only the last counts. */
export function answersTo(
  { answers = [] }: Paused,
  session: Pick<Session, "history" | "offset" | "scope">,
): GivenAnswer[] {
  const { channel, thread } = session.scope.place;
  const given = answers.flatMap((seq): GivenAnswer[] => {
    const entry = session.history[seq - (session.offset ?? 0)];
    if (entry?.kind !== "message" || entry.erased) return [];
    const { id: message, author, text, pressed = false, untrusted } = entry;
    const source = { author: author.id, message, channel, thread, ...(untrusted && { outside: true as const }) };
    return [{ by: author, text, pressed, source }];
  });
  return given.filter(
    (one) => !one.pressed || one === given.findLast(({ by, pressed }) => pressed && by.id === one.by.id),
  );
}
