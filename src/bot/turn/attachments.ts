// Saves a message's file in the workspace, and reads it for the model.
import { mkdir, writeFile } from "node:fs/promises";
import { join, parse, relative } from "node:path";
import { isPicture } from "../../agent/pictures.ts";
import type { Scope } from "../../agent/scope.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { LIMITS, MB } from "../../util/limits.ts";
import { clip, code } from "../../util/text.ts";
import { unlessAborted } from "../../util/time.ts";
import type { Attachment, Platform } from "../platform.ts";
import type { Plugin } from "../plugin.ts";
import { textOfPdf } from "./pdf.ts";

const NOT_UTF8 = "has characters that I cannot read. If they matter, save it as UTF-8 and send it again.";

interface Options {
  platform: Pick<Platform, "download">;
  folders: Pick<Scope, "workspace" | "threadWorkspace">;
  /** The plug-ins' readers, tried in order. What none of them takes is read as plain text. */
  readers?: NonNullable<Plugin["readFile"]>[];
  vision: boolean;
  signal: AbortSignal;
}

interface Content {
  /** The file's text or, without one, what became of it. */
  text: string;
  picture?: { type?: string; data: Uint8Array };
}

/** `path` is from the workspace. `problem` is for the sender: what the model does not get, and why. */
export type Reading = Content & { name: string; path?: string; problem?: string };

/** Never rejects. Once the signal has aborted, nothing is fetched. */
export async function readAttachment(file: Attachment, options: Options): Promise<Reading> {
  const { platform, folders, signal } = options;
  const name = clip(file.name, 200);
  let path: string | undefined;
  try {
    if (!platform.download || signal.aborted) throw new Error("It was not fetched.");
    if ((file.bytes ?? 0) > LIMITS.fileBytes)
      throw new Error(`It is too big: the limit is ${LIMITS.fileBytes / MB} MB.`);
    const data = await unlessAborted(signal, platform.download(file));
    const saved = await save(folders.threadWorkspace, name, data);
    path = relative(folders.workspace, saved);
    const content = await read(file, saved, data, options);
    return {
      name,
      path,
      ...content,
      problem: content.text.includes("\ufffd") ? `${code(name)} ${NOT_UTF8}` : undefined,
    };
  } catch (error) {
    const why = `${explain(error)}${path ? " It is saved in the workspace, where tools can use it." : ""}`;
    return {
      name,
      path,
      text: `(This file could not be read. ${why})`,
      problem: `I cannot read ${code(name)}. ${why}`,
    };
  }
}

/** Resolves with the path. No file is replaced. */
async function save(folder: string, name: string, data: Uint8Array): Promise<string> {
  const { default: sanitize } = await import("sanitize-filename");
  const safe = parse(sanitize(name, { replacement: "_" }).replace(/^[.-]+/, "") || "file");
  const write = async (suffix: string): Promise<string> => {
    const path = join(folder, `${safe.name.slice(0, 50).toWellFormed()}${suffix}${safe.ext.slice(0, 12)}`);
    await writeFile(path, data, { flag: "wx" });
    return path;
  };
  await mkdir(folder, { recursive: true });
  return write("").catch(() => write(`-${randomId().slice(0, 6)}`));
}

async function read(
  file: Attachment,
  path: string,
  data: Uint8Array,
  { readers = [], vision, signal }: Options,
): Promise<Content> {
  for (const reader of readers) {
    const content = await reader({ name: file.name, type: file.type, path, data }, { vision, signal });
    if (content) return content;
  }
  const type = file.type?.split(";")[0]?.trim().toLowerCase();
  if (type === "application/pdf" || /\.pdf$/i.test(file.name)) return { text: await textOfPdf(path, signal) };
  if (isPicture(type)) {
    if (!vision) throw new Error("It is a picture, and `vision` is off for this model.");
    if (data.length <= LIMITS.imageBytes) return { text: "(the picture)", picture: { type, data } };
    throw new Error(`Pictures over ${LIMITS.imageBytes / MB} MB are too big for the model.`);
  }
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(data);
  if (text.includes("\0")) throw new Error("It is not text, a PDF or a picture; export it as CSV, text or PDF.");
  return { text: text || "(empty)" };
}
