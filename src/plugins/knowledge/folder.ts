// Lists and reads the documents in a source's folder.
import type { Stats } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join, relative, sep } from "node:path";
import { explain } from "../../lib/errors.ts";
import { kindOf } from "../../lib/formats/kinds.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";
import { unlessAborted, within } from "../../lib/time.ts";
import { isWithin, readInside } from "../../lib/workspace.ts";
import type { Host } from "../../port/index.ts";
import type { Source } from "./settings.ts";

/** Hidden files, packages, and what Office and Windows leave beside documents. */
const SKIPPED = /^(\.|~\$|node_modules$|thumbs\.db$|desktop\.ini$)/i;
/** Pictures, styles, fonts and media, which an exported wiki has beside its pages. */
const ASSET = /\.(png|jpe?g|gif|webp|avif|tiff?|hei[cf]|bmp|ico|svg|css|woff2?|[ot]tf|eot|mp[34]|mov|webm|wav|ogg)$/i;
/** The time limit of a third-party reader. The built-in readers have a shorter one. */
const READING_MS = 5 * MINUTE;

export interface Listed {
  source: Source;
  /** Relative to the source's folder, separated by `/`. Empty for the folder itself. */
  path: string;
  /** The file's size, times and inode, to detect a change without reading it. */
  stamp?: string;
  size?: number;
  /** Why it cannot be read. */
  problem?: string;
}

const stampOf = ({ size, mtimeMs, ctimeMs, ino }: Stats): string => [size, mtimeMs, ctimeMs, ino].join();

/** Each file once, in a fixed order. Never rejects, unless it is aborted. */
export async function listFolder(source: Source, signal: AbortSignal): Promise<Listed[]> {
  const root = await realpath(source.folder).catch(() => source.folder);
  const others = await Promise.all(source.excluded.map((path) => realpath(path).catch(() => path)));
  const excluded = others.filter((path) => path !== root && isWithin(root, path));
  // Kubernetes mounts each file as a link into a folder such as `..data`.
  const isSkipped = (real: string): boolean =>
    excluded.some((path) => isWithin(path, real)) ||
    relative(root, real)
      .split(sep)
      .some((name) => SKIPPED.test(name) && !name.startsWith(".."));
  const [listed, seen, links]: [Listed[], Set<string>, string[]] = [[], new Set(), []];

  /** `known` is the real path of an entry that is not a symbolic link, which saves a `realpath` call. */
  async function visit(path: string, known?: string): Promise<void> {
    signal.throwIfAborted();
    try {
      const real = known ?? (await realpath(join(root, path)));
      if (!isWithin(root, real))
        throw new Error("It is a link that leads out of the folder. Copy it in, or make it a source.");
      if (seen.has(real) || isSkipped(real)) return;
      seen.add(real);
      const info = await stat(real);
      if (info.isFile() && path) {
        if (info.size && !ASSET.test(path)) listed.push({ source, path, stamp: stampOf(info), size: info.size });
        return;
      }
      const entries = (await readdir(real, { withFileTypes: true })).filter(({ name }) => !SKIPPED.test(name));
      for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const inner = path ? `${path}/${entry.name}` : entry.name;
        if (entry.isSymbolicLink()) links.push(inner);
        else if (entry.isFile() || entry.isDirectory()) await visit(inner, join(real, entry.name));
      }
    } catch (error) {
      signal.throwIfAborted();
      listed.push({ source, path, problem: explain(error) });
    }
  }

  await visit("");
  // Links are visited last, so that a linked file is listed under its own path.
  for (const link of links) await visit(link);
  return listed;
}

export const readBytes = ({ source, path }: Listed): Promise<Buffer> =>
  readInside(source.folder, path, LIMITS.fileBytes);

export interface Reading {
  text: string;
  /** A reader has marked its pages, slides or sheets. */
  hasPages?: boolean;
  problem?: string;
}

/** The text as an attachment gives it, with secrets masked. Never rejects, unless it is aborted. */
export async function readText(host: Host, file: Listed, data: Buffer, signal: AbortSignal): Promise<Reading> {
  const saved = { name: basename(file.path), path: join(file.source.folder, file.path), data };
  try {
    // `servers: []` makes the reader return a large table whole, and not a preview for scripts.
    const reading = host.readFile(saved, { vision: false, servers: [], signal });
    const content = await within(READING_MS, unlessAborted(signal, reading));
    if (!content) throw new Error("Its reader took too long.");
    const hasPages = ["pdf", "office"].includes(kindOf(saved) ?? "");
    return { text: host.mask(content.text), hasPages, problem: content.problem };
  } catch (error) {
    signal.throwIfAborted();
    return { text: "", problem: explain(error) };
  }
}
