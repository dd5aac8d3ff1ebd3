import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import sanitize from "sanitize-filename";
import type { Person, Place } from "../../agent/scope.ts";
import type { FileData } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { type Inbox, type Platform, type Post, SendError, STOP } from "../../port/platform.ts";
import { Choices, type Menu, menuText } from "./choices.ts";
import type { Screen } from "./screen.ts";
import { Transcript } from "./transcript.ts";

/** One conversation until `reset`, like a DM. */
export const PLACE = { platform: "terminal", channel: "chat", thread: "chat", direct: true } satisfies Place;

export const PERSON: Person = {
  id: "terminal",
  name: process.env.USER || process.env.USERNAME || "you",
  standing: "member",
  groups: [],
  timezone: Intl.DateTimeFormat().resolvedOptions().timeZone,
};

/** The platform for `threadling chat`: shows the bot's messages. `Session` handles what the person types. */
export class Terminal implements Platform {
  readonly name = PLACE.platform;
  readonly messageChars = 1_000_000;
  readonly drafts = { intervalMs: 60, perMinute: 6000, remove: async (_place: Place, id: string) => this.remove(id) };
  readonly status = {
    set: async (_place: Place, status: string): Promise<undefined> => {
      if (!this.#draft) this.screen.showLive(status === "working" ? "…" : "");
    },
  };
  readonly screen: Screen;
  readonly choices: Choices;
  readonly inbox: Promise<Inbox>;
  readonly #folder: string;
  readonly #transcript: Transcript;
  #connect: (inbox: Inbox) => void = () => {};
  /** The message that is shown live. */
  #draft?: string;

  /** `folder` takes the files that the bot shares, and the buttons that are open. */
  constructor(screen: Screen, folder: string) {
    this.screen = screen;
    this.#folder = folder;
    this.#transcript = new Transcript(screen);
    this.choices = new Choices(join(folder, "choices.json"));
    this.choices.restore();
    this.inbox = new Promise((resolve) => {
      this.#connect = resolve;
    });
  }

  async start(inbox: Inbox): Promise<void> {
    this.#connect(inbox);
  }

  async stop(): Promise<void> {}

  async post(place: Place, post: Post, marker: string): Promise<string> {
    if (post.file) this.screen.print(`Saved ${await this.#save(post.file, marker)}\n`);
    else await this.edit({ thread: marker, ...place }, marker, post);
    return marker;
  }

  async edit(place: Place, id: string, { text, buttons = [] }: Post): Promise<void> {
    if (buttons.some(({ action }) => action === STOP)) {
      this.#draft = id;
      return this.#transcript.draft(id, text);
    }
    this.#endDraft(id);
    if (buttons.length) return this.showMenu(this.choices.add(id, place, text, buttons));
    this.#transcript.final(id, `${text}\n`);
    this.remove(id);
  }

  remove(id: string): void {
    this.#endDraft(id);
    this.#transcript.forget(id);
    this.choices.remove(id);
  }

  showMenu({ id, text, buttons, keys }: Menu): void {
    const labels = buttons.map(({ label }) => label);
    this.#transcript.final(id, `${text}\n`);
    this.screen.print(`${menuText(labels, keys)}\n`);
  }

  async sendPrivate(_place: Place, _person: string, text: string): Promise<void> {
    this.screen.print(`${text}\n`);
  }

  async person(): Promise<Person> {
    return PERSON;
  }

  #endDraft(id: string): void {
    if (this.#draft && this.#draft !== id) return;
    this.#draft = undefined;
    this.screen.showLive("");
  }

  /** Each file gets a folder of its own, so that it keeps its name and replaces no other. */
  async #save({ name, data }: FileData, marker: string): Promise<string> {
    const folder = join(this.#folder, "files", marker.slice(0, 8));
    const path = join(folder, sanitize(name) || "file");
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFile(path, data);
      return path;
    } catch (error) {
      throw new SendError("refused", `It could not be saved: ${explain(error)}.`, "Check DATA_DIR and its disk.");
    }
  }
}
