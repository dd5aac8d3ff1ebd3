import { createRequire } from "node:module";
import { dirname, extname, isAbsolute, join, parse, posix, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Jiti, ModuleCache, TransformOptions } from "jiti";
import { explain, hasCode } from "../lib/errors.ts";
import { SECOND } from "../lib/limits.ts";
import { asPattern, clip, mask, oneLine } from "../lib/text.ts";
import { textOfFile } from "../lib/text-file.ts";
import { within } from "../lib/time.ts";

export interface Importer {
  /** The file of a path or an npm package, as a module in `folder` would import it. */
  resolve(specifier: string, folder: string): string | undefined;
  importDefault(file: string): Promise<unknown>;
}

/**
 * Node caches each module for good, and jiti leaves .mjs, .cjs and JSON files to Node. So each transpiled file starts
 * with this line, which passes its imports through `createImporter`.
 */
const ROUTER = "threadling/imports";
const ROUTE_IMPORTS = `"use strict"; [require, jitiImport] = require("${ROUTER}").route(require, jitiImport);`;
const { cache: nodeCache } = createRequire(import.meta.url);
const isInPackage = (file: string): boolean => /[\\/]node_modules[\\/]/.test(file);

/** The user's code gets the running `threadling` and `zod`, so its folder needs no `node_modules`. */
export async function createImporter(timeoutMs = 10 * SECOND): Promise<Importer> {
  const [{ createJiti }, threadling, port, zod] = await Promise.all([
    import("jiti"),
    import("../index.ts"),
    import("../port/index.ts"),
    import("zod"),
  ]);
  const virtualModules = { threadling, "threadling/bot": port, zod, "zod/v4": zod, [ROUTER]: { route } };
  const uncached = { fsCache: false, moduleCache: false };
  const transpiler = createJiti(import.meta.url, uncached);
  const transform = (options: TransformOptions): { code: string } => ({
    code: ROUTE_IMPORTS + transpiler.transform(options),
  });
  const jiti = createJiti(import.meta.url, { ...uncached, virtualModules, transform });
  /** Shared between files, so that a helper runs once however many files import it. */
  let cache: ModuleCache = {};
  const renewed = new Set<string>();

  /** `jiti.import` would know only lower-case extensions, and would run a .mjs file that throws twice. */
  async function evaluate(filename: string): Promise<unknown> {
    const options = { filename, ext: extname(filename).toLowerCase(), cache, async: true, forceTranspile: true };
    return jiti.evalModule(textOfFile(filename), options);
  }

  /** Drops what an earlier importer left in Node's cache of CommonJS and JSON files. */
  function renew(file: string): void {
    if (isInPackage(file) || renewed.has(file)) return;
    renewed.add(file);
    for (const child of nodeCache[file]?.children ?? []) renew(child.filename);
    delete nodeCache[file];
  }

  function route(require: Jiti, load: Jiti["import"]): [Jiti, (specifier: string) => Promise<unknown>] {
    /** The file of one of the user's helpers. A package has none. */
    function findHelper(specifier: string): string | undefined {
      const isPath = /^(\.|#|file:)/.test(specifier) || isAbsolute(specifier);
      const url = isPath ? require.esmResolve(specifier, { try: true }) : undefined;
      const file = url?.startsWith("file:") ? fileURLToPath(url) : undefined;
      if (file) renew(file);
      return file && !isInPackage(file) ? withSlashes(file) : undefined;
    }
    const routedRequire = new Proxy(require, {
      apply: (_, __, [specifier]) => require(findHelper(specifier) ?? specifier),
    });
    async function routedImport(specifier: string): Promise<unknown> {
      const file = findHelper(specifier) ?? "";
      if (/\.cjs$/i.test(file)) return require(file);
      return /\.m?js$/i.test(file) && !cache[file] ? evaluate(file) : load(specifier);
    }
    return [routedRequire, routedImport];
  }

  return {
    resolve(specifier, folder) {
      const url = jiti.esmResolve(specifier, { parentURL: pathToFileURL(join(folder, "agent.json")), try: true });
      return url?.startsWith("file:") ? fileURLToPath(url) : undefined;
    },
    async importDefault(filename) {
      try {
        const module = await within(timeoutMs, evaluate(filename).then(Object));
        if (module) return module.default;
        throw new Error(
          `Its import did not finish in ${timeoutMs / SECOND} seconds. Do slow work in \`run\` or \`start\`.`,
        );
      } catch (error) {
        // A helper that threw stays cached half run, which would hide its fault from the next file that imports it.
        cache = {};
        throw error;
      }
    },
  };
}

const withSlashes = (text: string): string => text.replaceAll("\\", "/");

function linesOf(file: string): string[] {
  try {
    return textOfFile(file).split("\n");
  } catch {
    return [];
  }
}

/**
 * Describes an error as `FILE:LINE: CAUSE`, with `folderName` in place of the file's folder. For an error in a helper,
 * LINE is that of its import, and the helper's own position follows the cause.
 */
export function describeFailure(folderName: string, file: string, error: unknown, secrets: readonly string[]): string {
  const shown = (path: string): string => posix.join(folderName, withSlashes(relative(dirname(file), path)));
  const text = withSlashes(`${explain(error)}\n${Object(error).stack ?? ""}`);
  const inFolder = new RegExp(`(${asPattern(withSlashes(dirname(file)))}/(?!node_modules/)[^\\n:]+):(\\d+)`, "g");
  const positions = [...text.matchAll(inFolder)].map(([, path = "", line]) => ({ path: shown(path), line }));
  const helper = positions[0]?.path === shown(file) ? undefined : positions[0];

  const lines = linesOf(file);
  const lineWith = (part: string | undefined): number =>
    part ? lines.findIndex((line) => line.includes(part)) + 1 : 0;
  const line =
    positions.find(({ path }) => path === shown(file))?.line ||
    lineWith(/Cannot find \w+ '(.+?)'/.exec(text)?.[1]) ||
    lineWith(helper && `/${parse(helper.path).name}`) ||
    lineWith("export default") ||
    1;
  // The loader adds absolute paths below its message.
  const message = explain(error).replace(/\s*\n(Require stack:.*| \S.*:\d+:\d+$)/s, "");
  const cause = oneLine(mask(hasCode(error, "file") ? `It ${error.message}. ${error.remedy}` : message, secrets));
  return `${shown(file)}:${line}: ${clip(cause, 500)}${helper ? ` (in ${helper.path}:${helper.line})` : ""}`;
}
