// Converts Markdown in a child process, and serves that process the pictures that the rules allow.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, parse, relative } from "node:path";
import { unescape as decodeAddress } from "node:querystring";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import PQueue from "p-queue";
import { explain, hasCode } from "../../lib/errors.ts";
import { signedKind } from "../../lib/formats/kinds.ts";
import { OutOfBounds, runIsolated } from "../../lib/isolate.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { confine, readInside } from "../../lib/workspace.ts";
import { type ToolContext, toolResult } from "../../port/index.ts";
import { REPORT } from "./limits.ts";
import type job from "./report/job.ts";
import type { Format } from "./report/job.ts";

const TYPES = {
  docx: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  pdf: "application/pdf",
};
/** Includes endings such as .docx, under which models save Markdown by mistake. */
const MARKDOWN_ENDING = /^(\.(md|markdown|mdx|txt|text|docx?|pdf|\d+))?$/i;

const reports = new PQueue({ concurrency: REPORT.atOnce });

/**
 * A picture's real path, relative to the workspace, or undefined if it is outside. Models often give only the name of a
 * chart or attachment, so several folders are tried.
 */
async function findPicture(
  { workspace, threadWorkspace }: ToolContext,
  report: string,
  source: string,
): Promise<string | undefined> {
  if (/^([a-z][a-z\d+.-]*:|\/\/)/i.test(source)) return undefined;
  const root = await confine(workspace, ".");
  const thread = relative(workspace, threadWorkspace);
  const paths = [dirname(report), "", thread, join(thread, "charts")].flatMap((folder) =>
    [source, decodeAddress(source)].map((name) => (isAbsolute(name) ? name : join(folder, name))),
  );
  const places = await Promise.all(paths.map((path) => confine(workspace, path).catch(() => undefined)));
  const found = places.find((real) => real && existsSync(real));
  if (found) return relative(root, found);
  if (places[0]) throw new Error("There is no such file. Give its path in the workspace, or take it out.");
  return undefined;
}

/** The refusal that sharing this file by itself would meet, if any. */
function refusalToShare({ assertAllowed }: ToolContext, path: string): unknown {
  try {
    return assertAllowed("builtin/share_file", { path });
  } catch (error) {
    return error;
  }
}

/**
 * A picture must pass the rules for reading and for sharing. If the report needed approval, that covers its pictures.
 */
async function loadPicture(context: ToolContext, report: string, source: string): Promise<Uint8Array | undefined> {
  const path = await findPicture(context, report, source);
  if (path === undefined) return undefined;
  context.assertAllowed("files/read_text_file", { path });
  const refusal = refusalToShare(context, path);
  if (refusal && !(hasCode(refusal, "needs-approval") && refusalToShare(context, report))) throw refusal;
  await context.useFiles(context.workspace, { reads: [path] });
  return readInside(context.workspace, path, LIMITS.fileBytes);
}

export async function shareReport(
  path: string,
  given: Uint8Array,
  format: Format,
  context: ToolContext,
): Promise<ReturnType<typeof toolResult>> {
  const { name, ext, base } = parse(path);
  const markdown = signedKind(given) || !MARKDOWN_ENDING.test(ext) ? undefined : legacyHookDecode(given);
  if (markdown === undefined || markdown.includes("\0"))
    throw new Error(
      `Only Markdown can be converted, and ${base} is not. To share it as it is, leave out \`as\`. For a report, write a .md file.`,
    );
  if (given.length > REPORT.markdownBytes)
    throw new Error(`${base} is over ${REPORT.markdownBytes / MB} MB. Split it, or share its long tables as CSV.`);

  const { signal } = context;
  const answer = (source: unknown): Promise<Uint8Array | undefined> => loadPicture(context, path, String(source));
  const bounds = { ms: REPORT.ms, memoryBytes: REPORT.processBytes, outputBytes: LIMITS.fileBytes, signal, answer };
  const { data, text, outside } = await reports
    .add(() => runIsolated<typeof job>("plugins/share-file/report/job.ts", { markdown, format, name }, bounds), {
      signal,
    })
    .catch((error: unknown) => {
      signal.throwIfAborted();
      const why =
        error instanceof OutOfBounds
          ? `It is too large: ${error.message}. Split it, or share its long tables as CSV.`
          : explain(error);
      throw new Error(`${base} was not shared. ${why}`);
    });

  const file = {
    name: `${/^\.\d/.test(ext) ? base : name}.${format}`,
    type: TYPES[format],
    data,
    text: `${markdown}\n${text}`,
  };
  const left = outside.length
    ? ` Tell people that it lacks these pictures, which are outside the workspace: ${clip(outside.join(", "), 500)}`
    : "";
  return toolResult({ text: `${file.name} goes to the thread.${left}`, files: [file] });
}
