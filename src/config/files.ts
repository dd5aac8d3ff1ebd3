import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { resolvePath, textOfFile } from "../lib/text-file.ts";
import type { Problems } from "./problems.ts";

const AGENT_FILE = "agent.json";
const MISNAMED = ["agent.json.txt", "agent.jsonc", "Agent.json"];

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
