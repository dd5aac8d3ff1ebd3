// Reads a file for the model, including the files inside it. Plug-ins read every format but plain text.

import { explanation, ThreadlingError } from "../lib/errors.ts";
import { audioFormatOf, type Recording } from "../lib/formats/audio.ts";
import type { FileContent, Picture } from "../lib/formats/content.ts";
import { READ } from "../lib/formats/phrases.ts";
import { joined, type Text } from "../lib/language.ts";
import { LIMITS, MB } from "../lib/limits.ts";
import { plainPieces } from "../lib/plain-text.ts";
import { clip, code } from "../lib/text.ts";
import type { Attachment } from "../port/platform.ts";
import type { Plugin, ReadOptions, SavedFile } from "../port/plugin.ts";
import { FILES } from "./file-phrases.ts";

const NOT_ATTACHED = "It is a recording, and only those that people attach to a message are transcribed.";
const MAX_DEPTH = 3;
/** The limit on the total size of the files inside one file, at any depth. */
const INNER_BYTES = 2 * LIMITS.fileBytes;

export type Reader = NonNullable<Plugin["readFile"]>;
export type Transcribe = (recording: Recording, signal: AbortSignal) => Promise<string>;
type Part = Omit<SavedFile, "path"> & Pick<Attachment, "voice" | "seconds">;
type Content = FileContent & Pick<Reading, "rest" | "isVoice">;

interface Options extends ReadOptions {
  /** Tried in order. A file that no reader accepts is read as plain text. */
  readers: Reader[];
  /** Used for a recording that no reader accepts. */
  transcribe?: Transcribe;
  /** Saves or locates a file. `shown` is its path relative to the workspace, if it was saved. */
  place(file: Part): Promise<{ path: string; shown?: string }>;
}

export interface Reading extends Pick<FileContent, "leadChars"> {
  name: string;
  /** Relative to the workspace. */
  path?: string;
  /** The paths of the files in it. */
  inner?: string[];
  /** The file's text or, if it has none, a note that says why. */
  text: string;
  /** The further pieces of a large plain text. */
  rest?: string[];
  pictures: Picture[];
  /** For the sender: what the model does not get, and why. */
  problem?: Text;
  /** `text` is the transcript of a voice message. */
  isVoice?: boolean;
  /** Nothing of the file was read. */
  failed?: boolean;
}

export const readersOf = (plugins: readonly Pick<Plugin, "readFile">[]): Reader[] =>
  plugins.flatMap((plugin) => plugin.readFile?.bind(plugin) ?? []);

export const failure = (name: string, why: Text): Reading => ({
  name,
  text: `(This file could not be read. ${why})`,
  pictures: [],
  problem: FILES.cannotRead({ name: code(name), why }),
  failed: true,
});

/** For a file that is already in the workspace. The files inside it are not saved. Rejects if it cannot be read. */
export async function readInPlace(
  file: SavedFile,
  { vision, signal, servers }: ReadOptions,
  readers: Reader[],
): Promise<Pick<FileContent, "text" | "leadChars" | "pictures"> & { problem?: string }> {
  const options = { vision, signal, servers, readers, place: async () => file };
  const { text, rest = [], leadChars, pictures, failed, problem } = await readWhole(file, options);
  if (failed) throw new Error(String(problem));
  return { text: text + rest.join(""), leadChars, pictures, problem: problem?.toString() };
}

/** Never rejects. */
export async function readWhole(file: Part, options: Options): Promise<Reading> {
  const { parts, ...whole } = await readOne(file, options);
  const waiting = parts.map((part) => ({ part, depth: 1 }));
  const problems = [whole.problem];
  let [count, bytes, left] = [0, 0, 0];
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const { part, depth } = next;
    const fits = depth <= MAX_DEPTH && count < LIMITS.innerFiles && bytes + part.data.length <= INNER_BYTES;
    if (!fits || options.signal.aborted) {
      left++;
      continue;
    }
    count++;
    bytes += part.data.length;
    const inner = await readOne(part, options);
    whole.text += `\n\n[In it: ${inner.name}${inner.path ? `, saved as ${inner.path}` : ""}]\n${inner.text}`;
    for (const piece of inner.rest ?? []) whole.text += piece;
    if (inner.path) whole.inner = [...(whole.inner ?? []), inner.path];
    problems.push(inner.problem);
    if (whole.pictures.length + inner.pictures.length <= LIMITS.picturesPerRequest)
      whole.pictures.push(...inner.pictures);
    else {
      const why = FILES.tooManyPictures({ most: LIMITS.picturesPerRequest });
      whole.text += `\n[${why}]`;
      problems.push(joined([code(inner.name), why], ": "));
    }
    waiting.unshift(...inner.parts.map((part) => ({ part, depth: depth + 1 })));
  }
  if (left) {
    const counts = { files: LIMITS.innerFiles, megabytes: INNER_BYTES / MB, levels: MAX_DEPTH, left };
    whole.text = `[${FILES.holdsTooMuch({ name: "It", ...counts })}]\n${whole.text}`;
    problems.push(FILES.holdsTooMuch({ name: code(whole.name), ...counts }));
  }
  return { ...whole, problem: problems.some(Boolean) ? joined(problems, "\n") : undefined };
}

async function readOne(
  file: Part,
  { readers, transcribe, place, ...options }: Options,
): Promise<Reading & { parts: Part[] }> {
  const name = clip(file.name, 200);
  let path: string | undefined;
  try {
    const placed = await place(file);
    path = placed.shown;
    const saved = { name: file.name, type: file.type, path: placed.path, data: file.data };
    let content: Content | undefined;
    for (const reader of readers) content ||= await reader(saved, options);
    content ||= (await readRecording(file, transcribe, options.signal)) ?? (await readPlain(file));
    const { text, rest, leadChars, picture, pictures = picture ? [picture] : [], parts = [], problem } = content;
    // The note goes first, since a long text is cut at the end.
    const note = problem ? `[${problem}]\n` : "";
    const shown = { text: note + text, rest, leadChars: leadChars && leadChars + note.length };
    return {
      name,
      path,
      ...shown,
      pictures,
      parts,
      isVoice: content.isVoice,
      problem: problem && joined([code(name), problem], ": "),
    };
  } catch (error) {
    const why = explanation(error);
    const failed = { ...failure(name, joined([why, path && FILES.saved()])), path, parts: [] };
    // The problem omits the file's name, which the sender of a voice message never saw.
    return file.voice ? { ...failed, problem: FILES.cannotHear({ why }) } : failed;
  }
}

async function readRecording(
  file: Part,
  transcribe: Transcribe | undefined,
  signal: AbortSignal,
): Promise<Content | undefined> {
  const format = audioFormatOf(file);
  if (!format) return undefined;
  if (!transcribe) throw new Error(NOT_ATTACHED);
  const text = await transcribe({ ...format, data: file.data, seconds: file.seconds }, signal);
  return file.voice ? { text, isVoice: true } : { text: `[The recording's transcript]\n${text}` };
}

async function readPlain({ type, data }: Part): Promise<Content> {
  const pieces = await plainPieces(data);
  if (!pieces) throw new ThreadlingError("not-text", type?.startsWith("video/") ? FILES.video() : FILES.notText(), "");
  const problem = pieces.some((piece) => piece.includes("\ufffd")) ? READ.lostLetters() : undefined;
  return { text: pieces[0] || "(empty)", rest: pieces.slice(1), problem };
}
