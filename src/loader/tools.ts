// Loads the user's own tools from the agent folder's tools/.

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { isTool } from "../agent/define-tool.ts";
import type { Tool } from "../agent/tool.ts";
import type { Settings } from "../config/settings.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { exportVariables } from "../lib/process-env.ts";
import { createImporter, describeFailure } from "./importer.ts";

const SCRIPT = /\.(m?ts|[cm]?js)$/i;
const SKIPPED = /^[._]|\.d\.m?ts$|\.(test|spec)\./i;
const REMEDY =
  "Each file in tools/ exports `tool({…})`, or a list of them, as its default. Begin a helper's name with _ to have it skipped.";

/** In the order of the files' names. Throws one `ThreadlingError` that lists every broken file. */
export async function loadTools(
  { folder, servers, secrets, toolVariables, plugins }: Settings,
  timeoutMs?: number,
): Promise<Tool[]> {
  const files = folder ? toolFiles(folder, servers) : [];
  if (folder) exportVariables(files.length || plugins.length ? toolVariables : {}, folder);
  if (!files.length) return [];
  const importer = await createImporter(timeoutMs);
  const loaded = new Map<string, { tool: Tool; file: string }>();
  const broken: string[] = [];
  for (const file of files) {
    try {
      const tools = [await importer.importDefault(file)].flat();
      if (!tools.every(isTool)) throw new Error("It has no default export that is a tool, or a list of tools.");
      for (const tool of tools) {
        const other = loaded.get(tool.name);
        if (other) throw new Error(`tools/${basename(other.file)} has a tool named ${tool.name} too. Rename one.`);
        loaded.set(tool.name, { tool, file });
      }
    } catch (error) {
      broken.push(`- ${describeFailure("tools", file, error, secrets)}`);
    }
  }
  if (!broken.length) return [...loaded.values()].map(({ tool }) => tool);
  const count = broken.length === 1 ? "A tool file" : `${broken.length} tool files`;
  throw new ThreadlingError("tools", `${count} cannot be loaded:\n${broken.join("\n")}`, REMEDY);
}

const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

function toolFiles(folder: string, servers: Settings["servers"]): string[] {
  const root = realPath(join(folder, "tools"));
  if (!isFolder(root)) return [];
  // Importing a server's script would run that server inside the bot. It may be named within a shell line or a flag.
  const scripts = servers.flatMap((server) => {
    if (server.type !== "stdio") return [];
    const words = [server.command, ...server.args].flatMap((arg) => [arg, ...arg.split(/[\s="';&]+/)]);
    const bases = [server.cwd ?? ".", folder];
    return bases.flatMap((base) =>
      words.flatMap((word) => [word, `${word}.js`].map((one) => realPath(resolve(base, one)))),
    );
  });
  const names = readdirSync(root).filter((name) => SCRIPT.test(name) && !SKIPPED.test(name));
  const files = names.sort().map((name) => join(root, name));
  return files.filter((file) => !isFolder(file) && !scripts.includes(realPath(file)));
}
