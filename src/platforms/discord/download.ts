import { type APIAttachment, type APIMessage, type APIUnfurledMediaItem, MessageFlags } from "discord.js";
import { ThreadlingError } from "../../lib/errors.ts";
import type { Attachment } from "../../port/platform.ts";
import { bytesOf, downloadWithinLimits } from "../common/download.ts";
import type { Api } from "./api.ts";
import { DISCORD } from "./phrases.ts";

/** Where a file is. Its link expires within a day, and reading the message again gives a new link. */
interface Source {
  url: string;
  id: string;
  channel: string;
  message: string;
}

type File = Pick<APIAttachment, "id" | "url" | "filename" | "content_type" | "duration_secs"> & { size?: number };
type Media = Pick<APIUnfurledMediaItem, "url" | "attachment_id" | "content_type"> & { name?: string; size?: number };

/** The parts of a component, or of a gallery's item, that can hold a file. */
interface Holder {
  components?: Holder[];
  items?: Holder[];
  accessory?: Holder;
  media?: Media;
  file?: Media;
  name?: string;
  size?: number;
}

function mediaIn({ components = [], items = [], accessory, media, file = media, name, size }: Holder): Media[] {
  const inner = [...components, ...items, ...(accessory ? [accessory] : [])].flatMap(mediaIn);
  return file ? [{ ...file, name, size }] : inner;
}

/** Undefined for media that was not uploaded to Discord, such as an avatar or a picture on another host. */
function uploadOf({ url, attachment_id, content_type, name, size }: Media, origins: string[]): File | undefined {
  const { origin = "", pathname = "" } = URL.canParse(url) ? new URL(url) : {};
  if (!origins.includes(origin) || !(attachment_id || pathname.includes("attachments/"))) return undefined;
  const [id = pathname, filename = "file"] = pathname.split("/").slice(-2);
  return { id: attachment_id ?? id, url, filename: name ?? filename, content_type: content_type ?? undefined, size };
}

/** `attachments` leaves out the files that embeds and components show. */
function filesOn(message: APIMessage, origins: string[]): File[] {
  const contents = [message, ...(message.message_snapshots ?? []).map((forward) => forward.message)];
  const files = contents.flatMap(({ attachments = [], embeds = [], components = [] }) => {
    const pictures = embeds.flatMap(({ image, thumbnail }) => [image ?? [], thumbnail ?? []].flat());
    const shown = [...pictures, ...mediaIn({ components: components as Holder[] })];
    return [...attachments, ...shown.flatMap((media) => uploadOf(media, origins) ?? [])];
  });
  return files.filter((file, index) => files.findIndex(({ id }) => id === file.id) === index);
}

export function attachmentsOf(message: APIMessage, origins: string[]): Attachment[] {
  const isVoice = Boolean((message.flags ?? 0) & MessageFlags.IsVoiceMessage);
  return filesOn(message, origins).map(({ id, url, filename, content_type, size, duration_secs }) => ({
    name: filename,
    type: content_type,
    bytes: size,
    ...(duration_secs && { seconds: duration_secs }),
    // A forwarded voice message is someone else's words, so only the message's own attachment counts.
    ...(isVoice && message.attachments.some((own) => own.id === id) && { voice: true }),
    source: JSON.stringify({ url, id, channel: message.channel_id, message: message.id } satisfies Source),
  }));
}

export const download = (api: Api, file: Attachment): Promise<Uint8Array> =>
  downloadWithinLimits(file, broken, async (signal) => {
    const source: Source = JSON.parse(file.source);
    const bytes =
      (await fetchFile(api, source.url, signal)) ?? (await fetchFile(api, await freshUrl(api, source), signal));
    if (!bytes) throw gone();
    return bytes;
  });

async function freshUrl(api: Api, { id, channel, message }: Source): Promise<string> {
  const current = await api.message(channel, message);
  const file = current && filesOn(current, api.fileOrigins).find((candidate) => candidate.id === id);
  if (!file) throw gone();
  return file.url;
}

/** Undefined when the link no longer works. */
async function fetchFile(api: Api, url: string, signal: AbortSignal): Promise<Uint8Array | undefined> {
  if (!api.fileOrigins.includes(new URL(url).origin)) {
    throw new ThreadlingError("file-host", DISCORD.external(), DISCORD.attachIt());
  }
  const response = await fetch(url, { redirect: "error", signal });
  if (!response.ok) {
    await response.body?.cancel();
    if (response.status < 500) return undefined;
    throw new Error(`HTTP ${response.status}`);
  }
  return bytesOf(response, signal);
}

const broken = (): ThreadlingError => new ThreadlingError("download", DISCORD.downloadFailed(), DISCORD.attachAgain());
const gone = (): ThreadlingError => new ThreadlingError("file-gone", DISCORD.fileGone(), DISCORD.attachAgain());
