import { join } from "node:path";
import { confine, listInside } from "../../lib/workspace.ts";

const MAX_ENTRIES = 20_000;

interface Entry {
  name: string;
  type: "file" | "directory";
  children?: Entry[];
}

async function compileGlobs(patterns: string[]): Promise<(path: string) => boolean> {
  const { Minimatch } = await import("minimatch");
  const globs = patterns.map((one) => new Minimatch(one, { dot: true, braceExpandMax: 100 }));
  return (path) => globs.some((glob) => glob.match(path));
}

/** Does not follow symbolic links. `paths` has every entry, relative to `top`. */
async function walk(workspace: string, top: string, excluded: string[]): Promise<{ tree: Entry[]; paths: string[] }> {
  const [isExcluded, paths] = [await compileGlobs(excluded), [] as string[]];

  async function visit(folder: string): Promise<Entry[]> {
    const found = await listInside(workspace, join(top, folder)).catch((error: unknown) => {
      // A subfolder that is unreadable or was just deleted is listed as empty.
      if (folder && /^E[A-Z]+$/.test((error as NodeJS.ErrnoException).code ?? "")) return [];
      throw error;
    });
    const entries: Entry[] = [];
    for (const entry of found.filter(({ name }) => !isExcluded(folder + name))) {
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

export async function listTree(workspace: string, path: string, excluded: string[] = []): Promise<string> {
  // A plain name is left out at any depth.
  const patterns = excluded.map((pattern) => (pattern.includes("*") ? pattern : `**/${pattern}`));
  return JSON.stringify((await walk(workspace, path, patterns)).tree, null, 2);
}

export async function search(
  workspace: string,
  path: string,
  pattern: string,
  excluded: string[] = [],
): Promise<string> {
  const [top, { paths }] = await Promise.all([confine(workspace, path), walk(workspace, path, excluded)]);
  const found = paths.filter(await compileGlobs([pattern]));
  return found.map((one) => join(top, one)).join("\n") || "No matches found";
}
