import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError } from "commander";
import { BUILT_BOT } from "../../test/support/team.ts";

export const atLeast = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

/** Adds `--entry`, and reads the command line. */
export function readFlags(program) {
  const flags = program.option("--entry <file>", "the built bot", BUILT_BOT).parse().opts();
  if (!existsSync(flags.entry)) program.error(`${flags.entry} does not exist. Run npm run build first.`);
  return { ...flags, entry: resolve(flags.entry) };
}
