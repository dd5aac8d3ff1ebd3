// How a check of the settings reports a problem.

export type Path = readonly PropertyKey[];

/** Notes a problem with a key of one file. `what` continues a sentence that starts with the key. */
export type Report = (key: Path, what: string, remedy: string) => void;

/** A `Report` whose paths start below `base`. */
export const below =
  (report: Report, base: Path): Report =>
  (key, what, remedy) =>
    report([...base, ...key], what, remedy);

export function reportRepeatedNames(entries: ({ name: string } | undefined)[], report: Report): void {
  const seen = new Set<string>();
  for (const [index, entry] of entries.entries()) {
    if (!entry) continue;
    if (seen.has(entry.name)) report([index, "name"], `is "${entry.name}" a second time`, "Give each its own name.");
    seen.add(entry.name);
  }
}

/** What is wrong with a web address, and the remedy. */
export function urlFault(text: string): [what: string, remedy: string] | undefined {
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) {
    return ["is not a web address", "Write it in full, starting with http:// or https://."];
  }
  const { username, password } = new URL(text);
  if (username || password) return ["holds a user name or password", "Give them as a key or a header instead."];
  return undefined;
}

export const SHORTEST_SECRET = 16;
export const MAKE_A_SECRET = "Make one with `openssl rand -hex 32`.";
