// Runs a script in a child process, and makes the script's tool calls.
import PQueue from "p-queue";
import { OutOfBounds, runIsolated } from "../../../lib/isolate.ts";
import { LIMITS } from "../../../lib/limits.ts";
import { clip } from "../../../lib/text.ts";
import type { ToolContext, ToolResult } from "../../../port/index.ts";
import { type FileRequest, permitFile } from "../access.ts";
import { monotonicMs, SCRIPT } from "../limits.ts";
import type job from "./job.ts";
import type { ToolCall } from "./job.ts";

const SHOWN_NOTES = 10;
const NOTE_ARGUMENT_CHARS = 200;

const scripts = new PQueue({ concurrency: SCRIPT.atOnce });

export async function runScript(code: string, context: ToolContext): Promise<ToolResult> {
  if (!code.trim()) throw new Error("Give `code`: JavaScript, such as 17 * 23.");
  if (code.length > SCRIPT.codeChars)
    throw new Error(`\`code\` is over ${SCRIPT.codeChars} characters. Keep data in a file, and read that.`);

  const { workspace, signal } = context;
  const calls = new PQueue({ concurrency: SCRIPT.toolCallsAtOnce });
  const files: NonNullable<ToolResult["files"]> = [];
  /** Kept out of the data so that the script can parse it, and shown to the model after the script's output. */
  const notes: string[] = [];

  async function call({ name, args }: ToolCall): Promise<string> {
    const result = await context.callTool(name, args);
    if (result.outcome !== "ok") throw new Error(result.text);
    if (files.length + (result.files?.length ?? 0) > SCRIPT.postedFiles)
      throw new Error(`A script posts at most ${SCRIPT.postedFiles} files.`);
    files.push(...(result.files ?? []));
    const { text, note } = result;
    if (!note || !text.endsWith(note)) return text;
    const shownArgs = clip(JSON.stringify(args), NOTE_ARGUMENT_CHARS);
    notes.push(
      `\nThe result above may be incomplete. The script did not see this note from ${name} ${shownArgs}: ${note.trim()}`,
    );
    return text.slice(0, -note.length);
  }

  const run = (): ReturnType<typeof job> =>
    runIsolated<typeof job>(
      "plugins/code/script/job.ts",
      { code, workspace, deadline: monotonicMs() + SCRIPT.ms },
      {
        ms: SCRIPT.ms,
        memoryBytes: SCRIPT.processBytes,
        outputBytes: LIMITS.fileBytes,
        signal,
        permit: (request: FileRequest) => permitFile(context, request),
        answer: (question) => calls.add(() => call(question as ToolCall)),
      },
    );
  try {
    const result = await scripts.add(run, { signal });
    return { ...result, text: result.text + notes.slice(-SHOWN_NOTES).join(""), files };
  } catch (error) {
    if (!(error instanceof OutOfBounds)) throw error;
    return { outcome: "failed", text: `The script was ended: ${error.message}. Files that it wrote remain.`, files };
  } finally {
    calls.clear();
  }
}
