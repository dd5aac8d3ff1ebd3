import { type SqlBool, sql } from "kysely";
import { LRUCache } from "lru-cache";
import type { EndedEntry, Entry, MessageEntry } from "../agent/history.ts";
import { decisionsOn, pendingCalls, resultOf, type Step, startOf, stepsOf, stoppedBy } from "../agent/history.ts";
import type { Call, Usage } from "../agent/model.ts";
import { type Row, rowsOf } from "./pages.ts";
import { type Db, parse, parseOptional } from "./schema.ts";
import type { Part } from "./shapes/message.ts";
import { getThread } from "./threads.ts";
import { UNDELIVERED, type UndeliveredRow } from "./undelivered.ts";

/** People are `PLATFORM:ID`. The tokens and cost of a model request are on one event only, so that they add up. */
export interface AuditEvent {
  at: number;
  thread: string;
  task?: string;
  /** The sub-task in which the event happened. `thread` and `task` are then those of its parent. */
  subtask?: string;
  event: "request" | "call" | "answer" | "summary" | "error" | "end" | "undelivered" | "feedback";
  /**
   * The author of a request or of feedback. For any other event: whom the task acts for, or its schedule or webhook.
   */
  person?: string;
  name?: string;
  /** What was not delivered. */
  part?: Part;
  tool?: string;
  arguments?: Call["args"];
  /** `granted`: the person had chosen **Allow in this thread**, and was not asked again. */
  decisions?: { person: string; name: string; approved: boolean; granted?: true }[];
  outcome?: string;
  tokens?: number;
  /** Those of `tokens` that the provider read from its cache. */
  cachedTokens?: number;
  /** Those of `tokens` that the provider wrote to its cache. */
  cacheWriteTokens?: number;
  /** The cost of `tokens`. Null if the model had no price. */
  cost?: number | null;
  text?: string;
}

export interface AuditSpan {
  since?: number;
  until?: number;
  /** With or without `PLATFORM:`. */
  channel?: string;
}

type Owned = Pick<Row<"history">, "thread" | "task" | "person">;
type Decisions = NonNullable<AuditEvent["decisions"]>;
type Facts = Partial<AuditEvent> & Pick<AuditEvent, "event">;

const spent = ({ input, output, cached, cacheWrite, cost }: Usage): Partial<AuditEvent> => ({
  tokens: input + output,
  cachedTokens: cached,
  cacheWriteTokens: cacheWrite,
  cost: cost ?? null,
});
const qualified = (thread: string, id: string): string => `${thread.split(":")[0]}:${id}`;

/** What happened, oldest first. A call is listed when it ended or, while it is open, when the model made it. */
export async function* auditTrail(db: Db, { since = 0, until, channel }: AuditSpan): AsyncGenerator<AuditEvent> {
  const inChannel = sql`exists (select 1 from threads
    where id = thread and ${channel} in (channel, platform || ':' || channel))`;
  const inSpan = sql`at >= ${since} and ${until === undefined ? sql`1 = 1` : sql`at < ${until}`}
    and ${channel ? inChannel : sql`1 = 1`}`;
  const where = sql<SqlBool>`${inSpan} and kind in ('message', 'reply', 'result', 'summary', 'ended', 'inner', 'feedback')`;
  const lookups = new Lookups(db);
  const eventOf = async (row: Owned & { at: number }, facts: Facts): Promise<AuditEvent> => ({
    at: row.at,
    ...(await lookups.placeOf(row)),
    ...(!facts.person && (await lookups.starterOf(row))),
    ...facts,
  });
  const { rows: undelivered } = await sql<UndeliveredRow & Owned>`
    select *, (select person from tasks where tasks.id = task) as person from ${UNDELIVERED} as undelivered
    where ${inSpan} order by at desc, id desc`.execute(db);
  async function* undeliveredBefore(at: number): AsyncGenerator<AuditEvent> {
    for (let row = undelivered.at(-1); row && row.at < at; row = undelivered.at(-1)) {
      undelivered.pop();
      yield eventOf(row, factsOfUndelivered(row));
    }
  }
  for await (const row of rowsOf(db, "history", where, ["at", "thread", "seq"])) {
    yield* undeliveredBefore(row.at);
    for (const facts of await factsOf(row, lookups)) yield eventOf(row, facts);
  }
  yield* undeliveredBefore(Number.POSITIVE_INFINITY);
}

function factsOfUndelivered({ part, given_up, problem }: UndeliveredRow): Facts {
  const what = `${part === "answer" ? "The" : "A"} ${part} ${given_up ? "was not delivered" : "is not delivered yet"}.`;
  const text = `${what} ${parseOptional(problem) ?? ""}`.trim();
  return { event: "undelivered", part, outcome: given_up ? "failed" : "waiting", text };
}

async function factsOf(row: Row<"history">, lookups: Lookups): Promise<Facts[]> {
  const entry = parse<Entry>(row.data);
  if (entry.kind === "message") {
    const { author, request, delegated, text, revised } = entry;
    const who = { person: qualified(row.thread, author.id), name: author.name };
    // No person wrote a sub-task's request, and its parent's call has the text.
    return request && !delegated ? [{ event: "request", ...who, text, ...(revised && { outcome: "edited" }) }] : [];
  }
  if (entry.kind === "summary") return [{ event: "summary", ...spent(entry.usage) }];
  if (entry.kind === "reply" && !entry.calls.length) return [{ event: "answer", ...spent(entry.usage) }];
  if (entry.kind === "inner") {
    const decisions = await grantOf(row, entry, lookups);
    return [{ event: "call", tool: entry.tool, arguments: entry.args, decisions, outcome: entry.outcome }];
  }
  if (entry.kind === "feedback") {
    const { by, vote, removed, task } = entry;
    const who = { person: qualified(row.thread, by.id), name: by.name };
    return [
      { event: "feedback", task, ...who, ...(removed ? { outcome: "withdrawn", text: vote } : { outcome: vote }) },
    ];
  }
  if (entry.kind === "ended") return factsOfEnd(row, entry, lookups);

  const step = await lookups.stepAt(row);
  if (!step) return [];
  const calls = entry.kind === "result" ? step.reply.calls.filter(({ id }) => id === entry.callId) : pendingCalls(step);
  return Promise.all(calls.map((call) => factsOfCall(row, step, call, lookups)));
}

/** Only the starter's own grants cover a task's calls. */
async function grantOf(
  row: Row<"history">,
  entry: { granted?: true } | undefined,
  lookups: Lookups,
): Promise<Decisions> {
  if (!entry?.granted) return [];
  const { person = "", name = "" } = await lookups.starterOf(row);
  return [{ person, name, approved: true, granted: true }];
}

async function factsOfEnd(
  row: Row<"history">,
  { said, error, stopped }: EndedEntry,
  lookups: Lookups,
): Promise<Facts[]> {
  if (error) return [{ event: "error", outcome: "failed", text: error.message }];
  const text = stopped ? `(${stoppedBy(stopped.by)})` : said;
  const outcome = text && (await lookups.cutShortAt(row));
  return outcome ? [{ event: "end", outcome, text }] : [];
}

/** A call of a tool that the agent did not have gets an id made from its name. */
function toolIdOf(step: Step, call: Call): string {
  const [result, { toolIds = {} }] = [resultOf(step, call), step.reply];
  const known = Object.hasOwn(toolIds, call.name) && result?.refused !== "missing" ? toolIds[call.name] : undefined;
  const guessed = call.name.includes("__") ? call.name.replace("__", "/") : `builtin/${call.name}`;
  return startOf(step, call)?.tool ?? result?.tool ?? known ?? guessed;
}

async function factsOfCall(row: Row<"history">, step: Step, call: Call, lookups: Lookups): Promise<Facts> {
  const started = startOf(step, call);
  const decided = decisionsOn(step, call).map(({ by, approved }) => ({
    person: qualified(row.thread, by.id),
    name: by.name,
    approved,
  }));
  return {
    event: "call",
    tool: toolIdOf(step, call),
    arguments: call.args,
    decisions: [...decided, ...(await grantOf(row, started, lookups))],
    outcome: resultOf(step, call)?.outcome ?? (started && !(await lookups.isPaused(row, call)) ? "running" : "waiting"),
    ...(call === step.reply.calls[0] && spent(step.reply.usage)),
  };
}

/** Reads and caches what an event needs from the rest of its thread, which may lie outside the audited period. */
class Lookups {
  readonly #db: Db;
  readonly #names = new LRUCache<string, string>({ max: 10_000 });
  readonly #places = new LRUCache<string, Pick<AuditEvent, "thread" | "task" | "subtask">>({ max: 10_000 });
  #last?: { thread: string; from: number; to: number; step?: Step };

  constructor(db: Db) {
    this.#db = db;
  }

  async placeOf({ thread, task }: Owned): Promise<Pick<AuditEvent, "thread" | "task" | "subtask">> {
    if (!task) return { thread };
    let place = this.#places.get(task);
    if (!place) {
      const parents = this.#db.selectFrom("tasks as own").innerJoin("tasks", "tasks.id", "own.parent");
      const query = parents.select(["tasks.thread", "tasks.id as task"]).where("own.id", "=", task);
      const parent = await query.executeTakeFirst();
      place = parent ? { ...parent, subtask: task } : { thread, task };
      this.#places.set(task, place);
    }
    return place;
  }

  async isPaused({ thread }: Row<"history">, { id }: Call): Promise<boolean> {
    return (await getThread(this.#db, thread))?.session.agent.paused?.some(({ callId }) => callId === id) ?? false;
  }

  async stepAt({ thread, seq }: Row<"history">): Promise<Step | undefined> {
    const last = this.#last;
    if (last?.thread === thread && last.from <= seq && seq <= last.to) return last.step;
    const replies = sql`select seq from history where thread = ${thread} and kind = 'reply'`;
    const { rows } = await sql<{ seq: number; data: string }>`
      select seq, data from history where thread = ${thread} and kind not in ('message', 'summary')
        and seq >= (${replies} and seq <= ${seq} order by seq desc limit 1)
        and seq < coalesce((${replies} and seq > ${seq} order by seq limit 1), ${Number.MAX_SAFE_INTEGER})
      order by seq`.execute(this.#db);
    const [step] = stepsOf(rows.map(({ data }) => parse(data)));
    this.#last = { thread, from: rows[0]?.seq ?? seq, to: rows.at(-1)?.seq ?? seq, step };
    return step;
  }

  /** The task's outcome, if this entry ended it without an answer. */
  async cutShortAt({ thread, seq, task }: Row<"history">): Promise<string | undefined> {
    const { rows } = await sql<{ outcome: string }>`
      select outcome from tasks where id = ${task} and outcome in ('stopped', 'lapsed', 'refused') and not exists
        (select 1 from history where thread = ${thread} and seq > ${seq} and task = ${task} and kind = 'ended')
    `.execute(this.#db);
    return rows[0]?.outcome;
  }

  async starterOf({ thread, person: id }: Owned): Promise<Pick<AuditEvent, "person" | "name">> {
    if (!id) return {};
    const person = qualified(thread, id);
    const key = `${thread} ${id}`;
    if (!this.#names.has(key)) {
      const own = this.#db.selectFrom("history").select("data").where("thread", "=", thread);
      const row = await own
        .where("kind", "=", "message")
        .where("author", "=", id)
        .orderBy("seq")
        .limit(1)
        .executeTakeFirst();
      this.#names.set(key, row ? parse<MessageEntry>(row.data).author.name : "");
    }
    return { person, name: this.#names.get(key) || undefined };
  }
}
