// Searches tasks. No index holds what was said, so a search reads back from the newest task for a short while, and then
// says where it stopped. That keeps each page quick, and the bot responsive, however large the store is.
import { type RawBuilder, sql } from "kysely";
import { closingText, type Entry } from "../../agent/history.ts";
import { matches } from "../../agent/rules.ts";
import type { TaskPage, TaskRecord, TaskSearch } from "../../port/admin.ts";
import { IS_FEEDBACK, readFeedback } from "./details.ts";
import { findMarkedTasks, isPosted } from "./privacy.ts";
import { padded, type Reader } from "./reader.ts";
import { readTasks, selectTasks } from "./tasks.ts";

/** How many tasks are read at once, and how long a page goes on reading. */
const BATCH = 256;
const SEARCH_MS = 50;

const HAS_FEEDBACK = sql<boolean>`exists (select 1 from history where thread = tasks.thread and ${IS_FEEDBACK})`;

/** Whether a search lists sub-tasks. A search that a sub-task's parent would match too lists only the parent. */
const findsSubtasks = ({ words, tool, agent, outcome = "" }: TaskSearch): boolean =>
  Boolean(words || tool || agent) || !["", "answered", "silent", "stopped", "error", "waiting"].includes(outcome);

export async function searchTasks(reader: Reader, search: TaskSearch, limit: number): Promise<TaskPage> {
  const batch = search.words || search.tool || search.vote ? BATCH : limit + 1;
  const deadline = performance.now() + SEARCH_MS;
  const tasks: TaskRecord[] = [];
  for (let { olderThan } = search; ; ) {
    const parent = search.parent ?? (findsSubtasks(search) ? undefined : null);
    const query = selectTasks(reader.db, { ...search, parent, olderThan }).limit(batch);
    const candidates = await readTasks(reader.db, search.vote ? query.where(HAS_FEEDBACK) : query);
    tasks.push(...(await filterByHistory(reader, candidates, search)));
    const last = candidates[batch - 1];
    if (tasks.length > limit) return { tasks: tasks.slice(0, limit), next: tasks[limit - 1] };
    if (!last) return { tasks };
    if (performance.now() > deadline) return { tasks, next: last, cutShort: true };
    olderThan = last;
  }
}

async function filterByHistory(reader: Reader, candidates: TaskRecord[], search: TaskSearch): Promise<TaskRecord[]> {
  let tasks = candidates;
  if (search.vote) {
    const feedback = await readFeedback(reader, tasks);
    tasks = tasks.filter(({ id }) => feedback.get(id)?.some(({ vote }) => vote === search.vote));
  }
  if (search.tool) tasks = await filterByTool(reader, tasks, search.tool);
  if (!search.words) return tasks;
  // The history of a hidden task is never read, or the time that a search takes would tell what it holds.
  const readable = await Promise.all(tasks.map(({ place }) => search.mayRead(place)));
  tasks = tasks.filter((_, n) => readable[n]);
  const ids = tasks.map(({ id }) => id);
  return filterByWords(
    reader,
    tasks,
    search.words,
    search.readsUnposted ? new Set() : await findMarkedTasks(reader, ids),
  );
}

/**
 * A cheap filter before parsing: it passes every entry that holds the text in any letter case, and perhaps others.
 * SQLite folds only ASCII letters, so other characters, and those special to LIKE or JSON, become wildcards.
 */
const mayHold = (text: string): RawBuilder<boolean> =>
  sql`lower(data) like ${`%${text.toLowerCase().replace(/[^a-z\d./:@-]+/g, "%")}%`}`;

const selectHistory = ({ db }: Reader, tasks: TaskRecord[]) =>
  db.selectFrom("history").where("task", "in", padded(tasks.map(({ id }) => id)));

async function filterByTool(reader: Reader, tasks: TaskRecord[], pattern: string): Promise<TaskRecord[]> {
  const part = pattern.replace("__", "/");
  const calls = selectHistory(reader, tasks).where("kind", "in", ["reply", "started", "inner"]).where(mayHold(part));
  const rows = await calls.select(["task", "data"]).execute();
  const called = rows.filter(({ data }) => toolsIn(reader.parse(data)).some((id) => matches(`*${part}*`, id)));
  return tasks.filter(({ id }) => called.some(({ task }) => task === id));
}

/** A reply names the tools of calls that never started, too. */
const toolsIn = (entry: Entry): string[] =>
  entry.kind === "reply" ? Object.values(entry.toolIds ?? {}) : "tool" in entry && entry.tool ? [entry.tool] : [];

/** Phones and word processors turn quotes and apostrophes into their language's own. */
const fold = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[“”„‟«»「」『』＂]/g, '"')
    .replace(/[‘’‚‛]/g, "'");

/** A single quote opens a phrase only at the start of a word, since it is also an apostrophe. */
const wordsOf = (search: string): string[] =>
  [...fold(search).matchAll(/"([^"]+)"|'(.+?)'(?!\S)|\S+/g)].map(([all, double, single]) =>
    (double ?? single ?? all).trim(),
  );

/**
 * In the `marked` tasks, which hold something private, only `factsOf` and posted text can match. Their rows are read
 * without `mayHold`, so that the search's duration reveals nothing about hidden text.
 */
async function filterByWords(
  reader: Reader,
  tasks: TaskRecord[],
  search: string,
  marked: Set<string>,
): Promise<TaskRecord[]> {
  const subtasks = new Set(tasks.flatMap(({ id, parent }) => (parent ? id : [])));
  let left = tasks;
  for (const word of wordsOf(search)) {
    if (!left.length) break;
    const isRead = sql<boolean>`case when task in (${sql.join(padded([...marked]))})
      then kind in ('message', 'reply', 'warning', 'ended', 'started', 'decision')
      else kind = 'decision' or ${mayHold(word)} end`;
    const rows = await selectHistory(reader, left).where(isRead).select(["task", "data"]).execute();
    const found = new Set<string | null>();
    for (const { task, data } of rows) {
      if (found.has(task)) continue;
      const entry = reader.parse<Entry>(data);
      const isHidden = marked.has(task ?? "") && !isPosted(entry, subtasks.has(task ?? ""));
      const text = leafValues([factsOf(entry), isHidden ? [] : searchableParts(entry)]).join("\n");
      if (fold(text).includes(word)) found.add(task);
    }
    left = left.filter(({ id }) => found.has(id));
  }
  return left;
}

const leafValues = (value: unknown): string[] =>
  value && typeof value === "object" ? Object.values(value).flatMap(leafValues) : [String(value ?? "")];

/** What a page shows of an entry even where its text is hidden: tools, the model, who decided, and an error's code. */
function factsOf(entry: Entry): unknown {
  const tools = toolsIn(entry).map((id) => [id, id.replace("/", "__")]);
  if (entry.kind === "decision") return [`${entry.approved ? "Approved" : "Denied"} by ${entry.by.name}`, entry.by.id];
  return [tools, "model" in entry ? entry.model : "", entry.kind === "ended" ? entry.error?.code : ""];
}

/** What a task's events hold of an entry, without the ids and paths that are stored beside it. */
function searchableParts(entry: Entry): unknown {
  switch (entry.kind) {
    case "message": {
      const { author, text, edited, quotes = [], files = [] } = entry;
      const attached = [quotes.map((quote) => [quote.author, quote.text]), files.map((file) => [file.name, file.text])];
      return [author.name, text, edited, attached];
    }
    case "reply":
      return [entry.text, entry.calls.map(({ name, args }) => [name, args])];
    case "inner":
      return [entry.args, entry.text];
    case "ended":
      return entry.error?.message ?? closingText(entry);
    default:
      return "text" in entry ? entry.text : "";
  }
}
