import { setTimeout as sleep } from "node:timers/promises";
import { html } from "hono/html";
import { shownCost } from "../../../lib/money.ts";
import { clip } from "../../../lib/text.ts";
import type { TaskRecord, TaskSteps } from "../../../port/index.ts";
import { summarise, type TaskSummary } from "../summaries.ts";
import { count, duration, exactTime, relative, whole } from "../ui/format.ts";
import { type Page, problemPage } from "../ui/layout.ts";
import { action, type Content, card, linkButton, stat, threadLink, withCode } from "../ui/parts.ts";
import { lookupNote, origin, outcomeBadge, taskTable, titleOf, undeliveredLabel, votes } from "../ui/task-parts.ts";
import { timeline } from "../ui/timeline.ts";
import { loadWaitRows, waitTable } from "../ui/waits.ts";
import { type Action, type Fields, skipIn, type View } from "../view.ts";

const STEPS_PER_PAGE = 50;
const SUBTASKS_LISTED = 200;
const WAITS_LISTED = 50;
const STOP_WAIT = { tries: 20, ms: 50 };
const HIDDEN =
  "This task is in a DM or a private channel, so what was said stays hidden. `console.showPrivate` in agent.json shows it.";
const ONLY_POSTED =
  "This thread has read something private, so only what was posted in it is shown. `console.showPrivate` in agent.json shows the rest.";

/** The task's last failure and undelivered messages, shown at the top of each of its pages. */
function problemsOf(task: TaskSummary, { failure, undelivered }: TaskSteps, onlyPosted: boolean): Content {
  const problem = (title: Content, at: number, why: string | false | undefined): Content =>
    html`<div class="problem"><strong>${title}</strong> <small><time>${exactTime(at)}</time></small>${why && html`<p class="text">${withCode(clip(why, 2000))}</p>`}</div>`;
  // A long answer is several messages, which usually fail for the same reason.
  const distinct = new Map(undelivered.map((one) => [`${undeliveredLabel(one)} ${one.problem}`, one]));
  return [
    failure &&
      problem(
        html`${task.outcome === "error" ? "Failed" : "Failed earlier"}: <code>${failure.code}</code>`,
        failure.at,
        !task.hidden && (failure.posted || !onlyPosted) && failure.text,
      ),
    [...distinct.values()].map((one) => problem(undeliveredLabel(one), one.at, !task.hidden && one.problem)),
  ];
}

export async function taskPage(view: View, query: Fields): Promise<Page> {
  const [task] = await summarise(view, await view.admin.listTasks({ id: query.id ?? "" }, 1));
  if (!task) return problemPage(404, "There is no such task", "It may have been erased, or be past `retentionDays`.");
  const { id, place, hidden, startedAt, endedAt, feedback } = task;
  const [history, link, subtasks, waits] = await Promise.all([
    view.admin.readSteps(id, skipIn(query), STEPS_PER_PAGE),
    view.directory.link(place),
    summarise(view, task.subtasks?.slice(0, SUBTASKS_LISTED) ?? []),
    endedAt ? [] : view.admin.listWaits(0, WAITS_LISTED, id).then(({ waits }) => loadWaitRows(view, waits)),
  ]);
  const { events, steps, skip, holdsPrivate } = history;
  const onlyPosted = holdsPrivate && !view.host.options.showPrivate;
  const isLast = steps <= skip + STEPS_PER_PAGE;
  const shown = isLast ? [...events, ...feedback] : events;
  const turnTo = (label: string, to: number): Content => linkButton(view.href("task", { id, skip: String(to) }), label);
  const pages = html`<footer class="more"><span>${skip > 0 && turnTo("Earlier steps", Math.max(0, skip - STEPS_PER_PAGE))}</span>${!isLast && turnTo("Later steps", skip + STEPS_PER_PAGE)}</footer>`;

  return {
    title: titleOf(task),
    section: "Tasks",
    lead: html`${outcomeBadge(task)}${votes(feedback)} &nbsp;${origin(view, task)}`,
    actions: [
      threadLink(link),
      !endedAt && action(view.href("stop"), "Stop", { id }, { style: "danger", subject: titleOf(task) }),
    ],
    body: [
      problemsOf(task, history, onlyPosted),
      waits.length > 0 && card("Waiting", waitTable(view, waits, id)),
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
      lookupNote(view),
      hidden !== "unknown" &&
        (hidden || onlyPosted) &&
        html`<p class="note">${withCode(hidden ? HIDDEN : ONLY_POSTED)}</p>`,
      subtasks.length > 0 && card("Sub-tasks", taskTable(view, subtasks)),
      card(
        "Timeline",
        [
          timeline(shown, {
            hidden: Boolean(hidden),
            onlyPosted,
            stepsBefore: skip,
            open: !endedAt,
            starter: task.starter,
          }),
          steps > STEPS_PER_PAGE && pages,
        ],
        html`<small>Thread <code>${task.thread}</code></small>`,
      ),
    ],
  };
}

/** Polls briefly until the task has ended, so that the next page can show it as stopped. */
async function awaitTaskEnd({ admin }: View, id: string): Promise<TaskRecord | undefined> {
  for (let tries = STOP_WAIT.tries; ; tries--) {
    const [task] = await admin.listTasks({ id }, 1);
    if (!task || task.endedAt || !tries) return task;
    await sleep(STOP_WAIT.ms);
  }
}

export const stopTask: Action = async (view, { id = "" }) => {
  const [task] = await summarise(view, await view.admin.listTasks({ id }, 1));
  if (!task) return { note: "That task is gone, so nothing was stopped.", didNothing: true, back: view.href("tasks") };
  const [name, back] = [`“${clip(titleOf(task), 80)}”`, view.href("task", { id })];
  if (task.outcome === "stopped") return { note: `${name} was stopped already.`, didNothing: true, back };
  if (!task.endedAt) await view.admin.stopTask(task, view.viewer.person);
  const { endedAt, outcome } = (await awaitTaskEnd(view, id)) ?? task;
  if (!endedAt) return { note: `${name} is being stopped, and its thread is told.`, back };
  if (outcome === "stopped") return { note: `${name} was stopped, and its thread is told.`, back };
  return {
    note: `${name} had ${outcome === "error" ? "failed" : "ended"}, so nothing was stopped.`,
    didNothing: true,
    back,
  };
};
