// The `shell` server: bash in a sandbox. docs/shell.md says what the sandbox keeps out.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type PQueue from "p-queue";
import { z } from "zod";
import { faultFrom, ok } from "../../lib/check.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import {
  definePlugin,
  type Host,
  type Plugin,
  type ServerEntry,
  type ToolContext,
  type ToolResult,
  tool,
  toolResult,
} from "../../port/index.ts";
import type { View } from "./mounts.ts";

const AT_ONCE = 4;
/** Linux takes no argument over 128 KB. */
const COMMAND_BYTES = 100_000;
const DESCRIPTION =
  "Run a bash command in the workspace, with the system's programs, such as python3. No network, 2 minutes. " +
  "Only files in the workspace outlast it; give other tools relative paths. A skill's files are in /skills/NAME.";

const command = z
  .string()
  .min(1)
  .refine(
    (text) => Buffer.byteLength(text) <= COMMAND_BYTES,
    "It is over 100 KB. Write a script to a file, and run that.",
  )
  .refine((text) => !text.includes("\0"), "It holds a NUL character. Write that as an escape.");

function filesNamedIn(command: string, workspace: string): string[] {
  const words = [/[^\s'"`;|&<>()=,]+/g, /(?<=')[^'\n]+(?=')/g, /(?<=")[^"\n]+(?=")/g].flatMap(
    (word) => command.match(word) ?? [],
  );
  const paths = new Set(words.map((word) => word.replace(/^\/workspace\//, "")));
  return [...paths].filter((path) => !isAbsolute(path) && existsSync(join(workspace, path)));
}

function shell({ options }: Host<View & ServerEntry>): Plugin {
  const stopped = new AbortController();
  let opening: Promise<PQueue> | undefined;

  /** Tests the sandbox on first use. Resolves with the queue of commands, or rejects with why none can run. */
  function openSandbox(): Promise<PQueue> {
    opening ??= Promise.all([import("./sandbox.ts"), import("p-queue")]).then(async ([sandbox, { default: Queue }]) => {
      await sandbox.probeSandbox(options, stopped.signal);
      return new Queue({ concurrency: AT_ONCE });
    });
    return opening;
  }

  async function execute(text: string, context: ToolContext): Promise<ToolResult> {
    const [queue, { runSandboxed }] = await Promise.all([openSandbox(), import("./sandbox.ts")]);
    const { workspace } = context;
    // Nothing tells which files a command opens. Its output counts as a copy only of those that it names.
    await context.useFiles(workspace, { reads: [...filesNamedIn(text, workspace), "."], writes: ["."] });
    const signal = AbortSignal.any([context.signal, stopped.signal]);
    try {
      const { output, status, limit } = await queue.add(() => runSandboxed(text, workspace, options, signal), {
        signal,
      });
      if (!limit && status === 0) return { outcome: "ok", text: output };
      // The note comes first, since the model sees only the start of a long result.
      const note = limit
        ? `[The command was ended: ${limit}. The rest of what it wrote stays.]`
        : `[Exit status ${status}]`;
      return { outcome: "failed", text: `${note}\n${output}`.trimEnd() };
    } catch (error) {
      if (!signal.aborted) throw error;
      return { outcome: "unknown", text: "The command was stopped. Files that it wrote stay." };
    }
  }

  const run = tool({
    name: "run",
    description: DESCRIPTION,
    parameters: z.object({ command }),
    policy: "allow",
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async (args, context) => toolResult(await execute(args.command, context)),
  });
  const checkName = `Tool server ${options.name}`;
  return {
    name: options.name,
    tools: () =>
      openSandbox().then(
        () => ({ tools: [run] }),
        (error: unknown) => ({ tools: [], problems: [explain(error)] }),
      ),
    start: async () => void (await openSandbox()),
    check: () =>
      openSandbox().then(
        () => [ok(checkName, "Its sandbox works.")],
        (error: unknown) => [faultFrom(checkName, error)],
      ),
    async stop() {
      stopped.abort();
      await Promise.allSettled([opening]);
    },
  };
}

export default definePlugin<ServerEntry, View & ServerEntry>(
  {
    read: (entry, { botFiles, deployment: { folder = process.cwd() } }) => ({
      ...(entry as ServerEntry),
      hidden: botFiles,
      skills: join(folder, "skills"),
    }),
  },
  shell,
);
