import { join } from "node:path";
import type { ToolContext } from "../../agent/toolbox.ts";
import { confine, listInside } from "../../util/workspace.ts";
import { briefly } from "./briefly.ts";

const MAX_ENTRIES = 20_000;

interface Entry {
  name: string;
  type: "file" | "directory";
  children?: Entry[];
}

type Filter = (paths: string[]) => boolean[];

async function matcherOf(patterns: string[]): Promise<Filter> {
  if (!patterns.length) return () => [];
  const { Minimatch } = await import("minimatch");
  const remedy = "Give a simpler pattern.";
  const globs = briefly(() => patterns.map((one) => new Minimatch(one, { dot: true, braceExpandMax: 100 })), remedy);
  return (paths) => briefly(() => paths.map((path) => globs.some((glob) => glob.match(path))), remedy);
}

/** Enters no link. `paths` has every entry, relative to `top`. */
async function walk(
  context: ToolContext,
  top: string,
  excluded: string[],
): Promise<{ tree: Entry[]; paths: string[] }> {
  const [isExcluded, paths] = [await matcherOf(excluded), [] as string[]];

  async function visit(folder: string): Promise<Entry[]> {
    context.signal.throwIfAborted();
    const found = await listInside(context.workspace, join(top, folder)).catch((error: unknown) => {
      // One folder that is unreadable, or gone by now, does not spoil the rest.
      if (folder && /^E[A-Z]+$/.test((error as NodeJS.ErrnoException).code ?? "")) return [];
      throw error;
    });
    const skipped = isExcluded(found.map(({ name }) => folder + name));
    const entries: Entry[] = [];
    for (const entry of found.filter((_, n) => !skipped[n])) {
      const { name } = entry;
      if (paths.push(folder + name) > MAX_ENTRIES)
        throw new Error(`${top} holds over ${MAX_ENTRIES} entries. Give a folder inside it, or excludePatterns.`);
      const children = entry.isDirectory() ? await visit(`${folder}${name}/`) : undefined;
      entries.push({ name, type: children ? "directory" : "file", children });
    }
    return entries;
  }
  return { tree: await visit(""), paths };
}

export async function treeOf(context: ToolContext, path: string, excluded: string[] = []): Promise<string> {
  // A plain name is left out at any depth.
  const patterns = excluded.map((pattern) => (pattern.includes("*") ? pattern : `**/${pattern}`));
  return JSON.stringify((await walk(context, path, patterns)).tree, null, 2);
}

export async function search(
  context: ToolContext,
  path: string,
  pattern: string,
  excluded: string[] = [],
): Promise<string> {
  const [top, { paths }] = await Promise.all([confine(context.workspace, path), walk(context, path, excluded)]);
  const matched = (await matcherOf([pattern]))(paths);
  return paths.flatMap((found, n) => (matched[n] ? join(top, found) : [])).join("\n") || "No matches found";
}
