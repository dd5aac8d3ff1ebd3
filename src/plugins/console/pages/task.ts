import { html } from "hono/html";
import type { Entry } from "../../../agent/history.ts";
import { ThreadlingError } from "../../../lib/errors.ts";
import { shownCost } from "../../../lib/money.ts";
import { readTasks, selectTasks, summarise, type TaskRow } from "../records.ts";
import { count, duration, exactTime, relative, whole } from "../ui/format.ts";
import { type Page, problemPage } from "../ui/layout.ts";
import { action, card, origin, outcomeBadge, stat, threadLink, titleOf, votes, withCode } from "../ui/parts.ts";
import { type Moment, timeline } from "../ui/timeline.ts";
import { type Action, type Fields, skipIn, type View } from "../view.ts";

const STEPS_PER_PAGE = 50;
const HIDDEN =
  "This task is in a DM or a private channel, or in a place that the platform cannot describe, so what was said stays hidden. `console.showPrivate` in agent.json shows it.";

const taskNamed = async ({ db }: View, id = ""): Promise<TaskRow | undefined> =>
  (await readTasks(selectTasks(db).where("id", "=", id)))[0];

/** A page of the task's history. Pages part where a step begins, so that a call and its result stay together. */
async function historyOf(view: View, task: string, skip: number): Promise<{ moments: Moment[]; steps: number }> {
  const own = view.db.selectFrom("history").where("task", "=", task).orderBy("seq");
  const steps = await own.where("kind", "=", "reply").select("seq").execute();
  const [from, to] = [skip && steps[skip]?.seq, steps[skip + STEPS_PER_PAGE]?.seq];
  const page = own.where("seq", ">=", from ?? 0).where("seq", "<", to ?? Number.MAX_SAFE_INTEGER);
  const rows = await page.select(["at", "data"]).execute();
  return { moments: rows.map(({ at, data }) => ({ at, entry: view.parse<Entry>(data) })), steps: steps.length };
}

export async function taskPage(view: View, query: Fields): Promise<Page> {
  const row = await taskNamed(view, query.id);
  const [task] = await summarise(view, row ? [row] : []);
  if (!task) return problemPage(404, "There is no such task", "It may have been erased, or be past `retentionDays`.");
  const { id, place, hidden, started_at, ended_at, feedback } = task;
  const skip = skipIn(query);
  const [{ moments, steps }, link] = await Promise.all([historyOf(view, id, skip), view.directory.link(place)]);
  const isLast = steps <= skip + STEPS_PER_PAGE;
  const thumbs = isLast ? feedback.map((entry) => ({ at: entry.at, entry })) : [];
  const shown = [...moments.filter(({ entry }) => entry.kind !== "feedback"), ...thumbs];
  const turnTo = (label: string, to: number) =>
    html`<a class="button" href="${view.href("task", { id, skip: String(to) })}">${label}</a>`;
  const pages = html`<footer class="more"><span>${skip > 0 && turnTo("Earlier steps", Math.max(0, skip - STEPS_PER_PAGE))}</span>${!isLast && turnTo("Later steps", skip + STEPS_PER_PAGE)}</footer>`;

  return {
    title: titleOf(task),
    section: "Tasks",
    lead: html`${outcomeBadge(task)}${votes(feedback)} &nbsp;${origin(view, task)}`,
    actions: [threadLink(link), !ended_at && action(view.href("stop"), "Stop", { id }, "danger")],
    body: [
      html`<div class="stats">${[
        stat("Started", relative(started_at), exactTime(started_at)),
        stat(
          ended_at ? "Took" : "Open for",
          duration((ended_at ?? Date.now()) - started_at),
          count(steps, "model step"),
        ),
        stat("Tokens", task.tokens ? whole(task.tokens) : "–", "in and out"),
        stat(
          "Cost",
          task.tokens ? shownCost(task) : "–",
          task.unpriced ? "a model has no price" : !ended_at && "so far",
        ),
      ]}</div>`,
      hidden && html`<p class="note">${withCode(HIDDEN)}</p>`,
      card(
        "Timeline",
        [
          timeline(shown, { hidden, stepsBefore: skip, open: !ended_at, starter: task.starter }),
          steps > STEPS_PER_PAGE && pages,
        ],
        html`<small>Thread <code>${task.thread}</code></small>`,
      ),
    ],
  };
}

export const stopTask: Action = async (view, { id }) => {
  const task = await taskNamed(view, id);
  // An old page must not stop the thread's next task.
  if (!task || task.ended_at)
    throw new ThreadlingError("no-task", "That task has ended already.", "Nothing was stopped.");
  await view.host.stopTask(task.thread, view.viewer.person);
  return { note: "The task is being stopped, and its thread is told.", back: view.href("task", { id }) };
};
