import { html } from "hono/html";
import { amount, shownCost } from "../../../lib/money.ts";
import { type Finding, readHealth } from "../health.ts";
import { lastDays, totalOf } from "../spending.ts";
import { summarise } from "../summaries.ts";
import { barChart, spendingChart } from "../ui/chart.ts";
import { compact, count, whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { badge, card, type Html, stat, withCode } from "../ui/parts.ts";
import { taskTable } from "../ui/task-parts.ts";
import type { View } from "../view.ts";
import { NO_TASKS } from "./tasks.ts";

const DAYS = 30;
const LISTED = 6;
const TONES = { ok: "good", warning: "warn", fault: "bad", unknown: "quiet" } as const;

function healthCard(view: View, health: Record<string, Finding[]>): Html {
  const item = ({ name, status, detail, remedy = "" }: Finding): Html =>
    html`<li class="${TONES[status]}">${name} <small>${withCode(view.host.mask(`${detail} ${remedy}`))}</small></li>`;
  const groups = Object.entries(health).map(
    ([title, findings]) =>
      html`<div><h3>${title}</h3><ul>${findings.length ? findings.map(item) : html`<li class="quiet">None are set up</li>`}</ul></div>`,
  );
  const problems = Object.values(health)
    .flat()
    .filter(({ status }) => status === "fault" || status === "warning").length;
  return card(
    "Health",
    html`<div class="padded columns health">${groups}</div>`,
    problems ? badge(count(problems, "problem"), "bad") : badge("No known problems", "good"),
  );
}

export async function overviewPage(view: View): Promise<Page> {
  const { admin } = view;
  const days = lastDays(DAYS);
  const [health, { running, waiting, days: byDay }, spending, budgets, atWork, latest] = await Promise.all([
    readHealth(view),
    admin.countTasks(days),
    admin.sumUsage("day", days[0]),
    admin.listBudgets(),
    admin.listTasks({ outcome: "running" }, LISTED).then((tasks) => summarise(view, tasks)),
    admin.listTasks({ parent: null }, LISTED).then((tasks) => summarise(view, tasks)),
  ]);
  const { day, tasks = 0, failed = 0 } = byDay.at(-1) ?? {};
  const spent = totalOf(spending.filter(({ key }) => key === day));
  const dailyCost = budgets.find(({ channel, unit }) => !channel && unit === "cost");
  const budget = dailyCost ? `of ${amount(dailyCost.limit)} · ` : "";
  const bars = byDay.map(({ day, tasks, failed }) => {
    return { day, value: tasks, bad: failed, text: `${count(tasks, "task")}, ${whole(failed)} failed` };
  });
  const legend = html`<small><span class="key">Tasks</span><span class="key bad">Failed</span></small>`;
  // What is running comes first, however long ago it began.
  const listed = [...atWork, ...latest.filter(({ id }) => !atWork.some((task) => task.id === id))];

  return {
    title: "Overview",
    lead: `Today and the last ${DAYS} days, by the UTC day.`,
    body: [
      html`<div class="stats">${[
        stat("Running", whole(running), "right now", view.href("tasks", { outcome: "running" })),
        stat("Waiting", whole(waiting), "for a person or a result", view.href("waiting")),
        stat("Tasks today", whole(tasks), `${whole(failed)} failed`, view.href("tasks", { from: day })),
        stat("Cost today", shownCost(spent), `${budget}${compact(spent.tokens)} tokens`, view.href("usage")),
      ]}</div>`,
      html`<div class="columns">${[
        card("Tasks by day", barChart(`Tasks and failures by day, over ${DAYS} days`, bars), legend),
        spendingChart(days, spending),
      ]}</div>`,
      healthCard(view, health),
      card(
        "Running and latest tasks",
        listed.length ? taskTable(view, listed) : NO_TASKS,
        html`<a href="${view.href("tasks")}">All tasks</a>`,
      ),
    ],
  };
}
