import { once } from "node:events";
import type { Elicitation, ElicitationAnswer, Tool } from "../../agent/toolbox.ts";
import type { FormValue } from "../../bot/chat.ts";
import type { Answer, Task } from "../../store/records.ts";
import { getWait, waitsOf } from "../../store/waits.ts";
import { LIMITS } from "../../util/limits.ts";
import { clip, code, quote } from "../../util/text.ts";
import type { Run } from "../run/run.ts";
import { urlNote } from "./links.ts";
import { type Choice, closeWait, postWait, settleHere, whisper } from "./post.ts";

const MOST_BUTTONS = 20;
const MESSAGE_CHARS = 3000;
const WAYS_OUT: Choice[] = [
  { choice: "decline", label: "Decline" },
  { choice: "cancel", label: "Cancel" },
];

/** The whole answers of a form that has one field with few values, so that each can be a button. */
function shortcutsOf(request: Elicitation): { label: string; content: Record<string, FormValue> }[] {
  if (!("form" in request)) return [];
  const [field, ...others] = request.form.fields;
  if (!field) return [{ label: "Accept", content: {} }];
  if (others.length) return [];
  if (field.type === "boolean")
    return [true, false].map((yes) => ({ label: yes ? "Yes" : "No", content: { [field.name]: yes } }));
  const options = field.type === "choice" ? (field.options ?? []) : [];
  return options.length > MOST_BUTTONS
    ? []
    : options.map(({ label, value }) => ({ label, content: { [field.name]: value } }));
}

function choicesOf(request: Elicitation): Choice[] {
  if ("url" in request) {
    return [{ choice: "link", label: "Show link" }, { choice: "accept", label: "Done", style: "primary" }, ...WAYS_OUT];
  }
  const shortcuts = shortcutsOf(request).map(({ label }, n) => ({ choice: String(n), label }));
  const form: Choice = { choice: "form", label: "Fill in", style: "primary", opensForm: true };
  return [...(shortcuts.length ? shortcuts : [form]), ...WAYS_OUT];
}

/** Asks a tool server's question in the thread. Unlike any other wait, this holds its run, since the call is open. */
export async function elicit(
  run: Run,
  task: Task,
  tool: Tool,
  request: Elicitation,
  callEnded: AbortSignal,
): Promise<ElicitationAnswer> {
  if (callEnded.aborted) return { action: "cancel" };
  const text = `${code(tool.id)} asks:\n${quote(clip(request.message, MESSAGE_CHARS))}`;
  run.report();
  const wait = postWait(run, task, { kind: "form", request }, text, choicesOf(request));
  await run.save();
  if ("url" in request && task.starter) whisper(run, task.starter, async () => urlNote(request.url));

  const deadline = Date.now() + LIMITS.formMs;
  while (!callEnded.aborted && Date.now() < deadline && !(await getWait(run.bot.db, wait.id))?.answer) {
    await once(run.signals, "look", { signal: callEnded }).catch(() => {});
  }
  const answer = await settleHere(run, wait, { choice: "cancel" });
  const shortcut = shortcutsOf(request)[Number(answer.choice)];
  closeWait(run, wait, footerOf(answer, shortcut?.label), answer.by);
  await run.save();
  if (answer.choice === "decline" || answer.choice === "cancel") return { action: answer.choice };
  return { action: "accept", content: shortcut?.content ?? answer.content };
}

function footerOf({ choice, by }: Answer, label?: string): string {
  if (label) return `${code(clip(label, 80))}, chosen`;
  return choice === "accept" ? "Answered" : choice === "decline" ? "Declined" : by ? "Cancelled" : "No longer open";
}

/** A form does not outlive its call's process. */
export async function closeForms(run: Run): Promise<void> {
  const forms = (await waitsOf(run.bot.db, run.thread.id)).filter((wait) => wait.kind === "form");
  for (const form of forms) closeWait(run, form, "No longer open");
  if (forms.length) await run.save();
}
