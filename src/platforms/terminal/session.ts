import { setTimeout as sleep } from "node:timers/promises";
import type { FormField, FormValue } from "../../agent/form.ts";
import type { Place } from "../../agent/scope.ts";
import { explain } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { type Button, type Click, type Inbox, STOP } from "../../port/platform.ts";
import { keysFor, menuText, same } from "./choices.ts";
import { PERSON, PLACE, type Terminal } from "./index.ts";

const POLL_MS = 20;
const EXIT = /^\/?(exit|quit)$/i;

/** What the bot is doing. Piped input needs this, to hold each line back until the bot is ready for it. */
export interface Outlook {
  /** `asking`: a task is under way, and waits for a form. */
  activity(): Promise<"working" | "asking" | "idle">;
  /** Whether a button belongs to something that waits for its answer. */
  awaits(action: string): Promise<boolean>;
}

/** Turns typed lines into messages, presses and forms. */
export class Session {
  /** A line was read that was not blank. */
  heard = false;
  readonly #terminal: Terminal;
  readonly #outlook: Outlook;
  readonly #script: string[];
  /** The pending read. When a form is left it stays pending, so that the next line is not lost. */
  #reading?: Promise<string | undefined>;
  #leaveForm?: () => void;
  #stopping = false;

  /** `script` is typed for the person, before any input is read. */
  constructor(terminal: Terminal, outlook: Outlook, script: string[] = []) {
    this.#terminal = terminal;
    this.#outlook = outlook;
    this.#script = [...script];
  }

  /** Resolves at `exit`, or once the input has ended and the bot has nothing left to do. */
  async converse(): Promise<void> {
    const terminal = this.#terminal;
    await this.#dropStaleChoices();
    for (const menu of terminal.choices.menus) terminal.showMenu(menu);
    for (;;) {
      if (!terminal.screen.attended) await this.#turnEnded();
      const line = await this.#read();
      this.#reading = undefined;
      if (line === undefined) return this.#turnEnded();
      if (!line.trim()) continue;
      this.heard = true;
      if (EXIT.test(line.trim()) && !terminal.choices.find(line).length) return;
      this.#stopping = false;
      const note = await this.#take(line).catch((error: unknown) => `That was not taken: ${explain(error)}`);
      if (note) terminal.screen.print(`${note}\n`);
    }
  }

  /** Ctrl-C leaves a form or stops a task. Resolves with false when there is neither, or the task will not stop. */
  async interrupt(): Promise<boolean> {
    if (this.#leaveForm) {
      this.#leaveForm();
      this.#stopping = false;
      return true;
    }
    if (this.#stopping || (await this.#outlook.activity()) === "idle") return false;
    this.#stopping = true;
    await (await this.#terminal.inbox).click({ place: PLACE, person: PERSON, action: STOP });
    return true;
  }

  #read(): Promise<string | undefined> {
    const { screen } = this.#terminal;
    const line = this.#script.shift();
    if (line !== undefined) screen.print(`> ${line}`);
    this.#reading ??= line === undefined ? screen.read() : Promise.resolve(line);
    return this.#reading;
  }

  async #turnEnded(): Promise<void> {
    while ((await this.#outlook.activity()) === "working") await sleep(POLL_MS);
  }

  async #take(line: string): Promise<string | undefined> {
    const [chosen, ...others] = this.#terminal.choices.find(line);
    if (others.length) return "More than one choice has that name. Type its number.";
    if (chosen) return this.#press(chosen.place, chosen.button);
    await this.#dropStaleChoices();
    const message = { id: randomId(), at: Date.now(), author: PERSON, text: line, files: [] };
    const inbox = await this.#terminal.inbox;
    await inbox.receive({
      ids: [message.id],
      place: PLACE,
      mention: true,
      opensThread: false,
      read: async () => message,
    });
    return undefined;
  }

  async #press(place: Place, { action, opensForm }: Button): Promise<string | undefined> {
    const { screen } = this.#terminal;
    const inbox = await this.#terminal.inbox;
    const click = { place, person: PERSON, action };
    if (!opensForm) return inbox.click(click);
    screen.setPrompt("form");
    const dialogue = { say: (text: string) => screen.print(text), read: () => this.#readField() };
    return fillForm(inbox, click, dialogue).finally(() => screen.setPrompt());
  }

  async #readField(): Promise<string | undefined> {
    const left = new Promise<undefined>((resolve) => {
      this.#leaveForm = () => resolve(undefined);
    });
    const line = await Promise.race([this.#read(), left]);
    this.#leaveForm = undefined;
    if (line !== undefined) this.#reading = undefined;
    return line;
  }

  /** A command's buttons last until the next message, so that a "1" typed much later presses nothing. */
  async #dropStaleChoices(): Promise<void> {
    for (const { id, buttons } of this.#terminal.choices.menus) {
      if (!(await this.#outlook.awaits(buttons[0]?.action ?? ""))) this.#terminal.remove(id);
    }
  }
}

interface Dialogue {
  say(text: string): void;
  /** Undefined when the person leaves the form. */
  read(): Promise<string | undefined>;
}

/** Asks for each field until the inbox takes it, and sends the form. Resolves with a note for the person, if any. */
async function fillForm(inbox: Inbox, click: Click, { say, read }: Dialogue): Promise<string | undefined> {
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
