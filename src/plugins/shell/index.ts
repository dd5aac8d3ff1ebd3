// The `shell` server: bash in a sandbox. docs/reference/tools.md says what the sandbox keeps out.

import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type PQueue from "p-queue";
import { z } from "zod";
import { faultFrom, ok, warning } from "../../lib/check.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import { allowHosts, asHost } from "../../lib/schemas.ts";
import {
  type Check,
  definePlugin,
  type Host,
  type Plugin,
  type ServerEntry,
  type Tool,
  type ToolContext,
  type ToolResult,
  tool,
  toolResult,
} from "../../port/index.ts";
import type { Sandbox } from "./sandbox.ts";
import { TITLES } from "./title-phrases.ts";

type Options = Sandbox & ServerEntry;

const AT_ONCE = 4;
/** Linux takes no argument over 128 KB. */
const COMMAND_BYTES = 100_000;
const [DEFAULT_SECONDS, MOST_SECONDS] = [120, 3600];
/** A name, perhaps after `*.`, or `*` or an address, and perhaps a port. */
const HOST =
  /^((\*|(\*\.)?[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*\.?|\[[\da-f:.]+\])(:\d{1,5})?|[\da-f]*:[\da-f]*:[\da-f:.]*)$/iu;

function describe({ allowHosts, timeoutSeconds }: Options): string {
  const hosts = allowHosts.includes("*") ? ["public hosts", ...allowHosts.filter((host) => host !== "*")] : allowHosts;
  const reach = hosts.length
    ? `git or python3. It reaches only ${hosts.join(", ")}, by HTTP(S), for`
    : "python3. No network,";
  return (
    `Run a bash command in the workspace, with the system's programs, such as ${reach} ${timeoutSeconds} seconds. ` +
    "Only files in the workspace outlast it; give other tools relative paths. A skill's files are in /skills/NAME."
  );
}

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

function shell({ options }: Host<Options>): Plugin {
  const stopped = new AbortController();
  const isOnline = options.allowHosts.length > 0;
  let opening: Promise<{ queue: PQueue; hasGit: boolean }> | undefined;

  /** Tests the sandbox on first use. Resolves with the queue of commands, or rejects with why none can run. */
  function openSandbox(): NonNullable<typeof opening> {
    opening ??= Promise.all([import("./sandbox.ts"), import("p-queue")]).then(async ([sandbox, { default: Queue }]) => {
      const { hasGit } = await sandbox.probeSandbox(options, stopped.signal);
      return { queue: new Queue({ concurrency: AT_ONCE }), hasGit };
    });
    return opening;
  }

  async function execute(text: string, context: ToolContext): Promise<ToolResult> {
    const [{ queue }, { runSandboxed }] = await Promise.all([openSandbox(), import("./sandbox.ts")]);
    const { workspace } = context;
    // The files that a command opens are unknown, so its output counts as a copy only of the files that it names.
    await context.useFiles(workspace, { reads: [...filesNamedIn(text, workspace), "."], writes: ["."] });
    const signal = AbortSignal.any([context.signal, stopped.signal]);
    try {
      const { output, status, limit, refusals } = await queue.add(
        () => runSandboxed(text, workspace, options, signal),
        {
          signal,
        },
      );
      const ending = limit
        ? `The command was ended: ${limit}. The rest of what it wrote stays.`
        : status !== 0 && `Exit status ${status}`;
      // The notes come first, since the model sees only the start of a long result.
      const notes = [ending || [], refusals].flat().map((note) => `[${note}]\n`);
      return { outcome: ending ? "failed" : "ok", text: notes.length ? (notes.join("") + output).trimEnd() : output };
    } catch (error) {
      if (!signal.aborted) throw error;
      return { outcome: "unknown", text: "The command was stopped. Files that it wrote stay." };
    }
  }

  const run: Tool = {
    ...tool({
      name: "run",
      title: TITLES.run(),
      mainArgument: "command",
      description: describe(options),
      parameters: z.object({ command }),
      // An allowed host takes uploads too, and nothing tells what a command will send.
      policy: isOnline ? "ask" : "allow",
      outward: isOnline,
      timeoutSeconds: LIMITS.queuedCallSeconds,
      run: async (args, context) => toolResult(await execute(args.command, context)),
    }),
    readsFiles: (_args, { workspace }) => ({ workspace, paths: ["."] }),
  };

  const checkName = `Tool server ${options.name}`;
  async function check(): Promise<Check[]> {
    const { hasGit } = await openSandbox();
    if (!isOnline) return [ok(checkName, "Its sandbox works.")];
    const unreachable = await (await import("./network.ts")).findUnreachable(options.allowHosts);
    return [
      ok(checkName, `Its sandbox works, with a proxy to ${options.allowHosts.join(", ")}.`),
      ...unreachable.map((why) => warning(checkName, why, 'Correct its "allowHosts", or set HTTPS_PROXY.')),
      ...(hasGit ? [] : [warning(checkName, "Its commands have no git.", "Install it under /usr: apt install git.")]),
    ];
  }

  return {
    name: options.name,
    tools: () =>
      openSandbox().then(
        () => ({ tools: [run] }),
        (error: unknown) => ({ tools: [], problems: [explain(error)] }),
      ),
    start: async () => void (await openSandbox()),
    check: () => check().catch((error: unknown) => [faultFrom(checkName, error)]),
    async stop() {
      stopped.abort();
      await Promise.allSettled([opening]);
    },
  };
}

export default definePlugin(
  {
    schema: z.object({
      allowHosts,
      timeoutSeconds: z
        .int()
        .min(1)
        .max(MOST_SECONDS)
        .optional()
        .describe(`For \`shell\`: how long one command may run, up to ${MOST_SECONDS}. Default ${DEFAULT_SECONDS}.`),
    }),
    read(entry, { botFiles, report, deployment: { folder = process.cwd() } }): Options {
      const hosts = entry?.allowHosts?.map(asHost) ?? [];
      const remedy = 'Write a host with no path, such as "github.com", "*.example.com" or "git.example.com:8443".';
      for (const [n, host] of hosts.entries()) if (!HOST.test(host)) report(["allowHosts", n], "is not a host", remedy);
      return {
        ...(entry as ServerEntry),
        allowHosts: hosts,
        timeoutSeconds: entry?.timeoutSeconds ?? DEFAULT_SECONDS,
        hidden: botFiles,
        skills: join(folder, "skills"),
      };
    },
  },
  shell,
);
