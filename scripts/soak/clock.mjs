// Loaded into the bot. Its wall clock is off by the milliseconds in the file `clock`, read again at each SIGUSR2.
import { readFileSync } from "node:fs";

const read = () => Number(readFileSync("clock", "utf8"));
let offset = read();
process.on("SIGUSR2", () => {
  offset = read();
});

const TrueDate = Date;
globalThis.Date = class extends TrueDate {
  constructor(...given) {
    super(...(given.length ? given : [TrueDate.now() + offset]));
  }

  static now = () => TrueDate.now() + offset;
  static [Symbol.hasInstance](value) {
    return value instanceof TrueDate;
  }
};
