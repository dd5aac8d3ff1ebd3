import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { explain, ThreadlingError } from "../util/errors.ts";
import { LIMITS, MB } from "../util/limits.ts";
import type { Problems } from "./problems.ts";

const AGENT_FILE = "agent.json";
const MISNAMED = ["agent.json.txt", "agent.jsonc", "Agent.json"];

export const resolvePath = (base: string, path: string): string =>
  resolve(base, path.replace(/^~(?=$|[\\/])/, homedir));

/** The agent's JSON file, given itself or by its folder. Undefined stands for the built-in agent. */
export function findAgentFile(given: string | undefined, cwd: string, problems: Problems): string | undefined {
  const path = resolvePath(cwd, given ?? ".");
  if (!existsSync(path)) {
    problems.in(path)([], "does not exist", `Name a folder that holds an ${AGENT_FILE}, or run \`threadling init\`.`);
    return undefined;
  }
  const file = statSync(path).isDirectory() ? join(path, AGENT_FILE) : path;
  if (existsSync(file)) return file;
  const misnamed = MISNAMED.find((name) => existsSync(join(dirname(file), name)));
  const remedy = misnamed ? `Rename ${misnamed} to ${AGENT_FILE}.` : "Create it, or run `threadling init`.";
  if (given || misnamed) problems.in(file)([], "does not exist", remedy);
  return undefined;
}

/** A file's text with plain line ends. A `ThreadlingError` continues a sentence that names the file. */
export function textOfFile(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new ThreadlingError("file", "is not a file", "Put a text file in its place.");
  if (stats.size > LIMITS.settingsFileBytes) {
    throw new ThreadlingError("file", `is larger than ${LIMITS.settingsFileBytes / MB} MB`, "Shorten it.");
  }
  const text = legacyHookDecode(readFileSync(file));
  if (text.includes("\ufffd") || text.includes("\0"))
    throw new ThreadlingError("file", "is not UTF-8 text", "Save it as UTF-8.");
  return text.replace(/\r\n?/g, "\n");
}

/** Undefined when there is no such file, or it cannot be used. */
export function readText(file: string, problems: Problems): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    // A folder named .env is a Python environment.
    return !stats || (stats.isDirectory() && file.endsWith(".env")) ? undefined : textOfFile(file);
  } catch (error) {
    if (error instanceof ThreadlingError) problems.in(file)([], error.message, error.remedy);
    else problems.in(file)([], `cannot be read (${explain(error)})`, "Check its permissions.");
    return undefined;
  }
}

export function readPrompt(folder: string, problems: Problems): string | undefined {
  const read = (name: string): string | undefined => readText(join(folder, name), problems)?.trim() || undefined;
  return read("AGENTS.md") ?? read("PROMPT.md");
}
