// A real shell in a sandbox. docs/shell.md says what that keeps out.
import { z } from "zod";
import type { ToolContext, ToolResult } from "../../agent/tool.ts";
import { faultFrom, ok } from "../../lib/check.ts";
import { explain } from "../../lib/errors.ts";
import { confine } from "../../lib/workspace.ts";
import { checkAllowed, type ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import type { Plugin } from "../../port/plugin.ts";
import { serverTool, toolsOf } from "../in-process.ts";
import type { View } from "./mounts.ts";

export type ShellSettings = CommonSettings & View & { type: "shell" };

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

export function shell(settings: ShellSettings, options: ServerOptions): Plugin {
  const stopped = new AbortController();
  const loading = Promise.all([import("./sandbox.ts"), import("p-queue")]).then(([sandbox, { default: Queue }]) => ({
    ...sandbox,
    queue: new Queue({ concurrency: AT_ONCE }),
  }));
  const probe = loading.then(({ probeSandbox }) => probeSandbox(settings, stopped.signal));
  const problem = probe.then(() => undefined, explain);

  async function execute(text: string, context: ToolContext): Promise<ToolResult> {
    const [{ queue, runSandboxed }, workspace] = await Promise.all([loading, confine(context.workspace, ".")]);
    const signal = AbortSignal.any([context.signal, stopped.signal]);
    try {
      const { output, status, limit } = await queue.add(() => runSandboxed(text, workspace, settings, signal), {
        signal,
      });
      if (!limit && status === 0) return { outcome: "ok", text: output || "(no output)" };
      // First, since the model sees only the start of a long result.
      const note = limit ? `[The command was ended: ${limit}. Files that it wrote stay.]` : `[Exit status ${status}]`;
      return { outcome: "failed", text: `${note}\n${output}`.trimEnd() };
    } catch (error) {
      if (!signal.aborted) throw error;
      return { outcome: "unknown", text: "The command was stopped. Files that it wrote stay." };
    }
  }

  const tools = toolsOf(settings, options, {
    run: serverTool({
      description: DESCRIPTION,
      parameters: z.object({ command }),
      run: (args, context) => execute(args.command, context),
    }),
  });
  const name = `Tool server ${settings.name}`;
  return {
    name: `server:${settings.name}`,
    async tools() {
      const found = await problem;
      return found ? { tools: [], problems: [found] } : { tools };
    },
    start: async () => void (await probe),
    check: async () => [
      await probe.then(
        () => checkAllowed(settings, (tool) => tool === "run") ?? ok(name, "Its sandbox works."),
        (error: unknown) => faultFrom(name, error),
      ),
    ],
    async stop() {
      stopped.abort();
      await problem;
    },
  };
}
