// Saves a message's file in the workspace, and reads it for the model. Plug-ins read all that is not plain text.
import { writeFile } from "node:fs/promises";
import { join, parse, relative } from "node:path";
import type { Scope } from "../../agent/scope.ts";
import { explain } from "../../lib/errors.ts";
import type { FileContent } from "../../lib/formats/content.ts";
import { randomId } from "../../lib/ids.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { plainPieces } from "../../lib/plain-text.ts";
import { clip, code } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import { withPath } from "../../lib/workspace.ts";
import type { Attachment, Platform } from "../../port/platform.ts";
import type { Plugin, SavedFile } from "../../port/plugin.ts";

const NOT_UTF8 = "has characters that I cannot read. If they matter, save it as UTF-8 and send it again.";
const NOT_TEXT = "It is not text, a document or a picture; export it as PDF, or as CSV or text in UTF-8.";
/** How many of the files inside one file are read, at any depth. */
const MAX_PARTS = 20;

interface Options {
  platform: Pick<Platform, "download">;
  folders: Pick<Scope, "workspace" | "threadWorkspace" | "servers">;
  /** The plug-ins' readers, tried in order. What none of them takes is read as plain text. */
  readers?: NonNullable<Plugin["readFile"]>[];
  vision: boolean;
  signal: AbortSignal;
}

export interface Reading {
  name: string;
  /** From the workspace. */
  path?: string;
  /** The paths of the files in it. */
  inner?: string[];
  /** The file's text or, without one, what became of it. */
  text: string;
  /** The further pieces of a large plain text. */
  rest?: string[];
  pictures: NonNullable<FileContent["picture"]>[];
  /** For the sender: what the model does not get, and why. */
  problem?: string;
}

type Part = Omit<SavedFile, "path">;

/** Never rejects. Once the signal has aborted, nothing is fetched. */
export async function readAttachment(file: Attachment, options: Options): Promise<Reading> {
  const { parts, ...whole } = await saveAndRead(file, () => download(file, options), options);
  const problems = [whole.problem];
  for (let count = 0; count < MAX_PARTS && !options.signal.aborted; count++) {
    const part = parts.shift();
    if (!part) break;
    const inner = await saveAndRead(part, async () => part.data, options);
    whole.text += `\n\n[In it: ${inner.name}${inner.path ? `, saved as ${inner.path}` : ""}]\n${inner.text}`;
    for (const piece of inner.rest ?? []) whole.text += piece;
    if (inner.path) whole.inner = [...(whole.inner ?? []), inner.path];
    whole.pictures.push(...inner.pictures);
    problems.push(inner.problem);
    parts.push(...inner.parts);
  }
  if (parts.length) {
    const left = `holds more than ${MAX_PARTS} files, and the other ${parts.length} were not read.`;
    whole.text += `\n\n[It ${left}]`;
    problems.push(`${code(whole.name)} ${left}`);
  }
  return { ...whole, problem: problems.filter(Boolean).join("\n") || undefined };
}

function download(file: Attachment, { platform, signal }: Options): Promise<Uint8Array> {
  if (!platform.download || signal.aborted) throw new Error("It was not fetched.");
  if ((file.bytes ?? 0) > LIMITS.fileBytes) throw new Error(`It is too big: the limit is ${LIMITS.fileBytes / MB} MB.`);
  return unlessAborted(signal, platform.download(file));
}

async function saveAndRead(
  file: Omit<Part, "data">,
  load: () => Promise<Uint8Array>,
  options: Options,
): Promise<Reading & { parts: Part[] }> {
  const { folders, readers = [], vision, signal } = options;
  const taken: Omit<Reading, "text"> & { parts: Part[] } = { name: clip(file.name, 200), pictures: [], parts: [] };
  try {
    const data = await load();
    taken.path = await save(folders, taken.name, data);
    const saved = { name: file.name, type: file.type, path: join(folders.workspace, taken.path), data };
    const abilities = { vision, signal, servers: folders.servers };
    for (const reader of readers) {
      const content = await reader(saved, abilities);
      if (!content) continue;
      const { text, picture, parts = [] } = content;
      return { ...taken, text, pictures: picture ? [picture] : [], parts };
    }
    const pieces = await plainPieces(data);
    if (!pieces) throw new Error(NOT_TEXT);
    if (pieces.some((piece) => piece.includes("\ufffd"))) taken.problem = `${code(taken.name)} ${NOT_UTF8}`;
    return { ...taken, text: pieces[0] || "(empty)", rest: pieces.slice(1) };
  } catch (error) {
    const why = `${explain(error)}${taken.path ? " It is saved in the workspace, where tools can use it." : ""}`;
    return {
      ...taken,
      text: `(This file could not be read. ${why})`,
      problem: `I cannot read ${code(taken.name)}. ${why}`,
    };
  }
}

/** Resolves with the path from the workspace. No file is replaced. */
async function save(folders: Options["folders"], name: string, data: Uint8Array): Promise<string> {
  const { default: sanitize } = await import("sanitize-filename");
  const safe = parse(sanitize(name, { replacement: "_" }).replace(/^[.-]+/, "") || "file");
  const folder = relative(folders.workspace, folders.threadWorkspace);
  const write = async (suffix: string): Promise<string> => {
    const path = join(folder, `${safe.name.slice(0, 50).toWellFormed()}${suffix}${safe.ext.slice(0, 12)}`);
    await withPath(folders.workspace, path, (pinned) => writeFile(pinned, data, { flag: "wx" }), { create: true });
    return path;
  };
  return write("").catch(() => write(`-${randomId().slice(0, 6)}`));
}
