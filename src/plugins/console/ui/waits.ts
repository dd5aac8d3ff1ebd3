// Open waits as a table, on the Waiting page and on a task's page.
import { html } from "hono/html";
import { clip, oneLine } from "../../../lib/text.ts";
import type { OpenWait, Settlers } from "../../../port/index.ts";
import { summarise, type TaskSummary } from "../summaries.ts";
import type { View } from "../view.ts";
import { count, duration, exactTime, relative } from "./format.ts";
import { badge, type Column, type Content, type Html, joinWithDots, table, threadLink } from "./parts.ts";
import { origin, taskLink } from "./task-parts.ts";

const KINDS: Record<string, string> = {
  approval: "Approval",
  question: "Question",
  "sign-in": "Sign-in",
  form: "Form",
  poll: "Poll",
  paused: "Paused call",
  limit: "Step limit",
  restored: "After a restore",
};

export interface WaitRow {
  task: TaskSummary;
  wait: OpenWait;
  link?: string;
}

export async function loadWaitRows(view: View, waits: OpenWait[]): Promise<WaitRow[]> {
  const tasks = await summarise(
    view,
    waits.map(({ task }) => task),
  );
  return Promise.all(
    tasks.map(async (task, n) => ({ task, wait: waits[n] as OpenWait, link: await view.directory.link(task.place) })),
  );
}

function nameSettlers(settlers: Settlers | undefined): string {
  if (!settlers) return "Nobody is asked";
  const { anyone, people, groups, needsSecondPerson } = settlers;
  const crowds = [...(anyone ? ["the thread"] : []), ...groups.map((name) => `@${name.replace(/^@/, "")}`)];
  const names = [
    ...people,
    ...crowds.map((crowd) => `anyone in ${crowd}${needsSecondPerson ? " who took no part in the task" : ""}`),
  ];
  const all = names.join(", ") || "Nobody who has access can. Stop the task, or change the settings.";
  return people.length ? all : all.replace(/^a/, "A");
}

const deadline = (verb: string, at: number): Html =>
  html`${verb} <time datetime="${new Date(at).toISOString()}">${exactTime(at)}</time> (${relative(at)})`;

/** What the wait is for. For a hidden task, only the times and counts are shown. */
function subjectsOf({ host }: View, { wait, task }: WaitRow): Content {
  const { approval, subjects, poll } = wait;
  if (approval) {
    const more = approval.otherCalls ? ` and ${count(approval.otherCalls, "more call")}` : "";
    return html`<small><code>${approval.tool}</code>${more} · ${deadline("lapses", approval.lapsesAt)}</small>`;
  }
  const isHidden = task.hidden || (wait.private && !host.options.showPrivate);
  const answers = poll && (poll.asked ? `${poll.answered} of ${poll.asked} answered` : `${poll.answered} answered`);
  return subjects.map(({ text, until }) => {
    const parts = [
      !isHidden && html`${wait.kind === "paused" && "Waiting for "}<bdi>${clip(oneLine(clip(text, 1000)), 200)}</bdi>`,
      answers,
      until ? deadline("until", until) : undefined,
    ];
    return html`<small>${joinWithDots(parts)}</small>`;
  });
}

/** `own` is the id of the task whose page shows the table. That task's rows need no links. */
export function waitTable(view: View, rows: WaitRow[], own?: string): Html {
  const about = ({ task }: WaitRow): Content =>
    task.id === own ? "This task" : [taskLink(view, task), !own && html`<small>${origin(view, task)}</small>`];
  const columns: Column<WaitRow>[] = [
    { label: "Task", style: "main", cell: (row) => [about(row), subjectsOf(view, row)] },
    {
      label: "Waits for",
      cell: ({ wait }) => badge(KINDS[wait.kind] ?? wait.kind, wait.group === "held" ? "warn" : "busy"),
    },
    {
      label: "Age",
      cell: ({ wait }) =>
        html`<time title="Since ${exactTime(wait.at)}" datetime="${new Date(wait.at).toISOString()}">${duration(Date.now() - wait.at)}</time>`,
    },
    { label: "Who can settle it", cell: ({ wait }) => html`<span class="text">${nameSettlers(wait.settlers)}</span>` },
  ];
  const link: Column<WaitRow> = {
    label: "Link",
    style: "actions",
    cell: (row) => html`<div class="buttons">${threadLink(row.link)}</div>`,
  };
  return html`<div class="waits">${table(own ? columns : [...columns, link], rows)}</div>`;
}
