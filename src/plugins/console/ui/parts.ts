// The pieces that pages are made of. The `html` tag escapes every value that is not itself made by it.
import { randomUUID } from "node:crypto";
import { html } from "hono/html";
import type { Fields } from "../view.ts";
import { exactTime, relative } from "./format.ts";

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
