import { type APIMessage, Routes } from "discord.js";
import type { Attachment } from "../../bot/platform.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { bytesOf, checkFileSize, TRANSFER_MS } from "../common/download.ts";
import { type Api, orAbsent } from "./api.ts";

const CDN = ["https://cdn.discordapp.com", "https://media.discordapp.net"];

/** Links expire within a day, and the message has a fresh one. */
interface Source {
  url: string;
  id: string;
  channel: string;
  message: string;
}

const filesOn = (message: APIMessage): APIMessage["attachments"] =>
  [message, ...(message.message_snapshots ?? []).map((forward) => forward.message)].flatMap(
    ({ attachments }) => attachments ?? [],
  );

export function attachmentsOf(message: APIMessage): Attachment[] {
  return filesOn(message).map(({ id, url, filename, content_type, size }) => ({
    name: filename,
    type: content_type,
    bytes: size,
    source: JSON.stringify({ url, id, channel: message.channel_id, message: message.id } satisfies Source),
  }));
}

export async function download(api: Api, apiUrl: string | undefined, file: Attachment): Promise<Uint8Array> {
  checkFileSize(file.bytes);
  const origins = apiUrl ? [new URL(apiUrl).origin] : CDN;
  try {
    const source: Source = JSON.parse(file.source);
    const bytes = (await fetchFile(source.url, origins)) ?? (await fetchFile(await renewed(api, source), origins));
    if (!bytes) throw gone();
    return bytes;
  } catch (cause) {
    if (cause instanceof ThreadlingError) throw cause;
    throw new ThreadlingError("download", "The file could not be downloaded from Discord.", "Attach it again.", {
      cause,
    });
  }
}

async function renewed(api: Api, { id, channel, message }: Source): Promise<string> {
  const current = await api.read<APIMessage>(Routes.channelMessage(channel, message)).catch(orAbsent);
  const file = current && filesOn(current).find((candidate) => candidate.id === id);
  if (!file) throw gone();
  return file.url;
}

/** Undefined when the link no longer works. */
async function fetchFile(url: string, origins: string[]): Promise<Uint8Array | undefined> {
  if (!origins.includes(new URL(url).origin)) {
    throw new ThreadlingError("file-host", "The file is not stored on Discord.", "Attach it to a message.");
  }
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(TRANSFER_MS) });
  if (!response.ok) {
    await response.body?.cancel();
    if (response.status < 500) return undefined;
    throw new Error(`HTTP ${response.status}`);
  }
  return bytesOf(response);
}

const gone = (): ThreadlingError =>
  new ThreadlingError("file-gone", "The file is no longer on Discord.", "Attach it again.");
