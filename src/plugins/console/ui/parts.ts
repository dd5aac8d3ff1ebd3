// The pieces that pages are made of. The `html` tag escapes every value that is not itself made by it.
import { randomUUID } from "node:crypto";
import { html } from "hono/html";
import { shownCost } from "../../../lib/money.ts";
import type { Feedback, TaskRecord } from "../../../port/index.ts";
import { keyOf } from "../directory.ts";
import type { TaskSummary } from "../summaries.ts";
import type { Fields, View } from "../view.ts";
import { compact, exactTime, relative } from "./format.ts";

export type Html = ReturnType<typeof html>;
export type Content = Html | string | false | undefined | null | Content[];
export type Tone = "good" | "warn" | "bad" | "busy" | "quiet";

export const badge = (label: string, tone: Tone): Html => html`<span class="badge ${tone}">${label}</span>`;

export const time = (at: number): Html =>
  html`<time datetime="${new Date(at).toISOString()}" title="${exactTime(at)}">${relative(at)}</time>`;

/** The bot's remedies mark names and commands as Markdown code. */
export const withCode = (text: string): Content =>
  text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const empty = (title: string, hint: Content): Html =>
  html`<div class="empty"><strong>${title}</strong><p>${typeof hint === "string" ? withCode(hint) : hint}</p></div>`;

export const card = (title: string, body: Content, aside?: Content): Html =>
  html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;

export const stat = (label: string, value: string, detail: Content, href?: string): Html =>
  html`<div class="stat"><span>${href ? html`<a href="${href}">${label}</a>` : label}</span><strong>${value}</strong><small>${detail}</small></div>`;

export const threadLink = (href: string | undefined, label = "Open in chat"): Content =>
  href && html`<a class="button" href="${href}" rel="noreferrer">${label} <span aria-hidden="true">↗</span></a>`;

/** A button that posts these fields. `subject` tells it from the same button in other rows, for a screen reader. */
export const action = (href: string, label: string, fields: Fields = {}, style = "", subject?: string): Html =>
  html`<form method="post" action="${href}">${Object.entries({ ...fields, once: randomUUID() }).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`,
  )}<button class="${style}"${subject && html` aria-label="${label}: ${subject}"`}>${label}</button></form>`;

export type Options = [value: string, label: string][];

/** A value that is chosen but not on offer, as from an old link, is kept. */
export function select(label: string, name: string, options: Options, chosen = ""): Html {
  const all: Options = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return html`<div class="field"><label for="${name}">${label}</label><select id="${name}" name="${name}">${all.map(
    ([value, text]) => html`<option value="${value}"${value === chosen && " selected"}>${text}</option>`,
  )}</select></div>`;
}

export const tabs = (label: string, options: Options, chosen: string, href: (value: string) => string): Html =>
  html`<nav class="tabs" aria-label="${label}">${options.map(
    ([value, text]) => html`<a href="${href(value)}" aria-current="${String(value === chosen)}">${text}</a>`,
  )}</nav>`;

export interface Column<Row> {
  label: string;
  cell(row: Row): Content;
  style?: "main" | "number" | "actions";
}

/** On a phone each row is a block, and each cell carries its label. */
export const table = <Row>(columns: Column<Row>[], rows: Row[]): Html =>
  html`<table><thead><tr>${columns.map(
    ({ label, style }) => html`<th scope="col" class="${style}"><span>${label}</span></th>`,
  )}</tr></thead><tbody>${rows.map(
    (row) =>
      html`<tr>${columns.map(({ label, cell, style }) => html`<td class="${style}" data-label="${label}">${cell(row)}</td>`)}</tr>`,
  )}</tbody></table>`;

/** How a task ends, or what it waits for. */
export const OUTCOMES: Record<string, [label: string, tone: Tone]> = {
  answered: ["Answered", "good"],
  silent: ["Nothing to report", "quiet"],
  error: ["Failed", "bad"],
  stopped: ["Stopped", "quiet"],
  approval: ["Needs approval", "warn"],
  question: ["Asked a question", "warn"],
  "sign-in": ["Needs a sign-in", "warn"],
  paused: ["Paused", "busy"],
  limit: ["Step limit", "warn"],
  restored: ["Restored", "warn"],
  lapsed: ["Approval lapsed", "quiet"],
  refused: ["Refused", "bad"],
};

export function outcomeBadge({ outcome, endedAt, parent }: TaskRecord): Html {
  if (!outcome) return endedAt ? badge("Ended", "quiet") : badge("Running", "busy");
  const [label, tone] = OUTCOMES[outcome] ?? [outcome, "quiet"];
  // A task that has ended with the outcome of a wait gave way to a newer request. A sub-task ends there anyway.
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

/** Who started it and where, each leading to their other tasks. */
export const origin = (view: View, { place, person, starter, channel, agent, parent }: TaskSummary): Html =>
  html`<a href="${view.href("tasks", { person: `${place.platform}:${person}` })}"><bdi>${starter}</bdi></a> · <a href="${view.href("tasks", { channel: keyOf(place) })}"><bdi>${channel}</bdi></a>${agent && html` · <a href="${view.href("tasks", { agent })}">${agent}</a>`}${parent && html` · <a href="${view.href("task", { id: parent })}">part of a task</a>`}`;

export function taskTable(view: View, tasks: TaskSummary[]): Html {
  const spent = (task: TaskSummary, text: string): string => (task.tokens ? text : "–");
  return table(
    [
      {
        label: "Task",
        style: "main",
        cell: (task) => html`${taskLink(view, task)}<small>${origin(view, task)}</small>`,
      },
      { label: "Outcome", cell: (task) => [outcomeBadge(task), votes(task.feedback)] },
      { label: "Started", cell: (task) => time(task.startedAt) },
      { label: "Tokens", style: "number", cell: (task) => spent(task, compact(task.tokens)) },
      { label: "Cost", style: "number", cell: (task) => spent(task, shownCost(task)) },
    ],
    tasks,
  );
}
