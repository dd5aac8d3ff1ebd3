import { setTimeout as sleep } from "node:timers/promises";
import type { Place } from "../../agent/scope.ts";
import { explain } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { type Button, STOP } from "../../port/platform.ts";
import { fillForm } from "./form.ts";
import { PERSON, PLACE, type Terminal } from "./index.ts";

const POLL_MS = 20;
const EXIT = /^\/?(exit|quit)$/i;

/** What the bot is doing. Piped input needs this, to hold each line back until the bot is ready for it. */
export interface BotState {
  /** `asking`: a task is under way, and waits for a form. */
  activity(): Promise<"working" | "asking" | "idle">;
  /** Whether a button belongs to a wait that is still open. */
  awaits(action: string): Promise<boolean>;
}

/** Turns typed lines into messages, presses and forms. */
export class Session {
  /** Whether the person has entered any line that is not blank. */
  heard = false;
  readonly #terminal: Terminal;
  readonly #botState: BotState;
  readonly #script: string[];
  /** The pending read. When a form is left it stays pending, so that the next line is not lost. */
  #reading?: Promise<string | undefined>;
  #leaveForm?: () => void;
  #stopping = false;

  /** The lines of `script` are handled as if typed, before any input is read. */
  constructor(terminal: Terminal, botState: BotState, script: string[] = []) {
    this.#terminal = terminal;
    this.#botState = botState;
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
    if (this.#stopping || (await this.#botState.activity()) === "idle") return false;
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
    while ((await this.#botState.activity()) === "working") await sleep(POLL_MS);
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
      if (!(await this.#botState.awaits(buttons[0]?.action ?? ""))) this.#terminal.remove(id);
    }
  }
}
