import type { Scope } from "../agent/scope.ts";
import type { Tool, ToolContext, Toolkit } from "../agent/tool.ts";
import { kitOf } from "../agent/toolkit.ts";
import type { Plugin } from "../port/plugin.ts";
import type { Probed } from "./health.ts";
import type { Server } from "./server.ts";
import type { ServerEntrySettings } from "./settings.ts";

/**
 * A plug-in that serves one entry of `servers`. `start` is bound to its host already. `server` is set for an MCP
 * server.
 */
export type ServerPlugin = Omit<Plugin, "start"> & { start?(): unknown; server?: Server; health: Probed };

/** Finds the same tool on the current servers, for a call whose server a reload has just replaced. */
export type SuccessorOf = (tool: Tool, context: ToolContext) => Promise<Tool | undefined>;

/**
 * One entry of `servers`, from its start to its end. It tracks its running calls, so that a reload lets them finish.
 */
export class Running {
  readonly entry: ServerEntrySettings;
  readonly prefix: string;
  readonly plugin: ServerPlugin;
  readonly #calls = new Set<Promise<unknown>>();
  /** Caches the wrapped tools, since every step asks for them. */
  readonly #tracked = new WeakMap<Tool, Tool>();
  readonly #successorOf: SuccessorOf;
  #isRetired = false;
  #stopping?: Promise<void>;

  constructor(entry: ServerEntrySettings, prefix: string, plugin: ServerPlugin, successorOf: SuccessorOf) {
    this.#successorOf = successorOf;
    this.entry = entry;
    this.prefix = prefix;
    this.plugin = plugin;
  }

  async kit(scope: Scope): Promise<Toolkit> {
    const kit = await kitOf(this.plugin, scope);
    return { ...kit, tools: kit.tools.map((tool) => this.#track(tool)) };
  }

  async start(): Promise<void> {
    await this.plugin.start?.();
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
    const known = this.#tracked.get(tool);
    if (known) return known;
    const { wake } = tool;
    const tracked: Tool = {
      ...tool,
      run: async (args, context) => {
        if (!this.#isRetired) return this.#count(tool.run(args, context));
        // A call that depends on the old process's state, such as a click on its page, must not run on the new one.
        const successor = tool.instance ? undefined : await this.#successorOf(tool, context);
        const text = "Not run: its server's settings have just changed. Try again.";
        return successor?.run(args, context) ?? { outcome: "failed", text };
      },
      // A poll on a retired server fails, and the next poll finds the new server.
      wake: wake && ((...given) => this.#count(wake(...given))),
    };
    this.#tracked.set(tool, tracked);
    return tracked;
  }

  #count<T>(call: Promise<T>): Promise<T> {
    this.#calls.add(call);
    return call.finally(() => this.#calls.delete(call));
  }
}
