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

export const errorMessage = (text: string): Html => html`<p class="problem text" role="alert">${withCode(text)}</p>`;

/** Joins the parts that are present with a middle dot. */
export const joinWithDots = (parts: Content[]): Content =>
  parts.filter(Boolean).map((part, n) => [n > 0 && " · ", part]);

export const linkButton = (href: string, label: string): Html => html`<a class="button" href="${href}">${label}</a>`;

export const threadLink = (href: string | undefined): Content =>
  href && html`<a class="button" href="${href}" rel="noreferrer">Open in chat <span aria-hidden="true">↗</span></a>`;

export interface ButtonOptions {
  style?: "primary" | "danger";
  /** What the button acts on, so that a screen reader can tell it from the same button in other rows. */
  subject?: string;
  /** A question that the reader must confirm before the form is sent. */
  confirm?: string;
}

/** A form with one button, which posts `fields`. The random field `once` identifies repeats of the same click. */
export function action(href: string, label: string, fields: Fields = {}, options: ButtonOptions = {}): Html {
  const { style, subject, confirm } = options;
  const once = randomUUID();
  const inputs = Object.entries({ ...fields, once }).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`,
  );
  const opener = confirm && html` type="button" popovertarget="${once}"`;
  const question =
    confirm &&
    html`<div popover="manual" id="${once}" class="confirm" role="alertdialog" aria-label="${confirm}"><p class="text">${confirm}</p><div class="buttons"><button class="${style}">Yes, ${label.toLowerCase()}</button><button type="button" popovertarget="${once}" autofocus>Cancel</button></div></div>`;
  return html`<form method="post" action="${href}">${inputs}<button class="${style}"${subject && html` aria-label="${label}: ${subject}"`}${opener}>${label}</button>${question}</form>`;
}

/** Holds the place of a button that does not apply now, so that no other button moves there. */
export const inactiveButton = (label: string): Html =>
  html`<span class="button inactive" data-label="${label}" aria-hidden="true"></span>`;

export type Options = [value: string, label: string][];

/** Adds `chosen` as an option if `options` lacks it, as can happen with an old link. */
export function select(label: string, name: string, options: Options, chosen = ""): Html {
  const all: Options = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return html`<div class="field"><label for="${name}">${label}</label><select id="${name}" name="${name}">${all.map(
    ([value, text]) => html`<option value="${value}"${value === chosen && " selected"}>${text}</option>`,
  )}</select></div>`;
}

export const dateField = (label: string, name: string, values: Fields): Html =>
  html`<div class="field"><label for="${name}">${label}</label><input type="date" id="${name}" name="${name}" value="${values[name]}"></div>`;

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
