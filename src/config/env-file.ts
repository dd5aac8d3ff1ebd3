// Reads .env files. The library reads none, so this is kept apart from the lookup in environment.ts.
import { join } from "node:path";
import { parse } from "dotenv";
import { Environment, VARIABLES } from "./environment.ts";
import { readText } from "./files.ts";
import type { Problems } from "./problems.ts";

const ANY_VARIABLE = `(${VARIABLES.join("|")})`;
const EMPTY_LINES = new RegExp(`^${ANY_VARIABLE}=[ \\t]*$`, "gm");
const ASSIGNMENTS = new RegExp(`^[ \\t]*(?:export |set |\\$env:)?${ANY_VARIABLE}\\b(.*)$`, "gm");

/** The real environment over each folder's `.env`. A later folder wins over an earlier one. */
export function loadEnvironment(real: NodeJS.ProcessEnv, folders: string[], problems: Problems): Environment {
  const files = folders.map((folder) => join(folder, ".env"));
  return new Environment(real, problems, new Map(files.map((file) => [file, readEnvFile(file, problems) ?? {}])));
}

export function readEnvFile(file: string, problems: Problems): Record<string, string> | undefined {
  // A blank left over from the template must not undo a value that was pasted above it.
  const text = readText(file, problems)?.replace(EMPTY_LINES, "");
  if (text === undefined) return undefined;
  // dotenv's time is quadratic in a run of blank lines.
  const values = parse(text.replace(/\n\s{100,}/g, "\n"));
  const report = problems.in(file);
  for (const [, name = "", rest = ""] of text.matchAll(ASSIGNMENTS)) {
    if (!(name in values)) report([name], "is on a line that cannot be read", `Write it as ${name}=value.`);
    if (/^\s*=\s*[^\s"'`#]+#/.test(rest)) report([name], "is cut off at its #", "Put the value in double quotes.");
    if (/^[“”„‘’]/.test(values[name] ?? "")) report([name], "is in curly quotes", 'Use straight ones (") or none.');
  }
  return values;
}
