// Loads the user's own tools from the agent folder's tools/, one from each file.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, parse, relative, resolve } from "node:path";
import type { ModuleCache } from "jiti";
import { isTool } from "../agent/define-tool.ts";
import type { Tool } from "../agent/tool.ts";
import { explain, hasCode, ThreadlingError } from "../lib/errors.ts";
import { SECOND } from "../lib/limits.ts";
import { exportVariables } from "../lib/process-env.ts";
import { asPattern, clip, mask, oneLine } from "../lib/text.ts";
import { textOfFile } from "../lib/text-file.ts";
import { within } from "../lib/time.ts";
import type { Settings } from "./settings.ts";

const SCRIPT = /\.(m?ts|[cm]?js)$/i;
const SKIPPED = /^[._]|\.d\.m?ts$|\.(test|spec)\./i;
const REMEDY =
  "Each file in tools/ exports `tool({…})` as its default. Begin a helper's name with _ to have it skipped.";

/** In the order of the files' names. Throws one `ThreadlingError` that lists every broken file. */
export async function loadTools(
  { folder, servers, secrets, toolVariables }: Pick<Settings, "folder" | "servers" | "secrets" | "toolVariables">,
  timeoutMs = 10 * SECOND,
): Promise<Tool[]> {
  const files = folder ? toolFiles(folder, servers) : [];
  if (!files.length) return [];
  exportVariables(toolVariables);
  const importTool = await createImporter(timeoutMs);
  const loaded = new Map<string, { tool: Tool; file: string }>();
  const broken: string[] = [];
  for (const file of files) {
    let source = "";
    try {
      source = textOfFile(file);
      const tool = await importTool(file, source);
      const other = loaded.get(tool.name);
      if (other) throw new Error(`tools/${basename(other.file)} has a tool named ${tool.name} too. Rename one.`);
      loaded.set(tool.name, { tool, file });
    } catch (error) {
      broken.push(describeFailure(file, source, error, secrets));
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

async function createImporter(timeoutMs: number): Promise<(file: string, source: string) => Promise<Tool>> {
  const [{ createJiti }, threadling, zod] = await Promise.all([import("jiti"), import("../index.ts"), import("zod")]);
  const virtualModules = { threadling, zod, "zod/v4": zod };
  const jiti = createJiti(import.meta.url, { fsCache: false, moduleCache: false, virtualModules });
  /** Shared, so that a helper runs once however many tools import it. */
  let cache: ModuleCache = {};

  return async (filename, source) => {
    try {
      // `jiti.import` would know only lower-case extensions, and would run a .mjs file that throws twice.
      const options = { filename, ext: extname(filename).toLowerCase(), cache, async: true, forceTranspile: true };
      const evaluated = Promise.resolve(jiti.evalModule(source, options));
      const module = await within(timeoutMs, evaluated.then(Object));
      if (!module)
        throw new Error(`Its import did not finish in ${timeoutMs / SECOND} seconds. Do slow work in \`run\`.`);
      if (isTool(module.default)) return module.default;
      throw new Error("It has no default export that is a tool.");
    } catch (error) {
      // A helper that threw stays cached half run, which would hide its fault from the next file that imports it.
      cache = {};
      throw error;
    }
  };
}

/** `- tools/NAME.ts:LINE: CAUSE`. For a fault in a helper, the line is that of its import, and the cause says where. */
function describeFailure(file: string, source: string, error: unknown, secrets: readonly string[]): string {
  const { dir, base } = parse(file);
  const text = `${explain(error)}\n${Object(error).stack ?? ""}`.replaceAll("\\", "/");
  const inFolder = new RegExp(`(${asPattern(dir.replaceAll("\\", "/"))}/[^\\n:]+):(\\d+)`, "g");
  const positions = [...text.matchAll(inFolder)].map(([, path = "", line]) => ({ path: relative(dir, path), line }));
  const helper = positions[0]?.path === base ? undefined : positions[0];

  const lineWith = (part: string | undefined): number =>
    part ? source.split("\n").findIndex((line) => line.includes(part)) + 1 : 0;
  const line =
    positions.find(({ path }) => path === base)?.line ||
    lineWith(/Cannot find \w+ '(.+?)'/.exec(text)?.[1]) ||
    lineWith(helper && `/${parse(helper.path).name}`) ||
    lineWith("export default") ||
    1;
  // The loader adds absolute paths below its message.
  const message = explain(error).replace(/\s*\n(Require stack:.*| \S.*:\d+:\d+$)/s, "");
  const cause = clip(
    oneLine(mask(hasCode(error, "file") ? `It ${error.message}. ${error.remedy}` : message, secrets)),
    500,
  );
  return `- tools/${base}:${line}: ${cause}${helper ? ` (in tools/${helper.path}:${helper.line})` : ""}`;
}
