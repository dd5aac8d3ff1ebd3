// Finds tasks. No index holds what was said, so a search reads back from the newest task for a short while, and then
// says where it stopped. That keeps each page quick, and the bot responsive, however large the store is.
import { type RawBuilder, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import { matches } from "../../agent/rules.ts";
import { DAY } from "../../lib/limits.ts";
import { split } from "./directory.ts";
import {
  among,
  feedbackOn,
  IS_FEEDBACK,
  IS_RUNNING,
  readTasks,
  selectTasks,
  type TaskQuery,
  type TaskRow,
} from "./records.ts";
import type { Fields, View } from "./view.ts";

const PAGE = 50;
/** How many tasks are read at once, and how long a page goes on reading. */
const BATCH = 256;
const SEARCH_MS = 50;

/** Stands for the agent that has no name. No name can hold a bracket. */
export const DEFAULT_AGENT = "(default)";

/** With the subquery, SQLite walks the few open tasks rather than all, and in the page's order. */
const IS_WAITING = sql<boolean>`ended_at is null and outcome <> 'error'
  and started_at in (select started_at from tasks where ended_at is null)`;
const HAS_FEEDBACK = sql<boolean>`exists (select 1 from history where thread = tasks.thread and ${IS_FEEDBACK})`;

interface Found {
  tasks: TaskRow[];
  /** The last task that was looked at, if older ones remain. */
  next?: TaskRow;
  /** Time ran out before the page was full. */
  cutShort?: boolean;
}

/** The value of `before` that goes on after this task. */
export const cursorOf = ({ started_at, id }: TaskRow): string => `${started_at}-${id}`;

/** The start of a UTC day that is written as `2027-01-29`, or NaN. */
export const startOfDay = (day = ""): number => (/^\d{4}-\d\d-\d\d$/.test(day) ? Date.parse(day) : Number.NaN);

const startsWith = (column: string, text: string): RawBuilder<boolean> =>
  sql`substr(${sql.ref(column)}, 1, ${sql.lit([...text].length)}) = ${text}`;

/** The filters that a task's own row decides. */
function candidates(view: View, { channel, person, agent, outcome, feedback, from, to }: Fields): TaskQuery {
  let query = selectTasks(view.db);
  if (channel) query = query.where(startsWith("thread", `${channel}:`));
  if (person) query = query.where("person", "=", split(person)[1]);
  if (agent) query = agent === DEFAULT_AGENT ? query.where("agent", "is", null) : query.where("agent", "=", agent);
  if (outcome === "running") query = query.where(IS_RUNNING);
  else if (outcome === "waiting") query = query.where(IS_WAITING);
  else if (outcome) query = query.where("outcome", "=", outcome);
  if (feedback) query = query.where(HAS_FEEDBACK);
  if (startOfDay(from) >= 0) query = query.where("started_at", ">=", startOfDay(from));
  if (startOfDay(to) >= 0) query = query.where("started_at", "<", startOfDay(to) + DAY);
  return query;
}

function olderThan(query: TaskQuery, cursor = ""): TaskQuery {
  const [, at, id] = /^(\d{1,15})-(.+)$/.exec(cursor) ?? [];
  return id ? query.where(sql<boolean>`(started_at, id) < (${Number(at)}, ${id})`) : query;
}

export async function findTasks(view: View, filter: Fields): Promise<Found> {
  const query = candidates(view, filter);
  const batch = filter.q || filter.tool || filter.feedback ? BATCH : PAGE + 1;
  const until = performance.now() + SEARCH_MS;
  const tasks: TaskRow[] = [];
  for (let cursor = filter.before; ; ) {
    const read = await readTasks(olderThan(query, cursor).limit(batch));
    tasks.push(...(await narrow(view, read, filter)));
    const last = read[batch - 1];
    if (tasks.length > PAGE) return { tasks: tasks.slice(0, PAGE), next: tasks[PAGE - 1] };
    if (!last) return { tasks };
    if (performance.now() > until) return { tasks, next: last, cutShort: true };
    cursor = cursorOf(last);
  }
}

/** The filters that need a task's history. */
async function narrow(view: View, all: TaskRow[], { q, tool, feedback }: Fields): Promise<TaskRow[]> {
  let tasks = all;
  if (feedback) {
    const votes = (await feedbackOn(view.db, tasks)).filter(({ vote }) => vote === feedback);
    tasks = tasks.filter(({ id }) => votes.some(({ task }) => task === id));
  }
  if (tool) tasks = await thatRan(view, tasks, tool);
  return q ? thatSay(view, tasks, q) : tasks;
}

/**
 * Finds all stored JSON that holds the text in any letter case, and may find more. SQLite knows the cases of ASCII
 * letters alone, so any other character, like any that LIKE or JSON treats specially, stands for anything.
 */
const mayHold = (text: string): RawBuilder<boolean> =>
  sql`lower(data) like ${`%${text.toLowerCase().replace(/[^a-z\d./:@-]+/g, "%")}%`}`;

const historyOf = (view: View, tasks: TaskRow[]) =>
  view.db.selectFrom("history").where("task", "in", among(tasks.map(({ id }) => id)));

/** `pattern` is part of a tool's id, or of its name as the model calls it. */
async function thatRan(view: View, tasks: TaskRow[], pattern: string): Promise<TaskRow[]> {
  const part = pattern.replace("__", "/");
  const calls = historyOf(view, tasks).where("kind", "in", ["started", "inner"]).where(mayHold(part));
  const rows = await calls.select(["task", "data"]).execute();
  const ran = rows.filter(({ data }) => matches(`*${part}*`, view.parse<{ tool: string }>(data).tool));
  return tasks.filter(({ id }) => ran.some(({ task }) => task === id));
}

/** Every word stands somewhere in what the task's page shows. Words in quotes stand together. */
async function thatSay(view: View, tasks: TaskRow[], search: string): Promise<TaskRow[]> {
  const words = (search.toLowerCase().match(/"[^"]+"|\S+/g) ?? []).map((word) => word.replace(/^"(.+)"$/, "$1"));
  // Hidden tasks are never read, or the time that a search takes would tell what they hold.
  const hidden = await Promise.all(tasks.map(({ place }) => view.directory.hides(place)));
  let left = tasks.filter((_, n) => !hidden[n]);
  for (const word of words) {
    if (!left.length) break;
    const rows = await historyOf(view, left).where(mayHold(word)).select(["task", "data"]).execute();
    const saying = new Set<string | null>();
    for (const { task, data } of rows) {
      if (!saying.has(task) && textOf(view.parse(data)).toLowerCase().includes(word)) saying.add(task);
    }
    left = left.filter(({ id }) => saying.has(id));
  }
  return left;
}

const valuesIn = (value: unknown): string[] =>
  value && typeof value === "object" ? Object.values(value).flatMap(valuesIn) : [String(value ?? "")];

/** What a task's page shows of an entry, without the ids and paths that are stored beside it. */
function shownOf(entry: Entry): unknown {
  switch (entry.kind) {
    case "message": {
      const { author, text, edited, quotes = [], files = [] } = entry;
      const attached = [quotes.map((quote) => [quote.author, quote.text]), files.map((file) => [file.name, file.text])];
      return [author.name, text, edited, attached];
    }
    case "reply":
      return [entry.text, entry.calls.map(({ name, args }) => [name, args])];
    case "inner":
      return [entry.tool, entry.args];
    case "ended":
      return entry.error?.message ?? entry.said;
    default:
      return "text" in entry ? entry.text : "";
  }
}

const textOf = (entry: Entry): string => valuesIn(shownOf(entry)).join("\n");
