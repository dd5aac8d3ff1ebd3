import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { explain } from "../core/errors.ts";
import { LIMITS, MB } from "../core/limits.ts";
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

/** A file's text with plain line ends. Undefined when there is no such file, or it cannot be used. */
export function readText(file: string, problems: Problems): string | undefined {
  const refuse = (what: string, remedy: string): undefined => void problems.in(file)([], what, remedy);
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    // A folder named .env is a Python environment.
    if (!stats || (stats.isDirectory() && file.endsWith(".env"))) return undefined;
    if (stats.size > LIMITS.settingsFileBytes) {
      return refuse(`is larger than ${LIMITS.settingsFileBytes / MB} MB`, "Shorten it.");
    }
    const text = legacyHookDecode(readFileSync(file));
    if (text.includes("\ufffd") || text.includes("\0")) return refuse("is not UTF-8 text", "Save it as UTF-8.");
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    return refuse(`cannot be read (${explain(error)})`, "Check that it is a file, and its permissions.");
  }
}

export function readPrompt(folder: string, problems: Problems): string | undefined {
  const read = (name: string): string | undefined => readText(join(folder, name), problems)?.trim() || undefined;
  return read("AGENTS.md") ?? read("PROMPT.md");
}
