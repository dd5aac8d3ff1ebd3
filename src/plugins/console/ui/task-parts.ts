import { html } from "hono/html";
import { shownCost } from "../../../lib/money.ts";
import type { Feedback, TaskRecord, Undelivered } from "../../../port/index.ts";
import { channelKeyOf } from "../directory.ts";
import type { TaskSummary } from "../summaries.ts";
import type { View } from "../view.ts";
import { compact, count } from "./format.ts";
import { badge, type Content, type Html, type Tone, table, time } from "./parts.ts";

/** How a task ends, or what it waits for. */
export const OUTCOMES: Record<string, [label: string, tone: Tone]> = {
  answered: ["Answered", "good"],
  silent: ["Nothing to report", "quiet"],
  error: ["Failed", "bad"],
  stopped: ["Stopped", "quiet"],
  approval: ["Needs approval", "warn"],
  question: ["Asked a question", "warn"],
  "sign-in": ["Needs a sign-in", "warn"],
  form: ["Needs a form", "warn"],
  paused: ["Paused", "busy"],
  limit: ["Step limit", "warn"],
  restored: ["Restored", "warn"],
  lapsed: ["Approval lapsed", "quiet"],
  refused: ["Refused", "bad"],
};

const PARTS: Record<Undelivered["part"], string> = { answer: "Answer", file: "File", card: "Card", message: "Message" };

export const undeliveredLabel = ({ part, givenUp }: Undelivered): string =>
  `${PARTS[part]} not delivered${givenUp ? "" : " yet"}`;

/** A task's badges. A task whose answer was not delivered never reads "Answered". */
export function outcomeBadge(task: TaskRecord): Html {
  const { outcome, failedAt, undelivered = [] } = task;
  const all = undelivered.toSorted((a, b) => Number(b.givenUp) - Number(a.givenUp));
  const lost = all.find(({ part }) => part === "answer") ?? all[0];
  const badges = [
    !(outcome === "answered" && lost?.part === "answer") && stateBadge(task),
    lost && badge(undeliveredLabel(lost), lost.givenUp ? "bad" : "warn"),
    failedAt !== undefined && outcome !== "error" && badge("Failed earlier", "warn"),
  ];
  return html`<span class="badges">${badges}</span>`;
}

function stateBadge({ outcome, endedAt, parent }: TaskRecord): Html {
  if (!outcome) return endedAt ? badge("Ended", "quiet") : badge("Running", "busy");
  const [label, tone] = OUTCOMES[outcome] ?? [outcome, "quiet"];
  // A task that ended while it waited was replaced by a newer request. A sub-task instead ends because of the wait.
  return tone === "warn" && endedAt && !parent ? badge("Set aside", "quiet") : badge(label, tone);
}

export const VOTES = { up: ["Thumbs up", "good"], down: ["Thumbs down", "bad"] } as const;

export const votes = (feedback: Feedback[]): Content =>
  [...new Set(feedback.map(({ vote }) => vote))].map((vote) => {
    const [label, tone] = VOTES[vote];
    return html` <svg class="thumb ${vote} ${tone}" viewBox="0 0 16 16" role="img" aria-label="${label}"><title>${label}</title><path d="M1 7h3v7H1zM5 7l3-6c1.4 0 2 1 1.7 2.2L9.2 6H13.5c1 0 1.7.9 1.4 1.9l-1.4 5c-.2.7-.8 1.1-1.4 1.1H5z"/></svg>`;
  });

export const titleOf = ({ title }: TaskSummary): string => title ?? "A new task";

export const taskLink = (view: View, task: TaskSummary): Html =>
  html`<a class="title${task.hidden && " private"}" dir="auto" href="${view.href("task", { id: task.id })}">${titleOf(task)}</a>`;

/** The task's starter, channel and agent, each as a link that filters the tasks by it. */
export const origin = (view: View, { place, person, starter, channel, agent, parent }: TaskSummary): Html =>
  html`<a href="${view.href("tasks", { person: `${place.platform}:${person}` })}"><bdi>${starter}</bdi></a> · <a href="${view.href("tasks", { channel: channelKeyOf(place) })}"><bdi>${channel}</bdi></a>${agent && html` · <a href="${view.href("tasks", { agent })}">${agent}</a>`}${parent && html` · <a href="${view.href("task", { id: parent })}">part of a task</a>`}`;

/** Names the channels whose lookup failed. Call this after `summarise`, which makes the lookups. */
export function lookupNote({ directory: { unknownChannels } }: View): Content {
  const channels = [...unknownChannels];
  const named = [...channels.slice(0, 3), ...(channels.length > 3 ? ["…"] : [])].join(", ");
  return (
    channels.length > 0 &&
    html`<p class="note">${count(channels.length, "channel")} could not be looked up (${named}), and may be private, so what was said there is hidden and not searched. The platform may be slow or away, or the channel deleted or closed to the bot. Reload to try again.</p>`
  );
}

/** Lists each task's `nested` sub-tasks under that task, and leaves them out of the top level. */
export function taskTable(view: View, tasks: TaskSummary[]): Html {
  const nested = tasks.flatMap((task) => task.nested);
  const rows = tasks.filter(({ id }) => !nested.some((one) => one.id === id)).flatMap((task) => [task, ...task.nested]);
  function heading(task: TaskSummary): Html {
    if (nested.includes(task)) {
      return html`<div class="nested">${taskLink(view, task)}<small>Sub-task${task.agent && ` · ${task.agent}`}</small></div>`;
    }
    const all = task.subtasks?.length ?? 0;
    return html`${taskLink(view, task)}<small>${origin(view, task)}${all > task.nested.length && ` · ${count(all, "sub-task")}`}</small>`;
  }
  const spent = (task: TaskSummary, text: string): string => (task.tokens ? text : "–");
  return table(
    [
      {
        label: "Task",
        style: "main",
        cell: heading,
      },
      { label: "Outcome", cell: (task) => [outcomeBadge(task), votes(task.feedback)] },
      { label: "Started", cell: (task) => time(task.startedAt) },
      { label: "Tokens", style: "number", cell: (task) => spent(task, compact(task.tokens)) },
      { label: "Cost", style: "number", cell: (task) => spent(task, shownCost(task)) },
    ],
    rows,
  );
}
