import type { Screen } from "./screen.ts";

/** The line of a tool call that has not ended. */
const RUNNING = /^- ⋯ /;
/** A draft's last line is still growing, and in a code block a closing fence follows it. */
const UNFINISHED_LINES = 2;

/** Shows edited messages on a screen whose lines cannot be changed, by printing only the new lines of each version. */
export class Transcript {
  readonly #screen: Screen;
  /** The printed lines of each message that may still be edited. */
  readonly #printed = new Map<string, string[]>();

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** Prints the lines that will not change, and shows the rest live. */
  draft(id: string, text: string): void {
    const lines = text.split("\n");
    const running = lines.findIndex((line) => RUNNING.test(line));
    const finished = Math.max(this.#kept(id, lines), lines.length - UNFINISHED_LINES);
    const settled = running < 0 ? finished : Math.min(running, finished);
    this.#screen.showLive(lines.slice(settled).join("\n"));
    this.#print(id, lines.slice(0, settled));
  }

  final(id: string, text: string): void {
    this.#print(id, text.split("\n"));
  }

  forget(id: string): void {
    this.#printed.delete(id);
  }

  /** How many of these lines are on the screen already. */
  #kept(id: string, lines: string[]): number {
    const printed = this.#printed.get(id) ?? [];
    const changed = printed.findIndex((line, n) => line !== lines[n]);
    return changed < 0 ? printed.length : changed;
  }

  #print(id: string, lines: string[]): void {
    const kept = this.#kept(id, lines);
    const withdrawn = this.#printed.get(id)?.slice(kept).some(Boolean);
    const fresh = [...(withdrawn ? ["(The text above was taken back.)"] : []), ...lines.slice(kept)];
    this.#printed.set(id, lines);
    if (fresh.length) this.#screen.print(fresh.join("\n"));
  }
}
