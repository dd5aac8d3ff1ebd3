import { mkdir, writeFile } from "node:fs/promises";
import { join, parse, relative } from "node:path";
import type { MessageEntry } from "../../agent/history.ts";
import type { Image } from "../../agent/model.ts";
import type { Attachment } from "../../bot/chat.ts";
import { channelWorkspace, threadWorkspace } from "../../bot/workspace.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { LIMITS, MB } from "../../util/limits.ts";
import { clip, code } from "../../util/text.ts";
import type { Run } from "../run/run.ts";
import { textOfPdf } from "./pdf.ts";

const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

const NOT_UTF8 = "has characters that I cannot read. If they matter, save it as UTF-8 and send it again.";

export interface Files {
  files: NonNullable<MessageEntry["files"]>;
  images: Image[];
  /** For the person: each file that the model does not get, and why. */
  problems: string[];
}

/** The pictures that a model with vision takes. */
export const picturesIn = (files: { type?: string; data: Uint8Array }[]): Image[] =>
  files.flatMap(({ type = "", data }) =>
    PICTURE.test(type) && data.length <= LIMITS.imageBytes
      ? [{ type, base64: Buffer.from(data).toString("base64") }]
      : [],
  );

/** Saves the first `most` attachments in the workspace, and reads them for the model. */
export async function fetchFiles(run: Run, attachments: Attachment[], most = attachments.length): Promise<Files> {
  const result: Files = { files: [], images: [], problems: [] };
  for (const [n, file] of attachments.entries()) {
    const name = clip(file.name, 200);
    let path: string | undefined;
    try {
      const stopped = run.signals.steps.aborted && !run.signals.leaving;
      if (n >= most || stopped) throw new Error("It was not fetched.");
      if ((file.bytes ?? 0) > LIMITS.fileBytes)
        throw new Error(`It is too big: the limit is ${LIMITS.fileBytes / MB} MB.`);
      const data = await run.platform.download(file);
      path = await save(run, name, data);
      const content = await read(run, file, data);
      if (typeof content !== "string") result.images.push(content);
      result.files.push({ name, path, text: typeof content === "string" ? run.excerpt(content) : "(the picture)" });
      if (typeof content === "string" && content.includes("\ufffd")) result.problems.push(`${code(name)} ${NOT_UTF8}`);
    } catch (error) {
      const saved = path ? " It is saved in the workspace, where tools can use it." : "";
      result.files.push({ name, path, text: `(This file could not be read. ${explain(error)}${saved})` });
      result.problems.push(`I cannot read ${code(name)}. ${explain(error)}${saved}`);
    }
  }
  return result;
}

/** Resolves with the path from the workspace. No file is replaced. */
async function save(run: Run, name: string, data: Uint8Array): Promise<string> {
  const { dataDir } = run.bot.settings;
  const folder = threadWorkspace(dataDir, run.place, run.thread.id);
  const { default: sanitize } = await import("sanitize-filename");
  const safe = parse(sanitize(name, { replacement: "_" }).replace(/^[.-]+/, "") || "file");
  const write = async (suffix: string): Promise<string> => {
    const path = join(folder, `${safe.name.slice(0, 50).toWellFormed()}${suffix}${safe.ext.slice(0, 12)}`);
    await writeFile(path, data, { flag: "wx" });
    return relative(channelWorkspace(dataDir, run.place), path);
  };
  await mkdir(folder, { recursive: true });
  return write("").catch(() => write(`-${randomId().slice(0, 6)}`));
}

async function read(run: Run, file: Attachment, data: Uint8Array): Promise<string | Image> {
  const type = file.type?.split(";")[0]?.trim().toLowerCase();
  if (type === "application/pdf" || /\.pdf$/i.test(file.name)) return textOfPdf(data);
  if (type && PICTURE.test(type)) {
    if (!run.rules.vision) throw new Error("It is a picture, and `vision` is off for this model.");
    const [picture] = picturesIn([{ type, data }]);
    if (!picture) throw new Error(`Pictures over ${LIMITS.imageBytes / MB} MB are too big for the model.`);
    return picture;
  }
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(data);
  if (text.includes("\0")) throw new Error("It is not text, a PDF or a picture; export it as CSV, text or PDF.");
  return text || "(empty)";
}
