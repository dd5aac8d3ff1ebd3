// Reads a file for the model, and the files inside it. Plug-ins read all that is not plain text.
import { explain } from "../lib/errors.ts";
import type { FileContent, Picture } from "../lib/formats/content.ts";
import { LIMITS, MB } from "../lib/limits.ts";
import { LOST_LETTERS, plainPieces } from "../lib/plain-text.ts";
import { clip, code } from "../lib/text.ts";
import type { Plugin, ReadOptions, SavedFile } from "../port/plugin.ts";

const NOT_TEXT = "It is not text, a document or a picture; export it as PDF, or as CSV or text in UTF-8.";
const MAX_DEPTH = 3;
/** Of all the files inside one file, at any depth. */
const INNER_BYTES = 2 * LIMITS.fileBytes;

export type Reader = NonNullable<Plugin["readFile"]>;
type Part = Omit<SavedFile, "path">;

interface Options extends ReadOptions {
  /** Tried in order. What none of them takes is read as plain text. */
  readers: Reader[];
  /** Gives a file its place. `shown` is its path from the workspace, if it was saved. */
  place(file: Part): Promise<{ path: string; shown?: string }>;
}

export interface Reading extends Pick<FileContent, "leadChars"> {
  name: string;
  /** From the workspace. */
  path?: string;
  /** The paths of the files in it. */
  inner?: string[];
  /** The file's text or, without one, what became of it. */
  text: string;
  /** The further pieces of a large plain text. */
  rest?: string[];
  pictures: Picture[];
  /** For the sender: what the model does not get, and why. */
  problem?: string;
  /** Nothing of the file was read. */
  failed?: boolean;
}

export const readersOf = (plugins: readonly Pick<Plugin, "readFile">[]): Reader[] =>
  plugins.flatMap((plugin) => plugin.readFile?.bind(plugin) ?? []);

export const failure = (name: string, why: string): Reading => ({
  name,
  text: `(This file could not be read. ${why})`,
  pictures: [],
  problem: `I cannot read ${code(name)}. ${why}`,
  failed: true,
});

/** For a file that is already in the workspace. The files inside it are not saved. Rejects if it cannot be read. */
export async function readInPlace(
  file: SavedFile,
  { vision, signal, servers }: ReadOptions,
  readers: Reader[],
): Promise<Pick<FileContent, "text" | "leadChars" | "pictures" | "problem">> {
  const options = { vision, signal, servers, readers, place: async () => file };
  const { text, rest = [], leadChars, pictures, failed, problem } = await readWhole(file, options);
  if (failed) throw new Error(problem);
  return { text: text + rest.join(""), leadChars, pictures, problem };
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
      const why = `Not shown: one message takes ${LIMITS.picturesPerRequest} pictures at most.`;
      whole.text += `\n[${why}]`;
      problems.push(`${code(inner.name)}: ${why}`);
    }
    waiting.unshift(...inner.parts.map((part) => ({ part, depth: depth + 1 })));
  }
  if (left) {
    const limits = `${LIMITS.innerFiles} files, ${INNER_BYTES / MB} MB or ${MAX_DEPTH} levels`;
    const why = `holds more than ${limits}, and the other ${left} were not read.`;
    whole.text = `[It ${why}]\n${whole.text}`;
    problems.push(`${code(whole.name)} ${why}`);
  }
  return { ...whole, problem: problems.filter(Boolean).join("\n") || undefined };
}

async function readOne(file: Part, { readers, place, ...options }: Options): Promise<Reading & { parts: Part[] }> {
  const name = clip(file.name, 200);
  let path: string | undefined;
  try {
    const placed = await place(file);
    path = placed.shown;
    const saved = { name: file.name, type: file.type, path: placed.path, data: file.data };
    let content: (FileContent & { rest?: string[] }) | undefined;
    for (const reader of readers) content ||= await reader(saved, options);
    content ||= await readPlain(file.data);
    const { text, rest, leadChars, picture, pictures = picture ? [picture] : [], parts = [], problem } = content;
    // First, since the end of a long text is not shown.
    const note = problem ? `[${problem}]\n` : "";
    const shown = { text: note + text, rest, leadChars: leadChars && leadChars + note.length };
    return { name, path, ...shown, pictures, parts, problem: problem && `${code(name)}: ${problem}` };
  } catch (error) {
    const why = `${explain(error)}${path ? " It is saved in the workspace, where tools can use it." : ""}`;
    return { ...failure(name, why), path, parts: [] };
  }
}

async function readPlain(data: Uint8Array): Promise<FileContent & { rest: string[] }> {
  const pieces = await plainPieces(data);
  if (!pieces) throw new Error(NOT_TEXT);
  const problem = pieces.some((piece) => piece.includes("\ufffd")) ? LOST_LETTERS : undefined;
  return { text: pieces[0] || "(empty)", rest: pieces.slice(1), problem };
}
