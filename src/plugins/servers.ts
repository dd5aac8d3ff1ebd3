// The entries of `servers`, as one plug-in. The library loads this file too, so it imports nothing of the bot but types.
import { isDeepStrictEqual } from "node:util";
import type { Scope } from "../agent/scope.ts";
import type { Tool, ToolContext, Toolkit } from "../agent/tool.ts";
import { fixedPrompt, joinKits, kitOf, whenStarted } from "../agent/toolkit.ts";
import { problemOf } from "../lib/errors.ts";
import { authFor, hasServer, type McpOptions, type McpServers, mcpOf } from "../mcp/index.ts";
import { driverFor, Server } from "../mcp/server.ts";
import type { ServerSettings } from "../mcp/settings.ts";
import { prefixOf, toolkitOf } from "../mcp/tools.ts";
import type { Host } from "../port/host.ts";
import type { Plugin } from "../port/plugin.ts";
import { type BrowserOptions, type BrowserSettings, browser } from "./browser/index.ts";
import type { ChatSettings } from "./chat/index.ts";
import { type CodeSettings, code } from "./code/index.ts";
import { type FilesSettings, files } from "./files/index.ts";
import { type ShellSettings, shell } from "./shell/index.ts";
import { type WebSettings, web } from "./web/index.ts";

export type ServerEntrySettings =
  ServerSettings | FilesSettings | BrowserSettings | ChatSettings | CodeSettings | WebSettings | ShellSettings;

type Options = McpOptions & BrowserOptions;

type ServersPlugin = Plugin &
  Required<Pick<Plugin, "name" | "prompt" | "start" | "check" | "stop">> & {
    tools(scope: Scope): Promise<Toolkit>;
  };

export interface Servers {
  mcp: McpServers;
  /** Always the same value. Its tools, prompt and checks follow the entries in force. */
  plugins: [ServersPlugin];
  /**
   * Keeps unchanged servers and starts new ones. The others end in the background, after their running calls.
   * After a rejection nothing has changed. One update must end before the next begins.
   */
  update(entries: ServerEntrySettings[], secrets?: readonly string[]): Promise<void>;
}

/** Throws if the settings are wrong. Nothing starts before the result is called. */
function prepare(entry: ServerEntrySettings, options: Options): () => Plugin & { server?: Server } {
  if (entry.type === "files") return () => files(entry, options);
  if (entry.type === "browser") return () => browser(entry, options);
  if (entry.type === "code") return () => code(entry, options);
  if (entry.type === "web") return () => web(entry, options);
  if (entry.type === "shell") return () => shell(entry, options);
  const name = `server:${entry.name}`;
  // `chat` needs the bot, so its tools are among the other plug-ins.
  if (entry.type === "chat") return () => ({ name });
  const auth = authFor(entry, options);
  return () => {
    const server = new Server(entry, driverFor(entry), options, auth);
    const check = async () => [await server.check()];
    return { name, server, tools: (scope) => toolkitOf(server, scope), check, stop: () => server.stop() };
  };
}

/** Finds a tool among those in force, for a call that was about to run as its server was replaced. */
type SuccessorOf = (tool: Tool, context: ToolContext) => Promise<Tool | undefined>;

/** One entry from its start to its end. It keeps track of its calls, so that a reload cuts none off. */
class Running {
  readonly entry: ServerEntrySettings;
  readonly prefix: string;
  readonly plugin: Plugin & { server?: Server };
  readonly #calls = new Set<Promise<unknown>>();
  /** Made once, so that a step costs little. */
  readonly #tracked = new WeakMap<Tool, Tool>();
  readonly #successorOf: SuccessorOf;
  #isRetired = false;
  #stopping?: Promise<void>;

  constructor(entry: ServerEntrySettings, prefix: string, plugin: Plugin, successorOf: SuccessorOf) {
    this.#successorOf = successorOf;
    this.entry = entry;
    this.prefix = prefix;
    this.plugin = plugin;
  }

  async kit(scope: Scope): Promise<Toolkit> {
    const kit = await kitOf(this.plugin, scope);
    return { ...kit, tools: kit.tools.map((tool) => this.#track(tool)) };
  }

  async retire(): Promise<void> {
    // A script may make further calls while it runs.
    while (this.#calls.size) await Promise.allSettled(this.#calls);
    this.#isRetired = true;
    await this.stop();
  }

  stop(): Promise<void> {
    this.#stopping ??= Promise.resolve(this.plugin.stop?.());
    return this.#stopping;
  }

  #track(tool: Tool): Tool {
    const run: Tool["run"] = async (args, context) => {
      if (this.#isRetired) {
        // A call that was chosen for one process's state, such as a click on its page, is for no other.
        const successor = tool.instance ? undefined : await this.#successorOf(tool, context);
        const text = "Not run: its server's settings have just changed. Try again.";
        return successor?.run(args, context) ?? { outcome: "failed", text };
      }
      const call = tool.run(args, context);
      this.#calls.add(call);
      return call.finally(() => this.#calls.delete(call));
    };
    const tracked = this.#tracked.get(tool) ?? { ...tool, run };
    this.#tracked.set(tool, tracked);
    return tracked;
  }
}

/** Returns at once, and connects in the background. */
export function startServers(first: ServerEntrySettings[], given: Omit<Options, "names">): Servers {
  let current: Running[] = [];
  let host: Host | undefined;
  /** Also those that have yet to end, or to come into force. */
  const alive = new Set<Running>();

  function launch(entries: ServerEntrySettings[], secrets = given.secrets): Running[] {
    const options = { ...given, secrets, names: entries.map(({ name }) => name) };
    const starts = entries.map((entry) => {
      const prefix = prefixOf(entry.name, options.names);
      const kept = current.find((one) => one.prefix === prefix && isDeepStrictEqual(one.entry, entry));
      if (kept) return () => kept;
      const start = prepare(entry, options);
      return () => new Running(entry, prefix, start(), successorOf);
    });
    const launched = starts.map((start) => start());
    for (const one of launched) alive.add(one);
    return launched;
  }

  async function successorOf({ id, readOnly }: Tool, context: ToolContext): ReturnType<SuccessorOf> {
    const isSame = (tool: Tool): boolean => tool.id === id && tool.readOnly === readOnly;
    return (await whenStarted(async () => plugin.tools(context), context.signal, isSame)).tools.find(isSame);
  }

  function retire(one: Running): void {
    void one
      .retire()
      .catch((error: unknown) => given.log.warn(problemOf(error), "Tool server could not stop"))
      .finally(() => alive.delete(one));
  }

  const servedTo = (scope: Scope): Running[] => current.filter(({ entry }) => hasServer(scope, entry.name));

  const mcp = mcpOf(() => current.flatMap((one) => one.plugin.server ?? []), given);
  const plugin: ServersPlugin = {
    name: "servers",
    get routes() {
      return mcp.routes;
    },
    tools: async (scope) => joinKits(await Promise.all(servedTo(scope).map((one) => one.kit(scope)))),
    prompt(scope) {
      const served = servedTo(scope).map((one) => one.plugin);
      return fixedPrompt(served, scope);
    },
    async start(started) {
      host = started;
      await Promise.all(current.map((one) => one.plugin.start?.(started)));
    },
    check: async () => (await Promise.all(current.map((one) => one.plugin.check?.() ?? []))).flat(),
    stop: async () => void (await Promise.all([...alive].map((one) => one.stop()))),
  };

  current = launch(first);
  return {
    mcp,
    plugins: [plugin],
    async update(entries, secrets) {
      const before = current;
      const next = launch(entries, secrets);
      try {
        await Promise.all(next.map((one) => host && !before.includes(one) && one.plugin.start?.(host)));
        current = next;
      } finally {
        for (const one of [...before, ...next]) if (!current.includes(one)) retire(one);
      }
    },
  };
}
