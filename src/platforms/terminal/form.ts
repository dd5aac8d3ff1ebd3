import type { FormField, FormValue } from "../../agent/form.ts";
import type { Click, Inbox } from "../../port/platform.ts";
import { keysFor, menuText, same } from "./choices.ts";

interface Dialogue {
  say(text: string): void;
  /** Undefined when the person leaves the form. */
  read(): Promise<string | undefined>;
}

/** Asks for each field until the inbox takes it, and sends the form. Resolves with a note for the person, if any. */
export async function fillForm(inbox: Inbox, click: Click, { say, read }: Dialogue): Promise<string | undefined> {
  const opened = await inbox.openForm(click);
  if ("note" in opened) return opened.note;
  const { title, fields } = opened.form;
  say(title);
  for (const [n, field] of fields.entries()) {
    say(question(field));
    for (;;) {
      const typed = await read();
      if (typed === undefined) return "The form was not sent.";
      // Sending nothing for a field keeps its default, or what was entered on an earlier try.
      const entry = typed.trim() ? entryOf(field, typed.trim()) : asEntry(field.default);
      const { errors, note } = await inbox.submitForm(click, { [field.name]: entry }, n === fields.length - 1);
      if (note || (!errors && n === fields.length - 1)) return note;
      if (!errors) break;
      say(`✗ ${Object.values(errors).join(" ")}`);
    }
  }
  return undefined;
}

const asEntry = (value: FormValue = ""): string | string[] => (Array.isArray(value) ? value : String(value));

function question(field: FormField): string {
  const { label, description, type, required, options = [] } = field;
  const labels = options.map((option) => option.label);
  const spell = (value: string | number | boolean): string | number =>
    typeof value === "boolean" ? (value ? "yes" : "no") : (options.find((one) => one.value === value)?.label ?? value);
  const hints = [
    type === "boolean" && "yes or no",
    type === "choices" && "any of these, with commas between",
    field.default === undefined ? !required && "optional" : `Enter for ${[field.default].flat().map(spell).join(", ")}`,
  ].filter(Boolean);
  const heading = hints.length ? `${label} (${hints.join("; ")}):` : `${label}:`;
  return [heading, description && `  ${description}`, menuText(labels, keysFor(labels))].filter(Boolean).join("\n");
}

/** What is not understood is passed on as typed, for the inbox to refuse. */
function entryOf({ type, options = [] }: FormField, typed: string): string | string[] {
  const keys = keysFor(options.map(({ label }) => label));
  const pick = (word: string): string | undefined =>
    options.find(({ label }, n) => same(label, word) || keys[n] === word.trim())?.value;
  if (type === "boolean") return /^y(es)?$/i.test(typed) ? "true" : /^no?$/i.test(typed) ? "false" : typed;
  if (type !== "choices") return pick(typed) ?? typed;
  const words = pick(typed) === undefined ? typed.split(",").filter((word) => word.trim()) : [typed];
  return [...new Set(words.map((word) => pick(word) ?? word.trim()))];
}
