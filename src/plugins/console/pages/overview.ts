import { html } from "hono/html";
import { amount, shownCost } from "../../../lib/money.ts";
import { dayOf } from "../../../lib/time.ts";
import { addDays, listDays } from "../period.ts";
import { totalOf } from "../spending.ts";
import { summarise } from "../summaries.ts";
import { barChart, spendingChart } from "../ui/chart.ts";
import { compact, count, whole } from "../ui/format.ts";
import { healthCard, problemsCard } from "../ui/health.ts";
import type { Page } from "../ui/layout.ts";
import { card, stat } from "../ui/parts.ts";
import { taskTable } from "../ui/task-parts.ts";
import type { View } from "../view.ts";
import { NO_TASKS } from "./tasks.ts";

const DAYS = 30;
const LISTED = 6;

export async function overviewPage(view: View): Promise<Page> {
  const { admin } = view;
  const today = dayOf(Date.now());
  const firstDay = addDays(today, 1 - DAYS);
  const days = listDays(firstDay, today);
  const [health, { running, waiting, days: byDay }, spending, budgets, runningTasks, latest] = await Promise.all([
    admin.readHealth(),
    admin.countTasks(days),
    admin.sumUsage("day", firstDay),
    admin.listBudgets(),
    admin.listTasks({ outcome: "running" }, LISTED).then((tasks) => summarise(view, tasks)),
    admin.listTasks({ parent: null }, LISTED).then((tasks) => summarise(view, tasks)),
  ]);
  const { tasks = 0, failed = 0 } = byDay.at(-1) ?? {};
  const spent = totalOf(spending.filter(({ key }) => key === today));
  const dailyCost = budgets.find(({ channel, unit }) => !channel && unit === "cost");
  const budget = dailyCost ? `of ${amount(dailyCost.limit)} · ` : "";
  const bars = byDay.map(({ day, tasks, failed }) => {
    return { day, value: tasks, bad: failed, text: `${count(tasks, "task")}, ${whole(failed)} failed` };
  });
  const legend = html`<small><span class="key">Tasks</span><span class="key bad">Failed</span></small>`;
  // Running tasks come first, however long ago they began.
  const listed = [...runningTasks, ...latest.filter(({ id }) => !runningTasks.some((task) => task.id === id))];

  return {
    title: "Overview",
    lead: `Today and the last ${DAYS} days, by the UTC day.`,
    body: [
      await problemsCard(view, health),
      html`<div class="stats">${[
        stat("Running", whole(running), "right now", view.href("tasks", { outcome: "running" })),
        stat("Waiting", whole(waiting), "for a person or a result", view.href("waiting")),
        stat("Tasks today", whole(tasks), `${whole(failed)} failed`, view.href("tasks", { from: today })),
        stat("Cost today", shownCost(spent), `${budget}${compact(spent.tokens)} tokens`, view.href("usage")),
      ]}</div>`,
      html`<div class="columns">${[
        card("Tasks by day", barChart(`Tasks and failures by day, over ${DAYS} days`, bars), legend),
        spendingChart(days, spending),
      ]}</div>`,
      await healthCard(view, health),
      card(
        "Running and latest tasks",
        listed.length ? taskTable(view, listed) : NO_TASKS,
        html`<a href="${view.href("tasks")}">All tasks</a>`,
      ),
    ],
  };
}
