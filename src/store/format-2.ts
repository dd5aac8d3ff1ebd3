// Rewrites the JSON of format 1 for format 2. It names no stored shape of today's code, so that it never has to change.
import { sql } from "kysely";
import { randomId } from "../lib/ids.ts";
import { addPart, partsOf } from "./blobs.ts";
import { pagesOf, type Row, rowsOf, type Table } from "./pages.ts";
import { type Db, parse } from "./schema.ts";

type Json = Record<string, unknown>;

interface State {
  task?: Json & { id: string; steps: number; wait?: string };
  outcome?: string;
  historyFrom: number;
  reportFrom: number;
  heading?: string;
  signTries?: number;
  briefing?: string;
  grants?: unknown[];
  unreadBefore?: string;
  host?: unknown;
  tainted?: boolean;
  loaded?: string[];
  instances?: Json;
}

/**
 * A task's outcome was not stored, but its last `ended` entry and its last reply tell. One that was set aside while it
 * waited keeps what it waited for, and the step limit is the only such wait that wrote no `ended`.
 */
const TASKS_FROM_HISTORY = sql`
  insert into tasks (id, thread, person, started_at, ended_at, outcome)
  select span.task, span.thread, span.person, first_at, last_at,
    case when ended.seq is null or ended.seq < reply.seq then 'limit'
      when ended.data like '%"said":"(error)"}' then 'error'
      when ended.data like '%"said":"(nothing to report)"}' then 'silent'
      when ended.data like '%"said":"(nobody approved in time.)"}' then 'lapsed'
      when ended.data like '%"said":"(the person who started it no longer has access.%' then 'refused'
      when ended.data like '%(Stopped by %.)"}' then 'stopped'
      when reply.data like '%"name":"ask_question"%' then 'question'
      else 'answered' end
  from (select task, thread, min(person) as person, min(at) as first_at, max(at) as last_at,
      max(case when kind = 'ended' then seq end) as last_ended, max(case when kind = 'reply' then seq end) as last_reply
    from history where task is not null group by task, thread) as span
  left join history as ended on ended.thread = span.thread and ended.seq = last_ended
  left join history as reply on reply.thread = span.thread and reply.seq = last_reply
  where true on conflict do nothing`;

/** A request from a schedule or webhook: this notice follows it, and its author's name is the source. */
const IS_TRIGGER = sql<boolean>`kind = 'message' and (select data from history as next
  where next.thread = history.thread and next.seq = history.seq + 1) like '{"kind":"notice","text":"Nobody is waiting%'`;

const HAS_USAGE = sql<boolean>`kind in ('reply', 'summary') and task is not null`;

/** Servers that were down when a conversation began are no longer part of its fixed prompt. */
const PASSING_STATE = /(^|\n\n)Not available as this conversation began:\n.*/s;

export async function convertToFormat2(db: Db): Promise<void> {
  await TASKS_FROM_HISTORY.execute(db);
  for await (const page of pagesOf(db, "history", IS_TRIGGER)) await setSources(db, page);
  for await (const page of pagesOf(db, "history", HAS_USAGE)) await addTokens(db, page);
  for await (const page of pagesOf(db, "threads")) await convertThreads(db, page);
  for await (const { id, data, answer } of rowsOf(db, "waits", sql`answer is not null`)) {
    const typed = JSON.stringify(typedAnswer(parse(data), parse(answer ?? "")));
    await sql`update waits set answer = ${typed} where id = ${id}`.execute(db);
  }
  const quoting = sql<boolean>`data like '%"quoted":%'`;
  for await (const { id, data } of rowsOf(db, "inbox", quoting)) {
    const { quoted: payload, message, ...input } = parse<Json & { message?: Json }>(data);
    const typed = JSON.stringify({ ...input, payload, message: message && withQuotes(message) });
    await sql`update inbox set data = ${typed} where id = ${id}`.execute(db);
  }
  await moveToBlobs(db);
  const changed = sql<boolean>`kind = 'summary' or (kind = 'message' and ${quoting})`;
  for await (const { thread, seq, data } of rowsOf(db, "history", changed)) {
    const entry = parse<Json & { requests?: string[] }>(data);
    const typed = JSON.stringify({ ...withQuotes(entry), requests: entry.requests?.map(typedRequest) });
    await sql`update history set data = ${typed} where thread = ${thread} and seq = ${seq}`.execute(db);
  }
}

/** Whole texts, pictures and unsent files were kept in JSON. */
async function moveToBlobs(db: Db): Promise<void> {
  async function keep(thread: string, id: string, value: string | Buffer): Promise<void> {
    for (const part of partsOf(id, value)) await addPart(db, thread, part);
  }
  const texts = rowsOf(db, "texts" as Table, undefined, ["thread", "id"]) as AsyncIterable<Row<"waits">>;
  for await (const { thread, id, data } of texts) await keep(thread, id, parse(data));

  const showing = sql<boolean>`kind in ('message', 'result') and data like '%"images":[%'`;
  for await (const { thread, seq, data } of rowsOf(db, "history", showing)) {
    const entry = parse<{ images: { type: string; base64: string }[] }>(data);
    const images = [];
    for (const { type, base64 } of entry.images) {
      const id = `picture-${randomId()}`;
      await keep(thread, id, base64);
      images.push({ id, type, bytes: Buffer.byteLength(base64, "base64") });
    }
    const typed = JSON.stringify({ ...entry, images });
    await sql`update history set data = ${typed} where thread = ${thread} and seq = ${seq}`.execute(db);
  }

  for await (const { thread, marker, content } of rowsOf(db, "outbox", sql`content like '%"file":{%'`)) {
    const { name, base64 } = parse<{ file: { name: string; base64: string } }>(content ?? "").file;
    const [blob, data] = [`file-${randomId()}`, Buffer.from(base64, "base64")];
    await keep(thread, blob, data);
    const typed = JSON.stringify({ text: "", file: { name, blob, bytes: data.length } });
    await sql`update outbox set content = ${typed} where marker = ${marker}`.execute(db);
  }
}

async function setSources(db: Db, triggers: Row<"history">[]): Promise<void> {
  const rows = triggers.map(({ task, data }) => sql`(${task}, ${parse<{ author: Json }>(data).author.name})`);
  await sql`update tasks set source = column2 from (values ${sql.join(rows)}) as sources
    where id = column1 and column2 <> '(erased)'`.execute(db);
}

/** Format 1 knew no prices. */
async function addTokens(db: Db, requests: Row<"history">[]): Promise<void> {
  const byTask = new Map<string | null, number>();
  for (const { task, data } of requests) {
    const { input = 0, output = 0 } = parse<{ usage?: Record<string, number> }>(data).usage ?? {};
    byTask.set(task, (byTask.get(task) ?? 0) + Math.round(input + output));
  }
  const rows = [...byTask].map(([task, tokens]) => sql`(${task}, cast(${tokens} as bigint))`);
  await sql`update tasks set tokens = tokens + column2, unpriced = unpriced + column2
    from (values ${sql.join(rows)}) as spent where id = column1`.execute(db);
}

/** One statement for a page, since a store may hold a great many threads. */
async function convertThreads(db: Db, page: Row<"threads">[]): Promise<void> {
  const rows = [];
  for (const thread of page) {
    const old = parse<State>(thread.state);
    const { tainted, loaded, instances, grants = [], unreadBefore, host: pin } = old;
    const { steps = 0, wait, ...task }: Partial<State["task"]> = old.task ?? {};
    const spent = old.task && (await spentOn(db, old.task.id));
    const state = old.task
      ? { status: wait ? "waiting" : "working", task: { ...task, spent }, wait }
      : { status: "idle" };
    const session = { from: old.historyFrom, agent: { steps, tainted, loaded, instances }, grants, unreadBefore, pin };
    const title = old.heading?.slice(2, -2).replace(/\\(.)/g, "$1");
    const reply = { from: old.reportFrom, title, statusTries: old.signTries };
    const columns = [state, session, reply, old.briefing?.replace(PASSING_STATE, "")].map(
      (value) => JSON.stringify(value) ?? null,
    );
    rows.push(sql`(${sql.join([thread.id, ...columns])})`);
    if (!old.task) continue;
    const outcome = (wait && old.outcome) ?? null;
    await sql`update tasks set ended_at = null, outcome = ${outcome} where id = ${old.task.id}`.execute(db);
  }
  await sql`update threads set state = column2, session = column3, reply = column4, prompt = column5
    from (values ${sql.join(rows)}) as converted where id = column1`.execute(db);
}

const spentOn = (db: Db, task: string): Promise<Json | undefined> =>
  db.selectFrom("tasks").select(["tokens", "unpriced", "cost"]).where("id", "=", task).executeTakeFirst();

/** An answer that was given, and that no run had acted on yet. */
function typedAnswer(wait: { kind: string; options?: string[] }, { choice, by }: { choice: string; by?: Json }): Json {
  if (choice === "overtaken") return { type: "set-aside" };
  if (wait.kind === "limit" || wait.kind === "retry") return { type: "continue", by };
  if (wait.kind === "sign-in" && choice === "accept") return { type: "signed-in", by };
  // A form's call has ended with the process that made it.
  if (wait.kind === "sign-in" || wait.kind === "form") return { type: "cancel", by };
  if (choice === "reply") return { type: "message", by };
  return wait.options ? { type: "option", option: wait.options[Number(choice)], by } : { type: choice, by };
}

const withQuotes = ({ quoted, ...message }: Json): Json =>
  quoted ? { ...message, quotes: [{ text: quoted }] } : message;

/** A summary kept each request as the prompt showed it, and perhaps cut short. No text in it can spell a tag. */
function typedRequest(shown: string): Json {
  const [message, ...parts] = shown.split(/\n(?=<(?:quoted|file)[ >])/).map(readTag);
  const { from = "", at = "", trust } = message?.attributes ?? {};
  const quotes = parts.filter(({ tag }) => tag === "quoted").map(({ text }) => ({ text }));
  const files = parts
    .filter(({ tag }) => tag === "file")
    .map(({ attributes, text }) => ({ name: "", ...attributes, text }));
  return {
    kind: "message",
    author: { id: "", name: from },
    sent: at,
    request: true,
    text: message?.text,
    ...(trust && { untrusted: true }),
    ...(quotes.length && { quotes }),
    ...(files.length && { files }),
  };
}

/** `<tag name="value">` on a line of its own, and the text up to any closing tag. */
function readTag(shown: string): { tag?: string; attributes: Record<string, string>; text: string } {
  const [head = "", ...lines] = shown.replace(/\n<\/(?:message|quoted|file)>.*/s, "").split("\n");
  const pairs = [...head.matchAll(/ (\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, name, value = ""]) => [name, parse(value)]);
  return { tag: /\w+/.exec(head)?.[0], attributes: Object.fromEntries(pairs), text: lines.join("\n") };
}
