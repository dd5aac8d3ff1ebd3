// Files in a workspace, for tools that take their paths from a model.
import { constants, type Dirent, existsSync, type Stats } from "node:fs";
import * as fs from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { getSystemErrorMap } from "node:util";
import { BLOCK_BYTES, type Meter, meterOf } from "./disk.ts";
import { ThreadlingError } from "./errors.ts";
import { removeFiles } from "./files.ts";
import { randomId } from "./ids.ts";
import { MB } from "./limits.ts";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;
const PATH_CHARS = 1024;
const MAX_ENTRIES = 20_000;
/** Linux has a path here for each open folder. Only Linux has the shell tool, so other systems need no pinning. */
const OPEN_FILES = "/proc/self/fd";
const CAN_PIN = process.platform === "linux" && existsSync(OPEN_FILES);

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** Whether an absolute path is the folder or lies in it, by its spelling alone. */
export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest.split(sep)[0] !== ".." && !isAbsolute(rest);
}

const outside = (path: string): ThreadlingError =>
  new ThreadlingError(
    "outside-workspace",
    `Access denied: ${path} leads outside the workspace.`,
    "Give a relative path inside it.",
  );

/** Rewords a system error, whose own message shows an absolute path that means nothing to the model. */
function inPlainWords(error: unknown, path: string): unknown {
  const [code, reason] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return code ? new ThreadlingError(code, `${path}: ${reason} (${code}).`, "", { cause: error }) : error;
}

async function rootOf(workspace: string): Promise<string> {
  return fs.realpath(workspace).catch(async () => {
    await fs.mkdir(workspace, { recursive: true });
    return fs.realpath(workspace);
  });
}

/** macOS spells accents in file names as two characters, and models repeat them as one. */
async function spellingIn(folder: string, name: string): Promise<string> {
  if (!/\P{ASCII}/u.test(name)) return name;
  const names = await fs.readdir(folder).catch(() => []);
  return names.find((one) => one.normalize() === name.normalize()) ?? name;
}

/** As `realpath`, also for what does not exist yet. Undefined outside `root`, and for a link that leads nowhere. */
async function follow(root: string, path: string): Promise<string | undefined> {
  const real = await fs.realpath(path).catch(() => undefined);
  if (real) return isWithin(root, real) ? real : undefined;
  const folder = path === root ? undefined : await follow(root, dirname(path));
  if (!folder) return undefined;
  const found = join(folder, await spellingIn(folder, basename(path)));
  const info = await fs.lstat(found).catch(() => undefined);
  return info?.isSymbolicLink() ? undefined : found;
}

async function locate(workspace: string, path: string): Promise<{ root: string; real: string }> {
  if (path.length > PATH_CHARS || path.includes("\0"))
    throw new ThreadlingError("arguments", "That is not a path.", `Give up to ${PATH_CHARS} characters, without NUL.`);
  const root = await rootOf(workspace);
  const base = [root, resolve(workspace)].find((folder) => isWithin(folder, resolve(folder, path)));
  const isForeign = /^(~|[a-z]:)([\\/]|$)/i.test(path) && !isAbsolute(path);
  const real = base && !isForeign && (await follow(root, join(root, relative(base, resolve(base, path)))));
  if (!real) throw outside(path);
  return { root, real };
}

/**
 * The real absolute path, which need not exist. Rejects if it leads outside the workspace.
 * A shell command can swap a part of it for a link a moment later, so reach the file with the functions below.
 */
export const confine = async (workspace: string, path: string): Promise<string> => (await locate(workspace, path)).real;

async function makeFolder(workspace: string, folder: string): Promise<void> {
  const make = (): Promise<unknown> => fs.mkdir(folder, { recursive: true });
  const meter = existsSync(folder) ? undefined : meterOf(workspace);
  await (meter ? meter.admit({ growth: BLOCK_BYTES, space: BLOCK_BYTES, bytes: BLOCK_BYTES }, make) : make());
}

/**
 * Holds the folder open, and gives `use` a path that leads to that same folder even if it is renamed or replaced
 * meanwhile. `make` is called to create a folder that is missing.
 */
async function pin<T>(
  root: string,
  folder: string,
  make: ((folder: string) => Promise<void>) | undefined,
  use: (pinned: string) => Promise<T>,
): Promise<T> {
  if (!CAN_PIN) {
    await make?.(folder);
    return use(folder);
  }
  const open = (): Promise<fs.FileHandle> => fs.open(folder, O_RDONLY | O_DIRECTORY);
  const handle = await open().catch(async (error: unknown) => {
    if (!make || folder === root || codeOf(error) !== "ENOENT") throw error;
    await pin(root, dirname(folder), make, (parent) => make(join(parent, basename(folder))));
    return open();
  });
  try {
    const pinned = join(OPEN_FILES, String(handle.fd));
    if (!isWithin(root, await fs.readlink(pinned))) throw outside(relative(root, folder));
    return await use(pinned);
  } finally {
    await handle.close();
  }
}

/**
 * Gives `use` a path whose folders cannot be swapped for links. Its last part still can, so `use` must not follow
 * that: `lstat`, `rename` and `mkdir` do not. `create` makes the folders that lead to it.
 */
export async function withPath<T>(
  workspace: string,
  path: string,
  use: (safe: string) => Promise<T>,
  { create = false } = {},
): Promise<T> {
  try {
    const { root, real } = await locate(workspace, path);
    if (real === root) return await pin(root, root, undefined, (folder) => use(`${folder}${sep}.`));
    const make = create ? (folder: string): Promise<void> => makeFolder(workspace, folder) : undefined;
    return await pin(root, dirname(real), make, (folder) => use(join(folder, basename(real))));
  } catch (error) {
    throw inPlainWords(error, path);
  }
}

const notAFile = (path: string): ThreadlingError =>
  new ThreadlingError("not-a-file", `${path} is not a file.`, "Give the path of an ordinary file.");

/** Opens an ordinary file for reading. A pipe or device is refused without waiting for it. */
export function withFile<T>(
  workspace: string,
  path: string,
  use: (file: fs.FileHandle, size: number) => Promise<T>,
): Promise<T> {
  return withPath(workspace, path, async (safe) => {
    const file = await fs.open(safe, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const info = await file.stat();
      if (!info.isFile()) throw notAFile(path);
      return await use(file, info.size);
    } finally {
      await file.close();
    }
  });
}

/** Never more than `length` bytes, even of a file that is growing. */
export async function readRange(file: fs.FileHandle, start: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, start);
  return buffer.subarray(0, bytesRead);
}

export const readInside = (workspace: string, path: string, maxBytes: number): Promise<Buffer> =>
  withFile(workspace, path, (file, size) => {
    if (size <= maxBytes) return readRange(file, 0, size);
    throw new ThreadlingError("too-large", `${path} is over the limit of ${maxBytes / MB} MB.`, "");
  });

/** Makes a new file within the quota and the reserve, or leaves none. `replaced` is the file whose place it will take. */
async function createFile(meter: Meter | undefined, safe: string, data: Uint8Array, replaced?: Stats): Promise<void> {
  const freed = replaced ? Math.max(replaced.size, BLOCK_BYTES) : 0;
  const file = await fs.open(safe, "wx", replaced && replaced.mode & 0o777);
  try {
    // In pieces, since other processes may be using up the same room.
    for (let at = 0; at === 0 || at < data.length; at += MB) {
      const piece = data.subarray(at, at + MB);
      const left = Math.max(data.length - at, BLOCK_BYTES);
      // A small replacement may use the reserve, so that a file can always be emptied.
      const need = { growth: left - freed, space: left - Math.min(freed, MB), bytes: Math.min(left, MB) };
      await (meter ? meter.admit(need, () => file.writeFile(piece)) : file.writeFile(piece));
    }
  } catch (error) {
    await fs.rm(safe, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** Replaces the file in one step, so that no reader sees half of it, and makes its folders. Resolves with whether it changed. */
export function writeInside(
  workspace: string,
  path: string,
  data: string | Uint8Array,
  { metered = true } = {},
): Promise<boolean> {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  async function write(safe: string): Promise<boolean> {
    const old = await fs.lstat(safe).catch(() => undefined);
    if (old && !old.isFile()) throw notAFile(path);
    const before = old?.size === bytes.length ? await readInside(workspace, path, old.size).catch(() => {}) : undefined;
    const draft = join(dirname(safe), `.${randomId()}.tmp`);
    await createFile(metered ? meterOf(workspace) : undefined, draft, bytes, old);
    await fs.rename(draft, safe).catch(async (error: unknown) => {
      await fs.rm(draft, { force: true });
      throw error;
    });
    return !before?.equals(bytes);
  }
  return withPath(workspace, path, write, { create: true });
}

/** As `writeInside`, but rejects if the path is taken. */
export const createInside = (workspace: string, path: string, data: Uint8Array): Promise<void> =>
  withPath(workspace, path, (safe) => createFile(meterOf(workspace), safe, data), { create: true });

/** Creates a folder, and any missing parent folders. */
export const makeFolderInside = (workspace: string, path: string): Promise<void> =>
  withPath(workspace, path, (safe) => makeFolder(workspace, safe), { create: true });

/** Removes a file, a link, or a folder with all in it. */
export const removeInside = (workspace: string, path: string): Promise<void> =>
  withFolder(workspace, dirname(path), (folder) => removeFiles(join(folder, basename(path))));

/** The names in a folder, however many there are. */
export const namesInside = (workspace: string, path: string): Promise<string[]> =>
  withFolder(workspace, path, (folder) => fs.readdir(folder));

async function withFolder<T>(workspace: string, path: string, use: (pinned: string) => Promise<T>): Promise<T> {
  try {
    const { root, real } = await locate(workspace, path);
    return await pin(root, real, undefined, use);
  } catch (error) {
    throw inPlainWords(error, path);
  }
}

/** A folder's entries, by name. A link among them is not followed. */
export async function listInside(workspace: string, path: string): Promise<Dirent[]> {
  async function list(folder: string): Promise<Dirent[]> {
    const entries: Dirent[] = [];
    for await (const entry of await fs.opendir(folder, { bufferSize: 256 })) {
      if (entries.push(entry) > MAX_ENTRIES)
        throw new ThreadlingError("too-large", `${path} has over ${MAX_ENTRIES} entries.`, "Name the file you need.");
    }
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  }
  return withFolder(workspace, path, list);
}
