// What people saw of an entry in the chat.
import { exitOf, isExitCall } from "../../agent/exits.ts";
import { type Entry, openStep } from "../../agent/history.ts";
import { type Db, parse } from "../schema.ts";

export interface StoredEntry {
  thread: string;
  seq: number;
  entry: Entry;
}

export async function readEntries(db: Db, thread: string, from: number, to: number): Promise<StoredEntry[]> {
  const range = db.selectFrom("history").select(["seq", "data"]).where("thread", "=", thread);
  const rows = await range.where("seq", ">=", from).where("seq", "<", to).orderBy("seq").execute();
  return rows.map(({ seq, data }) => ({ thread, seq, entry: parse(data) }));
}

/** Whether the step before an entry ended with a summary for `task_complete`. */
async function followsSummary(db: Db, { thread, seq }: StoredEntry): Promise<boolean> {
  const replies = db.selectFrom("history").select("seq").where("thread", "=", thread).where("kind", "=", "reply");
  const reply = await replies.where("seq", "<", seq).orderBy("seq", "desc").limit(1).executeTakeFirst();
  const step = reply ? await readEntries(db, thread, reply.seq, seq) : [];
  const exit = exitOf(openStep(step.map(({ entry }) => entry)));
  return exit?.type === "complete" && exit.summary !== "";
}

/** The model's words to people. An `ended` entry may also hold a question, an error or a filler. */
export async function proseOf(db: Db, stored: StoredEntry): Promise<string> {
  const { entry } = stored;
  if (entry.kind === "reply") return entry.aside ? "" : entry.text.trim();
  if (entry.kind !== "ended") return "";
  return entry.said && !entry.error && (await followsSummary(db, stored)) ? entry.said : "";
}

/** The text of a request that a person typed, or of an answer. It is "" for any other entry. */
export async function searchableText(db: Db, stored: StoredEntry): Promise<string> {
  const { entry } = stored;
  // A silent run never posts what the model wrote between its calls.
  if (entry.kind === "reply" && !entry.calls.every(isExitCall)) return "";
  if (entry.kind !== "message") return proseOf(db, stored);
  if (!entry.request || entry.erased || entry.pressed || entry.configured) return "";
  // A trigger's prompt is no message in the chat, so it has no id. Nor has any request of format 1.
  return entry.id || !(await isTriggered(db, stored)) ? (entry.edited ?? entry.text) : "";
}

async function isTriggered(db: Db, { thread, seq }: StoredEntry): Promise<boolean> {
  const tasks = db.selectFrom("history").innerJoin("tasks", "tasks.id", "history.task").select("source");
  return Boolean((await tasks.where("history.thread", "=", thread).where("seq", "=", seq).executeTakeFirst())?.source);
}
