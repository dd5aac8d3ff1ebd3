import { html } from "hono/html";
import { ThreadlingError } from "../../../lib/errors.ts";
import { shownCost } from "../../../lib/money.ts";
import { summarise } from "../summaries.ts";
import { count, duration, exactTime, relative, whole } from "../ui/format.ts";
import { type Page, problemPage } from "../ui/layout.ts";
import { action, card, stat, threadLink, withCode } from "../ui/parts.ts";
import { origin, outcomeBadge, taskTable, titleOf, votes } from "../ui/task-parts.ts";
import { timeline } from "../ui/timeline.ts";
import { type Action, type Fields, skipIn, type View } from "../view.ts";

const STEPS_PER_PAGE = 50;
const SUBTASKS_LISTED = 200;
const HIDDEN =
  "This task is in a DM or a private channel, or in a place that the platform cannot describe, so what was said stays hidden. `console.showPrivate` in agent.json shows it.";
const ONLY_POSTED =
  "This thread has read something private, so only what was posted in it is shown. `console.showPrivate` in agent.json shows the rest.";

export async function taskPage(view: View, query: Fields): Promise<Page> {
  const [task] = await summarise(view, await view.admin.listTasks({ id: query.id ?? "" }, 1));
  if (!task) return problemPage(404, "There is no such task", "It may have been erased, or be past `retentionDays`.");
  const { id, place, hidden, startedAt, endedAt, feedback } = task;
  const skip = skipIn(query);
  const [{ events, steps, holdsPrivate }, link, subtasks] = await Promise.all([
    view.admin.readSteps(id, skip, STEPS_PER_PAGE),
    view.directory.link(place),
    view.admin.listTasks({ parent: id }, SUBTASKS_LISTED).then((tasks) => summarise(view, tasks.reverse())),
  ]);
  const onlyPosted = holdsPrivate && !view.host.options.showPrivate;
  const isLast = steps <= skip + STEPS_PER_PAGE;
  const shown = isLast ? [...events, ...feedback] : events;
  const turnTo = (label: string, to: number) =>
    html`<a class="button" href="${view.href("task", { id, skip: String(to) })}">${label}</a>`;
  const pages = html`<footer class="more"><span>${skip > 0 && turnTo("Earlier steps", Math.max(0, skip - STEPS_PER_PAGE))}</span>${!isLast && turnTo("Later steps", skip + STEPS_PER_PAGE)}</footer>`;

  return {
    title: titleOf(task),
    section: "Tasks",
    lead: html`${outcomeBadge(task)}${votes(feedback)} &nbsp;${origin(view, task)}`,
    actions: [threadLink(link), !endedAt && action(view.href("stop"), "Stop", { id }, "danger")],
    body: [
      html`<div class="stats">${[
        stat("Started", relative(startedAt), exactTime(startedAt)),
        stat(endedAt ? "Took" : "Open for", duration((endedAt ?? Date.now()) - startedAt), count(steps, "model step")),
        stat("Tokens", task.tokens ? whole(task.tokens) : "–", "in and out"),
        stat(
          "Cost",
          task.tokens ? shownCost(task) : "–",
          task.unpriced ? "a model has no price" : !endedAt && "so far",
        ),
      ]}</div>`,
      (hidden || onlyPosted) && html`<p class="note">${withCode(hidden ? HIDDEN : ONLY_POSTED)}</p>`,
      subtasks.length > 0 && card("Sub-tasks", taskTable(view, subtasks)),
      card(
        "Timeline",
        [
          timeline(shown, { hidden, onlyPosted, stepsBefore: skip, open: !endedAt, starter: task.starter }),
          steps > STEPS_PER_PAGE && pages,
        ],
        html`<small>Thread <code>${task.thread}</code></small>`,
      ),
    ],
  };
}

export const stopTask: Action = async (view, { id = "" }) => {
  const [task] = await view.admin.listTasks({ id }, 1);
  // An old page must not stop the thread's next task.
  if (!task || task.endedAt)
    throw new ThreadlingError("no-task", "That task has ended already.", "Nothing was stopped.");
  await view.admin.stopTask(task.thread, view.viewer.person);
  return { note: "The task is being stopped, and its thread is told.", back: view.href("task", { id }) };
};
