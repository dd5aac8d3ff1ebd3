import { html } from "hono/html";
import { DAY } from "../../../lib/limits.ts";
import type { TaskRecord, TaskSearch } from "../../../port/index.ts";
import { channelKeyOf, splitKey } from "../directory.ts";
import { findRangeProblem } from "../period.ts";
import { DEFAULT_AGENT, summarise } from "../summaries.ts";
import { exactTime } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import {
  type Content,
  dateField,
  empty,
  errorMessage,
  type Html,
  linkButton,
  type Options,
  select,
} from "../ui/parts.ts";
import { lookupNote, OUTCOMES, taskTable, VOTES } from "../ui/task-parts.ts";
import type { Fields, View } from "../view.ts";

const PAGE = 50;
/** How many sub-tasks are listed under each task. The task's page lists the rest. */
const NESTED = 4;
const FILTERS = ["q", "channel", "person", "agent", "outcome", "tool", "feedback", "from", "to"];
const FILTER_CHARS = 200;
/** The menus offer the channels and people of the newest tasks. Links in the rows and under Usage filter by the others. */
const RECENT_TASKS = 500;
const MENU_ITEMS = 40;
const ANY: Options[number] = ["", "Any"];

export const NO_TASKS = empty(
  "No tasks yet",
  "Mention the bot in a channel, or send it a DM. Each task then shows up here.",
);

/** The value of `before` for the page that starts after this task. */
const cursorOf = ({ startedAt, id }: TaskRecord): string => `${startedAt}-${id}`;

function searchOf({ directory, host }: View, filter: Fields, before = ""): TaskSearch {
  const { q, channel, person, agent, outcome, tool, feedback, from, to } = filter;
  const [, startedAt, id] = /^(\d{1,15})-(.+)$/.exec(before) ?? [];
  return {
    words: q,
    channel,
    person: person && splitKey(person)[1],
    agent: agent === DEFAULT_AGENT ? null : agent,
    outcome,
    tool,
    vote: feedback,
    from: from ? Date.parse(from) : undefined,
    until: to ? Date.parse(to) + DAY : undefined,
    olderThan: id ? { startedAt: Number(startedAt), id } : undefined,
    mayRead: async (place) => !(await directory.hides(place)),
    readsUnposted: host.options.showPrivate,
  };
}

function findFilterProblem(filter: Fields): string | undefined {
  const isTooLong = Object.values(filter).some((value = "") => value.length > FILTER_CHARS);
  return isTooLong ? `A search or filter is over ${FILTER_CHARS} characters. Shorten it.` : findRangeProblem(filter);
}

async function buildMenu(
  tasks: TaskRecord[],
  idOf: (task: TaskRecord) => string,
  labelOf: (task: TaskRecord) => Promise<string>,
): Promise<Options> {
  const distinct = [...new Map(tasks.map((task) => [idOf(task), task]))].slice(0, MENU_ITEMS);
  const options: Options = await Promise.all(distinct.map(async ([value, task]) => [value, await labelOf(task)]));
  return [ANY, ...options.sort(([, a], [, b]) => a.localeCompare(b))];
}

async function filterForm(view: View, filter: Fields, shown: TaskRecord[]): Promise<Html> {
  const { admin, directory, host, viewer } = view;
  const recent = [...shown.slice(0, 1), ...(await admin.listTasks({}, RECENT_TASKS))];
  await directory.readPeople([...new Set(recent.map(({ person }) => person ?? ""))].slice(0, MENU_ITEMS));
  const nameOf = ({ place, person }: TaskRecord): Promise<string> => directory.person(place, person ?? "");
  const [channels, people, tools] = await Promise.all([
    buildMenu(
      recent,
      ({ place }) => channelKeyOf(place),
      async (task) => (task.place.direct ? `DM with ${await nameOf(task)}` : directory.channel(task.place)),
    ),
    buildMenu(recent, ({ place, person }) => `${place.platform}:${person}`, nameOf),
    admin.listTools(viewer.person),
  ]);
  const agents = [DEFAULT_AGENT, ...host.agents].map((name): Options[number] => [name, name]);
  const labels = (all: Record<string, readonly [string, string]>): Options =>
    Object.entries(all).map(([value, [label]]) => [value, label]);
  const outcomes: Options = [
    ANY,
    ["running", "Running"],
    ["waiting", "Waiting"],
    ...labels(OUTCOMES),
    ["retried", "Failed, then retried"],
    ["undelivered", "Not delivered"],
  ];

  return html`<form class="filters" role="search" action="${view.href("tasks")}">
<div class="search">
<input type="search" name="q" value="${filter.q}" maxlength="${FILTER_CHARS}" aria-label="Search" placeholder="Search text, tools, models, error codes and approvers">
<button class="primary">Search</button>
${Object.values(filter).some(Boolean) && linkButton(view.href("tasks"), "Clear")}
</div>
<div class="fields">
${select("Channel", "channel", channels, filter.channel)}
${select("Person", "person", people, filter.person)}
${select("Agent", "agent", [ANY, ...agents], filter.agent)}
${select("Outcome", "outcome", outcomes, filter.outcome)}
<div class="field"><label for="tool">Tool</label><input id="tool" name="tool" value="${filter.tool}" list="tools" placeholder="Any" maxlength="${FILTER_CHARS}">
<datalist id="tools">${tools.map(({ id }) => html`<option value="${id}"></option>`)}</datalist></div>
${select("Feedback", "feedback", [ANY, ...labels(VOTES)], filter.feedback)}
${dateField("From", "from", filter)}
${dateField("To", "to", filter)}
</div>
</form>`;
}

export async function tasksPage(view: View, query: Fields): Promise<Page> {
  const heading = { title: "Tasks", lead: "All that the bot was asked to do, newest first." };
  // A form also sends its empty fields, which must not filter.
  const filter: Fields = Object.fromEntries(FILTERS.map((name) => [name, query[name] || undefined]));
  const problem = findFilterProblem(filter);
  if (problem) return { ...heading, status: 400, body: [await filterForm(view, filter, []), errorMessage(problem)] };
  const { tasks, next, cutShort } = await view.admin.searchTasks(searchOf(view, filter, query.before), PAGE);
  const [form, summaries] = await Promise.all([filterForm(view, filter, tasks), summarise(view, tasks, NESTED)]);
  const older = next && view.href("tasks", { ...filter, before: cursorOf(next) });
  const newest = query.before && html`<a href="${view.href("tasks", filter)}">Back to the newest</a>`;

  function list(): Content {
    if (tasks.length) return taskTable(view, summaries);
    if (older) return empty("Still searching…", "Nothing matches so far. This page goes on to older tasks by itself.");
    if (!Object.values(filter).some(Boolean) && !newest) return NO_TASKS;
    const unread =
      filter.q && !view.host.options.showPrivate ? " DMs, private channels and private results are not searched." : "";
    return empty(newest ? "No older tasks match" : "No tasks match", `Try fewer words or filters.${unread}`);
  }
  const retried =
    filter.outcome === "error" &&
    html`<small>A task that went on after Retry is under <a href="${view.href("tasks", { ...filter, outcome: "retried" })}">Failed, then retried</a>.</small>`;
  const more = html`<footer class="more"><span>${newest}</span>${cutShort && next && html`<span>Searched back to ${exactTime(next.startedAt)}</span>`}${older && linkButton(older, cutShort ? "Search older tasks" : "Older tasks")}</footer>`;
  return {
    ...heading,
    body: [
      form,
      lookupNote(view),
      retried,
      html`<section class="card">${list()}${(older || newest) && more}</section>`,
    ],
    redirectTo: tasks.length ? undefined : older,
  };
}
