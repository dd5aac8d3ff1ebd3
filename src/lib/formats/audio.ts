import { extname } from "node:path";

/** `extension` is that of its format, since servers choose their decoder by the file's name. */
export interface Recording {
  data: Uint8Array;
  type: string;
  extension: string;
  seconds?: number;
}

/** The formats that transcription services take: each one's extension, with its media types, the usual one first. */
const FORMATS: Record<string, string[]> = {
  ogg: ["audio/ogg", "audio/opus", "application/ogg"],
  m4a: ["audio/m4a", "audio/mp4", "audio/x-m4a", "video/mp4", "video/quicktime"],
  mp3: ["audio/mpeg", "audio/mp3"],
  webm: ["audio/webm", "video/webm"],
  wav: ["audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave"],
  flac: ["audio/flac", "audio/x-flac"],
  aac: ["audio/aac", "audio/x-aac"],
};
const SAME_AS: Record<string, string> = { oga: "ogg", opus: "ogg" };

/** Undefined for a file that is no recording. A video counts only as a clip with a known length, since Slack types some audio clips as video. */
export function audioFormatOf(file: {
  name: string;
  type?: string;
  voice?: boolean;
  seconds?: number;
}): Pick<Recording, "extension" | "type"> | undefined {
  const given = file.type?.split(";")[0]?.trim().toLowerCase() ?? "";
  if (given.startsWith("text/") || (given.startsWith("video/") && !file.voice && !file.seconds)) return undefined;
  const suffix = extname(file.name).slice(1).toLowerCase();
  const formats = Object.entries(FORMATS);
  const [extension, [type] = []] =
    formats.find(([, types]) => types.includes(given)) ??
    formats.find(([one]) => one === (SAME_AS[suffix] ?? suffix)) ??
    [];
  return extension && type ? { extension, type } : undefined;
}
