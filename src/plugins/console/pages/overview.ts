import { html } from "hono/html";
import { type RawBuilder, sql } from "kysely";
import { DAY } from "../../../lib/limits.ts";
import { amount, shownCost } from "../../../lib/money.ts";
import type { Db } from "../../../store/schema.ts";
import { type Finding, healthOf } from "../health.ts";
import { IS_RUNNING, readTasks, selectTasks, summarise } from "../records.ts";
import { lastDays, spendingBy, totalOf } from "../spending.ts";
import { barChart, spendingChart } from "../ui/chart.ts";
import { compact, count, whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { badge, card, type Html, stat, taskTable, withCode } from "../ui/parts.ts";
import type { View } from "../view.ts";
import { NO_TASKS } from "./tasks.ts";
import { openWaits } from "./waiting.ts";

const DAYS = 30;
const LISTED = 6;
const TONES = { ok: "good", warning: "warn", fault: "bad", unknown: "quiet" } as const;

/** Each day is counted in an index, which is far quicker than grouping the rows. */
async function tasksByDay(db: Db, days: string[]): Promise<{ day: string; tasks: number; failed: number }[]> {
  const starts = days.map((day) => sql`(${day}, cast(${Date.parse(day)} as bigint))`);
  const counted = (also: RawBuilder<unknown>): RawBuilder<number> =>
    sql`(select count(*) from tasks where started_at >= column2 and started_at < column2 + ${sql.lit(DAY)} ${also})`;
  const { rows } = await sql<{ day: string; tasks: number; failed: number }>`
    select column1 as day, ${counted(sql``)} as tasks, ${counted(sql`and outcome = 'error'`)} as failed
    from (values ${sql.join(starts)}) as days order by 1`.execute(db);
  return rows;
}

function healthCard(view: View, health: Record<string, Finding[]>): Html {
  const item = ({ name, status, detail, remedy = "" }: Finding): Html =>
    html`<li class="${TONES[status]}">${name} <small>${withCode(view.mask(`${detail} ${remedy}`))}</small></li>`;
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
  const { db, host } = view;
  const days = lastDays(DAYS);
  const all = db.fn.countAll<number>().as("n");
  const [health, byDay, spending, running, waiting, atWork, latest] = await Promise.all([
    healthOf(view),
    tasksByDay(db, days),
    spendingBy(db, "day", days[0]),
    db.selectFrom("tasks").select(all).where(IS_RUNNING).executeTakeFirstOrThrow(),
    openWaits(db).select(all).executeTakeFirstOrThrow(),
    readTasks(selectTasks(db).where(IS_RUNNING).limit(LISTED)).then((tasks) => summarise(view, tasks)),
    readTasks(selectTasks(db).limit(LISTED)).then((tasks) => summarise(view, tasks)),
  ]);
  const { day, tasks = 0, failed = 0 } = byDay.at(-1) ?? {};
  const spent = totalOf(spending.filter(({ key }) => key === day));
  const { dailyCost } = host.settings.limits;
  const budget = dailyCost === null ? "" : `of ${amount(dailyCost)} · `;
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
        stat("Running", whole(running.n), "right now", view.href("tasks", { outcome: "running" })),
        stat("Waiting", whole(waiting.n), "for a person", view.href("waiting")),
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
