import { html } from "hono/html";
import { clip, oneLine } from "../../../lib/text.ts";
import type { OpenWait } from "../../../port/index.ts";
import { summarise, type TaskSummary } from "../summaries.ts";
import { count, duration, relative } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { badge, type Column, type Content, empty, table, threadLink } from "../ui/parts.ts";
import { origin, taskLink } from "../ui/task-parts.ts";
import { type Fields, skipIn, type View } from "../view.ts";

const PAGE = 30;

const KINDS: Record<string, string> = {
  approval: "Approval",
  question: "Question",
  "sign-in": "Sign-in",
  form: "Form",
  paused: "Paused call",
  limit: "Step limit",
  restored: "After a restore",
};

interface Row {
  task: TaskSummary;
  wait: OpenWait;
  who: string;
  link?: string;
}

async function nameSettlers({ directory }: View, { task, settlers, needsSecondPerson }: OpenWait): Promise<string> {
  const names = await Promise.all(settlers.map((id) => directory.person(task.place, id)));
  const who = names.join(", ") || "Anyone in the thread";
  return needsSecondPerson ? `${who}, if they took no part in the task` : who;
}

function subjectOf({ wait: { approval, text }, task }: Row): Content {
  if (!approval) return !task.hidden && html`<small dir="auto">${clip(oneLine(text), 200)}</small>`;
  const more = approval.otherCalls ? ` and ${count(approval.otherCalls, "more call")}` : "";
  return html`<small><code>${approval.tool}</code>${more} · lapses ${relative(approval.lapsesAt)}</small>`;
}

export async function waitingPage(view: View, query: Fields): Promise<Page> {
  const skip = skipIn(query);
  const { waits, hasMore } = await view.admin.listWaits(skip, PAGE);
  const tasks = await summarise(
    view,
    waits.map(({ task }) => task),
  );
  const rows = await Promise.all(
    tasks.map(async (task, n): Promise<Row> => {
      const wait = waits[n] as OpenWait;
      const [who, link] = await Promise.all([nameSettlers(view, wait), view.directory.link(task.place)]);
      return { task, wait, who, link };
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
    { label: "Age", cell: ({ wait }) => duration(Date.now() - wait.at) },
    { label: "Who can settle it", cell: ({ who }) => html`<span class="text">${who}</span>` },
    { label: "Link", style: "actions", cell: ({ link }) => html`<div class="buttons">${threadLink(link)}</div>` },
  ];
  const none = empty(
    "Nothing is waiting",
    "When the bot asks a question or needs an approval, it shows up here until someone answers in the chat.",
  );
  const more = html`<footer class="more"><span></span><a class="button" href="${view.href("waiting", { skip: String(skip + PAGE) })}">Older</a></footer>`;
  return {
    title: "Waiting",
    lead: "Open approvals and questions. They are settled in the chat, where the team sees who decided.",
    body: html`<section class="card">${rows.length ? table(columns, rows) : none}${hasMore && more}</section>`,
  };
}
