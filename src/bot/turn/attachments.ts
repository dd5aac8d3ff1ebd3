// Saves a message's file in the workspace, with the files inside it, and reads it for the model.
import { join, parse, relative } from "node:path";
import type { Scope } from "../../agent/scope.ts";
import { explanation, ThreadlingError } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import { createInside } from "../../lib/workspace.ts";
import type { Attachment, Platform } from "../../port/platform.ts";
import { FILES } from "../file-phrases.ts";
import { failure, type Reader, type Reading, readWhole, type Transcribe } from "../read-file.ts";

interface Options {
  platform: Pick<Platform, "download">;
  folders: Pick<Scope, "workspace" | "threadWorkspace" | "servers">;
  readers?: Reader[];
  transcribe?: Transcribe;
  vision: boolean;
  signal: AbortSignal;
}

/** Never rejects. Once the signal has aborted, nothing is fetched. */
export async function readAttachment(file: Attachment, options: Options): Promise<Reading> {
  const { folders, readers = [], transcribe, vision, signal } = options;
  async function place({ name, data }: { name: string; data: Uint8Array }): Promise<{ path: string; shown: string }> {
    const shown = await save(folders, name, data);
    return { path: join(folders.workspace, shown), shown };
  }
  try {
    const { name, type, voice, seconds } = file;
    const whole = { name, type, voice, seconds, data: await download(file, options) };
    return await readWhole(whole, { readers, transcribe, place, vision, signal, servers: folders.servers });
  } catch (error) {
    return failure(clip(file.name, 200), explanation(error));
  }
}

function download(file: Attachment, { platform, signal }: Options): Promise<Uint8Array> {
  if (!platform.download || signal.aborted) throw new ThreadlingError("not-fetched", FILES.notFetched(), "");
  if ((file.bytes ?? 0) > LIMITS.fileBytes)
    throw new ThreadlingError("too-big", FILES.tooBig({ megabytes: LIMITS.fileBytes / MB }), "");
  return unlessAborted(signal, platform.download(file));
}

/** Resolves with the path relative to the workspace. Never overwrites a file. */
async function save(folders: Options["folders"], name: string, data: Uint8Array): Promise<string> {
  const { default: sanitize } = await import("sanitize-filename");
  const safe = parse(sanitize(name.replace(/.*\/(?=.)/s, ""), { replacement: "_" }).replace(/^[.-]+/, "") || "file");
  const folder = relative(folders.workspace, folders.threadWorkspace);
  const write = async (suffix: string): Promise<string> => {
    const path = join(folder, `${safe.name.slice(0, 50).toWellFormed()}${suffix}${safe.ext.slice(0, 12)}`);
    await createInside(folders.workspace, path, data);
    return path;
  };
  return write("").catch(() => write(`-${randomId().slice(0, 6)}`));
}
