import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Place } from "../../agent/scope.ts";
import type { Button } from "../../port/platform.ts";

/** A message with buttons. `keys` holds what to type for each. */
export interface Menu {
  id: string;
  place: Place;
  text: string;
  buttons: Button[];
  keys: string[];
}

const isNumber = (text: string): boolean => /^\d+$/.test(text);

export const same = (a: string, b: string): boolean => a.trim().toLowerCase() === b.trim().toLowerCase();

/**
 * The keys to type for some labels: numbers, or the labels themselves if any label is a number and could be confused
 * with a key.
 */
export const keysFor = (labels: string[], first = 1): string[] =>
  labels.some(isNumber) ? labels : labels.map((_, n) => String(first + n));

export const menuText = (labels: string[], keys: string[]): string =>
  labels.map((label, n) => (keys[n] === label ? `  [${label}]` : `  [${keys[n]}] ${label}`)).join("\n");

/** The buttons that can be pressed. Slack and Discord keep theirs through a restart, so these are kept in a file. */
export class Choices {
  readonly #file: string;
  #menus: Menu[] = [];

  constructor(file: string) {
    this.#file = file;
  }

  get menus(): readonly Menu[] {
    return this.#menus;
  }

  restore(): void {
    try {
      this.#menus = [...JSON.parse(readFileSync(this.#file, "utf8"))];
    } catch {
      // The file does not exist yet. If it is damaged, a typed message can still answer a wait.
    }
  }

  add(id: string, place: Place, text: string, buttons: Button[]): Menu {
    const others = this.#menus.filter((menu) => menu.id !== id);
    const highest = Math.max(0, ...others.flatMap(({ keys }) => keys.filter(isNumber).map(Number)));
    const labels = buttons.map(({ label }) => label);
    const menu = { id, place, text, buttons, keys: keysFor(labels, highest + 1) };
    this.#save([...others, menu]);
    return menu;
  }

  remove(id: string): void {
    const others = this.#menus.filter((menu) => menu.id !== id);
    if (others.length < this.#menus.length) this.#save(others);
  }

  /** The buttons that a typed line names, by number or by label. */
  find(typed: string): { place: Place; button: Button }[] {
    return this.#menus.flatMap(({ place, buttons, keys }) =>
      buttons
        .filter(({ label }, n) => same(label, typed) || keys[n] === typed.trim())
        .map((button) => ({ place, button })),
    );
  }

  #save(menus: Menu[]): void {
    this.#menus = menus;
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file, JSON.stringify(menus));
  }
}
