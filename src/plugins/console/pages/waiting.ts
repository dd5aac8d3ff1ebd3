import { html } from "hono/html";
import { sql } from "kysely";
import { ruleFor } from "../../../agent/rules.ts";
import { clip, oneLine } from "../../../lib/text.ts";
import type { Db } from "../../../store/schema.ts";
import type { Wait } from "../../../store/shapes/wait.ts";
import { among, readTasks, selectTasks, summarise, type TaskSummary } from "../records.ts";
import { count, duration, relative } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { badge, type Column, type Content, empty, origin, table, taskLink, threadLink } from "../ui/parts.ts";
import { type Fields, skipIn, type View } from "../view.ts";

const PAGE = 30;

const KINDS: Record<string, string> = {
  approval: "Approval",
  question: "Question",
  "sign-in": "Sign-in",
  form: "Form",
  limit: "Step limit",
};

interface Row {
  task: TaskSummary;
  wait: Wait & { shown: string };
  at: number;
  who: string;
  link?: string;
}

/** A task that failed offers Retry, but has asked nobody anything. */
export const openWaits = (db: Db) => db.selectFrom("waits").where("answer", "is", null).where("kind", "<>", "retry");

/** By the rules of this moment, as a press of the button would be. */
async function whoCanSettle(view: View, task: TaskSummary, wait: Wait): Promise<string> {
  const { host, directory } = view;
  const { place, person, source } = task;
  const { admins } = host.settings.access;
  const starter = person && person !== source ? [person] : [];
  const named = async (ids: string[]): Promise<string> =>
    (await Promise.all([...new Set(ids)].map((id) => directory.person(place, id)))).join(", ") ||
    "Anyone in the thread";
  const owners = place.direct ? starter : [...starter, ...admins];

  if (wait.kind === "sign-in") return named(wait.shared ? admins : starter);
  if (wait.kind === "form") return named(owners);
  if (wait.kind !== "approval") return named(place.direct ? starter : []);
  if (wait.personal) return named(starter);
  const { rules } = host.agentAt(place, task.agent ?? undefined);
  const { approvers = [], selfApprove } = ruleFor(rules, wait.tool, wait.args ?? {});
  const listed = approvers.length ? approvers : owners;
  if (selfApprove !== false) return named(listed);
  return `${await named(listed.filter((id) => id !== person))}, if they took no part in the task`;
}

function subjectOf({ wait, task }: Row): Content {
  if (wait.kind !== "approval")
    return !task.hidden && html`<small dir="auto">${clip(oneLine(wait.shown), 200)}</small>`;
  const more = wait.others?.length ? ` and ${count(wait.others.length, "more call")}` : "";
  return html`<small><code>${wait.tool.id}</code>${more} · lapses ${relative(wait.lapsesAt)}</small>`;
}

export async function waitingPage(view: View, query: Fields): Promise<Page> {
  const { db } = view;
  const skip = skipIn(query);
  // Approvals first, since they lapse, while a question may have been open for months.
  const waits = await openWaits(db)
    .select(["thread", "at", "data"])
    .orderBy(sql`kind = 'approval'`, "desc")
    .orderBy("at", "desc")
    .limit(PAGE + 1)
    .offset(skip)
    .execute();
  const shown = waits.slice(0, PAGE);
  const open = selectTasks(db).where("thread", "in", among(shown.map(({ thread }) => thread)));
  const tasks = await summarise(view, await readTasks(open.where("ended_at", "is", null)));
  const found = await Promise.all(
    shown.map(async ({ thread, at, data }): Promise<Row[]> => {
      const task = tasks.find((one) => one.thread === thread);
      if (!task) return [];
      const wait = view.parse<Row["wait"]>(data);
      const [who, link] = await Promise.all([whoCanSettle(view, task, wait), view.directory.link(task.place)]);
      return [{ task, wait, at, who, link }];
    }),
  );
  const columns: Column<Row>[] = [
    {
      label: "Task",
      style: "main",
      cell: (row) => html`${taskLink(view, row.task)}<small>${origin(view, row.task)}</small>${subjectOf(row)}`,
    },
    {
      label: "Waits for",
      cell: ({ wait }) => badge(KINDS[wait.kind] ?? wait.kind, wait.kind === "approval" ? "warn" : "busy"),
    },
    { label: "Age", cell: ({ at }) => duration(Date.now() - at) },
    { label: "Who can settle it", cell: ({ who }) => html`<span class="text">${who}</span>` },
    { label: "Link", style: "actions", cell: ({ link }) => html`<div class="buttons">${threadLink(link)}</div>` },
  ];
  const rows = found.flat();
  const none = empty(
    "Nothing is waiting",
    "When the bot asks a question or needs an approval, it shows up here until someone answers in the chat.",
  );
  const more = html`<footer class="more"><span></span><a class="button" href="${view.href("waiting", { skip: String(skip + PAGE) })}">Older</a></footer>`;
  return {
    title: "Waiting",
    lead: "Open approvals and questions. They are settled in the chat, where the team sees who decided.",
    body: html`<section class="card">${rows.length ? table(columns, rows) : none}${waits.length > PAGE && more}</section>`,
  };
}
