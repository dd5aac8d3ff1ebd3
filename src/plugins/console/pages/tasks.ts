import { html } from "hono/html";
import { ThreadlingError } from "../../../lib/errors.ts";
import { keyOf } from "../directory.ts";
import { readTasks, selectTasks, summarise, type TaskRow } from "../records.ts";
import { cursorOf, DEFAULT_AGENT, findTasks, startOfDay } from "../search.ts";
import { anyChannel, everyTool } from "../toolkit.ts";
import { exactTime } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { type Content, empty, type Html, type Options, OUTCOMES, select, taskTable, VOTES } from "../ui/parts.ts";
import type { Fields, View } from "../view.ts";

const FILTERS = ["q", "channel", "person", "agent", "outcome", "tool", "feedback", "from", "to"];
const FILTER_CHARS = 200;
/** The menus offer the channels and people of the newest tasks. Any other is a link away, in a row or under Usage. */
const RECENT_TASKS = 500;
const MENU_ITEMS = 40;
const ANY: Options[number] = ["", "Any"];

export const NO_TASKS = empty(
  "No tasks yet",
  "Mention the bot in a channel, or send it a DM. Each task then shows up here.",
);

function filterIn(query: Fields): Fields {
  const filter = Object.fromEntries(FILTERS.map((name) => [name, query[name]]));
  if (Object.values(filter).some((value = "") => value.length > FILTER_CHARS)) {
    throw new ThreadlingError("arguments", `A search or filter is over ${FILTER_CHARS} characters.`, "Shorten it.");
  }
  const wrong = [filter.from, filter.to].find((day) => day && Number.isNaN(startOfDay(day)));
  if (wrong) throw new ThreadlingError("arguments", `"${wrong}" is not a date.`, "Write it as YYYY-MM-DD.");
  return filter;
}

async function menuOf(
  tasks: TaskRow[],
  idOf: (task: TaskRow) => string,
  labelOf: (task: TaskRow) => Promise<string>,
): Promise<Options> {
  const distinct = [...new Map(tasks.map((task) => [idOf(task), task]))].slice(0, MENU_ITEMS);
  const options: Options = await Promise.all(distinct.map(async ([value, task]) => [value, await labelOf(task)]));
  return [ANY, ...options.sort(([, a], [, b]) => a.localeCompare(b))];
}

async function filterForm(view: View, filter: Fields, shown: TaskRow[]): Promise<Html> {
  const { directory, host } = view;
  const recent = [...shown.slice(0, 1), ...(await readTasks(selectTasks(view.db).limit(RECENT_TASKS)))];
  await directory.readPeople([...new Set(recent.map(({ person }) => person ?? ""))].slice(0, MENU_ITEMS));
  const nameOf = ({ place, person }: TaskRow): Promise<string> => directory.person(place, person ?? "");
  const [channels, people, { tools }] = await Promise.all([
    menuOf(
      recent,
      ({ place }) => keyOf(place),
      async (task) => (task.place.direct ? `DM with ${await nameOf(task)}` : directory.channel(task.place)),
    ),
    menuOf(recent, ({ place, person }) => `${place.platform}:${person}`, nameOf),
    everyTool(view, host.agentAt(anyChannel(view)), anyChannel(view)),
  ]);
  const agents = [DEFAULT_AGENT, ...Object.keys(host.settings.agents)].map((name): Options[number] => [name, name]);
  const labels = (all: Record<string, readonly [string, string]>): Options =>
    Object.entries(all).map(([value, [label]]) => [value, label]);
  const outcomes: Options = [ANY, ["running", "Running"], ["waiting", "Waiting"], ...labels(OUTCOMES)];
  const date = (label: string, name: string): Html =>
    html`<div class="field"><label for="${name}">${label}</label><input type="date" id="${name}" name="${name}" value="${filter[name]}"></div>`;

  return html`<form class="filters" role="search" action="${view.href("tasks")}">
<div class="search">
<input type="search" name="q" value="${filter.q}" maxlength="${FILTER_CHARS}" aria-label="Search" placeholder="Search requests, tool calls and answers">
<button class="primary">Search</button>
${Object.values(filter).some(Boolean) && html`<a class="button" href="${view.href("tasks")}">Clear</a>`}
</div>
<div class="fields">
${select("Channel", "channel", channels, filter.channel)}
${select("Person", "person", people, filter.person)}
${select("Agent", "agent", [ANY, ...agents], filter.agent)}
${select("Outcome", "outcome", outcomes, filter.outcome)}
<div class="field"><label for="tool">Tool</label><input id="tool" name="tool" value="${filter.tool}" list="tools" placeholder="Any" maxlength="${FILTER_CHARS}">
<datalist id="tools">${tools.map(({ id }) => html`<option value="${id}"></option>`)}</datalist></div>
${select("Feedback", "feedback", [ANY, ...labels(VOTES)], filter.feedback)}
${date("From", "from")}
${date("To", "to")}
</div>
</form>`;
}

export async function tasksPage(view: View, query: Fields): Promise<Page> {
  const filter = filterIn(query);
  const { tasks, next, cutShort } = await findTasks(view, { ...filter, before: query.before });
  const [form, summaries] = await Promise.all([filterForm(view, filter, tasks), summarise(view, tasks)]);
  const older = next && view.href("tasks", { ...filter, before: cursorOf(next) });
  const newest = query.before && html`<a href="${view.href("tasks", filter)}">Back to the newest</a>`;

  function list(): Content {
    if (tasks.length) return taskTable(view, summaries);
    if (older) return empty("Still searching…", "Nothing matches so far. This page goes on to older tasks by itself.");
    if (!Object.values(filter).some(Boolean) && !newest) return NO_TASKS;
    const unread =
      filter.q && !view.host.settings.console.showPrivate ? " DMs and private channels are not searched." : "";
    return empty(newest ? "No older tasks match" : "No tasks match", `Try fewer words or filters.${unread}`);
  }
  const more = html`<footer class="more"><span>${newest}</span>${cutShort && next && html`<span>Searched back to ${exactTime(next.started_at)}</span>`}${older && html`<a class="button" href="${older}">${cutShort ? "Search older tasks" : "Older tasks"}</a>`}</footer>`;
  return {
    title: "Tasks",
    lead: "All that the bot was asked to do, newest first.",
    body: [form, html`<section class="card">${list()}${(older || newest) && more}</section>`],
    goesOnTo: tasks.length ? undefined : older,
  };
}
