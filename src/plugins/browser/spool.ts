// Playwright follows symbolic links, which a shell command could plant in the workspace. So Playwright works in a
// private folder, and files are copied to and from there.
import { createWriteStream } from "node:fs";
import { lstat, mkdir, readdir, readFile, rm, stat, unlink } from "node:fs/promises";
import { basename, join, parse, relative, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { removeFiles } from "../../lib/files.ts";
import { idFrom, randomId } from "../../lib/ids.ts";
import { LIMITS, MB, MINUTE } from "../../lib/limits.ts";
import { createInside, listInside, makeFolderInside, withFile, withPath, writeInside } from "../../lib/workspace.ts";

/** The size limit of one thread's screenshots and downloads together, and of one upload. */
export const KEPT_BYTES = 200 * MB;
const SNAPSHOT_LINK = /^- \[Snapshot\]\(.*(page-[\w-]{1,64}\.yml)\)$/m;

/** The private folder of one browser. */
export class Spool {
  readonly folder: string;
  /** Where the server saves files. The folder's name is a hash, so in a result it can only be part of such a path. */
  readonly output: string;
  readonly #workspace: string;
  /** Where downloads and screenshots are kept, relative to the workspace. */
  readonly kept: string;

  constructor(root: string, { workspace, own }: { workspace: string; own: string }) {
    this.folder = join(root, idFrom(own));
    this.output = join(this.folder, idFrom(root, own));
    this.#workspace = workspace;
    this.kept = relative(workspace, join(own, "browser"));
  }

  /** Resolves with the path of a copy. */
  upload(path: string): Promise<string> {
    return withFile(this.#workspace, path, async (file, size) => {
      if (size > KEPT_BYTES) throw new Error(`${path} is over the limit of ${KEPT_BYTES / MB} MB.`);
      const folder = join(this.folder, randomId());
      const copy = join(folder, basename(path));
      await mkdir(folder, { recursive: true });
      await pipeline(file.createReadStream({ end: KEPT_BYTES }), createWriteStream(copy));
      return copy;
    });
  }

  /** Moves the files that a result names to the workspace. Resolves with its text, which then names them there. */
  async collect(given: string): Promise<string> {
    let text = await this.#withSnapshot(given);
    const prefix = basename(this.output) + sep;
    if (!text.includes(prefix)) return text;
    for (const name of await readdir(this.output)) {
      if (text.includes(prefix + name)) text = text.split(prefix + name).join(await this.#keep(name));
    }
    await this.#trim();
    return text;
  }

  /** After an action the server only links to the page's snapshot. The model needs it to take its next step. */
  async #withSnapshot(text: string): Promise<string> {
    const name = SNAPSHOT_LINK.exec(text)?.[1];
    const snapshot = name && (await readFile(join(this.output, name), "utf8").catch(() => undefined));
    if (!name || snapshot === undefined) return text;
    await rm(join(this.output, name), { force: true });
    return text.replace(SNAPSHOT_LINK, () => snapshot);
  }

  /** Resolves with the file's path in the workspace. An earlier download of the same name stays. */
  async #keep(name: string): Promise<string> {
    const source = join(this.output, name);
    // The server goes on writing to a page's log, so that one is copied anew each time.
    const isLog = /^console-.*\.log$/.test(name);
    await makeFolderInside(this.#workspace, this.kept);
    const taken = new Set(isLog ? [] : (await listInside(this.#workspace, this.kept)).map((entry) => entry.name));
    const { name: stem, ext } = parse(name);
    let free = name;
    for (let n = 1; taken.has(free); n++) free = `${stem}-${n}${ext}`;
    const path = join(this.kept, free);
    try {
      if ((await stat(source)).size > KEPT_BYTES)
        throw new Error(`${name} is over the limit of ${KEPT_BYTES / MB} MB.`);
      await (isLog ? writeInside : createInside)(this.#workspace, path, await readFile(source));
    } finally {
      if (!isLog) await rm(source, { force: true });
    }
    return path;
  }

  /** Deletes the oldest kept files past the size limit, but never the newest. */
  async #trim(): Promise<void> {
    const files: { path: string; size: number; mtimeMs: number }[] = [];
    for (const entry of await listInside(this.#workspace, this.kept)) {
      const path = join(this.kept, entry.name);
      if (entry.isFile()) files.push({ path, ...(await withPath(this.#workspace, path, (safe) => lstat(safe))) });
    }
    let total = 0;
    for (const [n, { path, size }] of files.sort((a, b) => b.mtimeMs - a.mtimeMs).entries()) {
      total += size;
      if (n > 0 && total > KEPT_BYTES) await withPath(this.#workspace, path, unlink);
    }
  }
}

/** Returns a function that schedules a folder's removal for after its browser's idle timeout. Each call postpones it. */
export function createSweeper(): (folder: string) => void {
  const timers = new Map<string, NodeJS.Timeout>();
  return (folder) => {
    clearTimeout(timers.get(folder));
    const sweep = (): void => {
      timers.delete(folder);
      removeFiles(folder).catch(() => {});
    };
    timers.set(folder, setTimeout(sweep, LIMITS.idleServerMs + 10 * MINUTE).unref());
  };
}
