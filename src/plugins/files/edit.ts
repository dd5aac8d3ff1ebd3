import { isUtf8 } from "node:buffer";
import { MB, SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { readInside, writeInside } from "../../lib/workspace.ts";

const FILE_BYTES = 4 * MB;
const DIFF_BOUNDS = { maxEditLength: 1000, timeout: 2 * SECOND };

type Edit = { oldText: string; newText: string };

const withLf = (text: string): string => text.replaceAll("\r\n", "\n");
const indentOf = (line = ""): string => line.slice(0, line.length - line.trimStart().length);

/** Models get indentation wrong, so whole lines also match without it. The new lines get the file's indentation. */
function replaceLines(text: string, oldText: string, newText: string): string {
  const [lines, old] = [text.split("\n"), oldText.split("\n")];
  const wanted = old.map((line) => line.trim());
  const at = lines.findIndex((_, start) => wanted.every((line, n) => lines[start + n]?.trim() === line));
  if (at < 0) throw new Error(`Could not find exact match for edit:\n${clip(oldText, 2000)}`);
  const [actual, assumed] = [indentOf(lines[at]), indentOf(old[0])];
  const shifted = newText
    .split("\n")
    .map((line) => line && actual + (line.startsWith(assumed) ? line.slice(assumed.length) : line.trimStart()));
  return lines
    .slice(0, at)
    .concat(shifted, lines.slice(at + old.length))
    .join("\n");
}

function replace(text: string, oldText: string, newText: string): string {
  const at = text.indexOf(oldText);
  return at < 0 ? replaceLines(text, oldText, newText) : text.slice(0, at) + newText + text.slice(at + oldText.length);
}

async function formatDiff(path: string, before: string, after: string): Promise<string> {
  const { createTwoFilesPatch } = await import("diff");
  const patch = createTwoFilesPatch(path, path, before, after, "original", "modified", DIFF_BOUNDS);
  if (!patch) return "The edits fit, and change too many lines to show.";
  const longest = (patch.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}diff\n${patch}${fence}\n\n`;
}

/** Makes all the edits or none. Resolves with a diff. */
export async function editFile(workspace: string, path: string, edits: Edit[], dryRun = false): Promise<string> {
  const bytes = await readInside(workspace, path, FILE_BYTES);
  if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8 text, so an edit would damage it.`);
  const before = withLf(bytes.toString());
  const text = edits.reduce((text, { oldText, newText }) => replace(text, withLf(oldText), withLf(newText)), before);
  // The write comes last, so that an edit which runs out of time has changed nothing.
  const diff = await formatDiff(path, before, text);
  if (!dryRun) await writeInside(workspace, path, bytes.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
  return diff;
}
