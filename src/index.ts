// The package `threadling`. Every name that it exports is promised for good.

import { BaseAgent } from "./agent/agent.ts";
import { MemorySession } from "./agent/memory-session.ts";
import type { Person } from "./agent/scope.ts";
import type { Toolbox } from "./agent/tool.ts";
import { asBuiltin, assertUniqueNames, mapTools } from "./agent/toolkit.ts";
import type { AgentOptions } from "./config/agent-options.ts";
import { type CheckedOptions, readOptions } from "./config/options.ts";
import { deploymentOf, NO_HTTP } from "./config/plugin-options.ts";
import { randomId } from "./lib/ids.ts";
import { silentLog as log } from "./lib/log.ts";
import { NO_HEALTH as health } from "./lib/no-health.ts";
import { mask } from "./lib/text.ts";
import { ToolServers } from "./mcp/index.ts";
import { createModels } from "./models/index.ts";
import * as AGENT_PLUGINS from "./plugins/agent.ts";
import { BUILTIN_SERVERS } from "./plugins/defaults.ts";
import * as PLUGINS from "./plugins/library.ts";
import type { Host } from "./port/host.ts";
import type { PluginExport } from "./port/options.ts";

export type { AgentEvent, Answer } from "./agent/agent.ts";
export { tool, toolResult } from "./agent/define-tool.ts";
export type { History, Wait } from "./agent/memory-session.ts";
export type { Tool, ToolContext } from "./agent/tool.ts";
export type { AgentOptions } from "./config/agent-options.ts";
export { ThreadlingError } from "./lib/errors.ts";

const DEFAULT_PROMPT = `You are a capable assistant. Do what is asked, with tools where they help, and keep going \
until it is done. Do not guess what a tool can tell you. If you need a decision or a missing fact, call ask_question.`;

interface Tools {
  toolboxes: Toolbox[];
  stop(): Promise<unknown>;
}

/** Starts the servers and, if an option asks for one, the plug-ins. */
function openTools({ servers: entries, plugins: options, catalog, secrets }: CheckedOptions, workspace: string): Tools {
  const deployment = deploymentOf({ folder: process.cwd(), http: NO_HTTP });
  // The rest of `Host` needs a bot. A built-in server that uses more is listed as `botOnly`.
  const hostFor = (options: unknown): Host =>
    ({ options, deployment, log, health, servers, mask: (text) => mask(text, secrets) }) as Partial<Host> as Host;
  const servers: ToolServers = new ToolServers({ log, secrets, sharedWorkspace: workspace, hostFor });
  servers.open(entries);
  const always = Object.values<(host: Pick<Host, "agents">) => Toolbox>(AGENT_PLUGINS).map((make) =>
    mapTools(make({ agents: [] }), asBuiltin),
  );
  if (!options) return { toolboxes: [servers, ...always], stop: () => servers.stop() };

  const given = Object.entries<PluginExport>(PLUGINS).map(([name, plugin]) => ({
    plugin,
    host: hostFor(options[name]),
  }));
  const plugins = import("./bot/host/library.ts").then(({ startPlugins }) => startPlugins(given, catalog));
  // A failure is reported by the first run.
  const started = plugins.catch(() => undefined);
  return {
    toolboxes: [{ tools: async (scope) => (await plugins).tools(scope) }, servers, ...always],
    stop: () => Promise.all([servers.stop(), started.then((running) => running?.stop())]),
  };
}

/** One conversation with a model and its tools. */
export class Agent extends BaseAgent {
  readonly #tools: Tools;

  /** Checks the options, and starts the servers in the background. */
  constructor(options: AgentOptions) {
    const checked = readOptions(options, { servers: BUILTIN_SERVERS, plugins: PLUGINS });
    const { catalog, tools, rules, maxSteps, secrets, prompt = DEFAULT_PROMPT, workspace = process.cwd() } = checked;
    const { timeZone: timezone } = Intl.DateTimeFormat().resolvedOptions();
    const person: Person = { id: "user", name: "user", standing: "member", groups: [], timezone };
    const place = { platform: "library", channel: "library" };
    const scope = { thread: randomId(), place, person, workspace, threadWorkspace: workspace };
    const session = new MemorySession({ ...scope, unattended: false, steered: false }, options.history);
    const own = { name: "`tools`", tools };
    assertUniqueNames([own]);

    // Last, so that a wrong option leaves no process behind.
    const opened = openTools(checked, workspace);
    super(
      { rules, maxSteps, secrets, prompt, ...createModels(catalog, log)(), toolboxes: [own, ...opened.toolboxes] },
      session,
    );
    this.#tools = opened;
  }

  /** Cancels a run that is under way, and ends the servers. The history can still be read. */
  override async close(): Promise<void> {
    await super.close();
    await this.#tools.stop();
  }
}
