import { idFrom } from "../../../src/lib/ids.ts";

/** Random choices that follow from the seed. */
export class Dice {
  #seed;
  #throws = 0;

  constructor(...seed) {
    this.#seed = seed;
  }

  #next() {
    return Number.parseInt(idFrom(...this.#seed, this.#throws++).slice(0, 8), 16) / 2 ** 32;
  }

  chance = (probability) => this.#next() < probability;
  below = (limit) => Math.floor(this.#next() * limit);
  pick = (items) => items[this.below(items.length)];
  shuffle = (items) =>
    items
      .map((item) => ({ item, key: this.#next() }))
      .sort((a, b) => a.key - b.key)
      .map(({ item }) => item);
}
