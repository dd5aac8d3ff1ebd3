// A running tool asks for a form to be filled in, or a page to be opened. The task's starter or an admin answers.
// Unlike any other wait, this one holds its turn, since the call is still open.

import type { Elicitation, ElicitationAnswer, FormValue } from "../../agent/form.ts";
import type { Person } from "../../agent/scope.ts";
import { titlesOf } from "../../agent/titles.ts";
import { isTeamTool, serverOf, type Tool } from "../../agent/tool.ts";
import { joined, type Phrase, type Text } from "../../lib/language.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip, code, fenced, quote } from "../../lib/text.ts";
import type { FormAnswer, FormWait } from "../../store/shapes/wait.ts";
import { titleOf } from "../reply/lines.ts";
import { checkEntries, withEntries } from "./form-fields.ts";
import { type Card, type Choice, unlessOwner, type WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

const MOST_BUTTONS = 20;
const MESSAGE_CHARS = 3000;

/** Every possible answer of a form that has one field with few values, so that each answer can be a button. */
function shortcutsOf(request: Elicitation): { label: Text; content: Record<string, FormValue> }[] {
  if (!("form" in request)) return [];
  const [field, ...others] = request.form.fields;
  if (!field) return [{ label: WAIT.accept(), content: {} }];
  if (others.length) return [];
  if (field.type === "boolean") {
    return [true, false].map((yes) => ({ label: yes ? COMMON.yes() : COMMON.no(), content: { [field.name]: yes } }));
  }
  const options = field.type === "choice" ? (field.options ?? []) : [];
  if (options.length > MOST_BUTTONS) return [];
  return options.map(({ label, value }) => ({ label, content: { [field.name]: value } }));
}

function choicesOf(request: Elicitation): Choice[] {
  if ("url" in request) {
    return [
      { choice: "link", label: WAIT.showLink() },
      { choice: "accept", label: WAIT.finished(), style: "primary" },
    ];
  }
  const shortcuts = shortcutsOf(request).map(({ label }, n) => ({ choice: String(n), label }));
  return shortcuts.length ? shortcuts : [{ choice: "form", label: WAIT.fillIn(), style: "primary", opensForm: true }];
}

/** Shows the URL in a code block, so that its target is visible and the platform does not unfurl it. */
const urlNote = (url: string): Phrase => joined([WAIT.openAddress(), fenced(url)], "\n");

/** A server can give a tool any title, so the server's name is shown too. */
const askerOf = (tool: Tool): Phrase =>
  joined([joined(["**", titleOf(titlesOf(tool)) || "?", "**"], ""), isTeamTool(tool) && `(${code(serverOf(tool))})`]);

export const formCard = (tool: Tool, request: Elicitation, starter: Person | undefined): Card<FormWait> => ({
  wait: { kind: "form", request },
  text: joined([WAIT.toolAsks({ tool: askerOf(tool) }), quote(clip(request.message, MESSAGE_CHARS))], "\n"),
  choices: [
    ...choicesOf(request),
    { choice: "decline", label: WAIT.decline() },
    { choice: "cancel", label: WAIT.cancel() },
  ],
  private: "url" in request && starter ? { to: starter, text: async () => urlNote(request.url) } : undefined,
});

export const toElicitationAnswer = (answer: FormAnswer): ElicitationAnswer =>
  answer.type === "accept" ? { action: "accept", content: answer.content } : { action: answer.type };

export const form: WaitKind<FormWait, FormAnswer> = {
  waitsFor: WAIT.formAwaited(),
  objection: (_wait, _choice, person, authority) => unlessOwner(authority, person),
  async press({ request }, choice, by, { language }) {
    if (choice === "link") return { note: "url" in request ? urlNote(request.url) : undefined };
    if (choice === "decline" || choice === "cancel") return { answer: { type: choice, by } };
    const { label, content } = shortcutsOf(request)[Number(choice)] ?? {};
    return { answer: { type: "accept", label: language.say(label), content, by } };
  },
  form: {
    of: ({ request, entries }) => ("form" in request ? withEntries(request.form, entries) : undefined),
    async submit(wait, page, by, { language }) {
      const entries = { ...wait.entries, ...page.entries };
      const all = "form" in wait.request ? wait.request.form.fields : [];
      const fields = all.filter(({ name }) => page.last || name in page.entries);
      const { content, errors } = checkEntries(fields, entries, language);
      return page.last && !errors ? { answer: { type: "accept", content, by } } : { errors, entries };
    },
  },
  resolve(_wait, answer) {
    if (answer.type === "accept")
      return { footer: answer.label ? WAIT.chosen({ option: code(clip(answer.label, 80)) }) : WAIT.answered() };
    return { footer: answer.type === "decline" ? WAIT.declined() : answer.by ? WAIT.cancelled() : WAIT.noLongerOpen() };
  },
};
