import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Place } from "../../agent/scope.ts";
import type { Button } from "../../bot/platform.ts";

/** A message with buttons. `keys` holds what to type for each. */
export interface Offer {
  id: string;
  place: Place;
  text: string;
  buttons: Button[];
  keys: string[];
}

const isNumber = (text: string): boolean => /^\d+$/.test(text);

export const same = (a: string, b: string): boolean => a.trim().toLowerCase() === b.trim().toLowerCase();

/** Numbers for labels, unless a label is a number itself and could be taken for another's. */
export const keysFor = (labels: string[], first = 1): string[] =>
  labels.some(isNumber) ? labels : labels.map((_, n) => String(first + n));

export const menu = (labels: string[], keys: string[]): string =>
  labels.map((label, n) => (keys[n] === label ? `  [${label}]` : `  [${keys[n]}] ${label}`)).join("\n");

/** The buttons that can be pressed. Slack and Discord keep theirs through a restart, so these are kept in a file. */
export class Choices {
  readonly #file: string;
  #offers: Offer[] = [];

  constructor(file: string) {
    this.#file = file;
  }

  get offers(): readonly Offer[] {
    return this.#offers;
  }

  restore(): void {
    try {
      this.#offers = [...JSON.parse(readFileSync(this.#file, "utf8"))];
    } catch {
      // There is none yet. A wait whose buttons are lost is still settled by a message.
    }
  }

  add(id: string, place: Place, text: string, buttons: Button[]): Offer {
    const others = this.#offers.filter((offer) => offer.id !== id);
    const highest = Math.max(0, ...others.flatMap(({ keys }) => keys.filter(isNumber).map(Number)));
    const labels = buttons.map(({ label }) => label);
    const offer = { id, place, text, buttons, keys: keysFor(labels, highest + 1) };
    this.#save([...others, offer]);
    return offer;
  }

  remove(id: string): void {
    const others = this.#offers.filter((offer) => offer.id !== id);
    if (others.length < this.#offers.length) this.#save(others);
  }

  /** The buttons that a typed line names, by number or by label. */
  find(typed: string): { place: Place; button: Button }[] {
    return this.#offers.flatMap(({ place, buttons, keys }) =>
      buttons
        .filter(({ label }, n) => same(label, typed) || keys[n] === typed.trim())
        .map((button) => ({ place, button })),
    );
  }

  #save(offers: Offer[]): void {
    this.#offers = offers;
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file, JSON.stringify(offers));
  }
}
