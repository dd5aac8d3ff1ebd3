// The package `threadling`. Every name that it exports is promised for good.

import { BaseAgent } from "./agent/agent.ts";
import { MemorySession } from "./agent/history-json.ts";
import type { Person } from "./agent/scope.ts";
import { assertUniqueNames } from "./agent/toolkit.ts";
import type { AgentOptions } from "./config/agent-options.ts";
import { readOptions } from "./config/options.ts";
import { deploymentOf, NO_HTTP } from "./config/plugin-options.ts";
import { randomId } from "./lib/ids.ts";
import { silentLog as log } from "./lib/log.ts";
import { mask } from "./lib/text.ts";
import { ToolServers } from "./mcp/index.ts";
import type { ServerEntrySettings } from "./mcp/settings.ts";
import { createModels } from "./models/index.ts";
import { BUILTIN_SERVERS } from "./plugins/defaults.ts";
import type { Host } from "./port/host.ts";

export type { AgentEvent, Answer } from "./agent/agent.ts";
export { tool, toolResult } from "./agent/define-tool.ts";
export type { History, Wait } from "./agent/history-json.ts";
export type { Tool, ToolContext } from "./agent/tool.ts";
export type { AgentOptions } from "./config/agent-options.ts";
export { ThreadlingError } from "./lib/errors.ts";

const DEFAULT_PROMPT = `You are a capable assistant. Do what is asked, with tools where they help, and keep going \
until it is done. Do not guess what a tool can tell you. If you need a decision or a missing fact, call ask_question.`;

function openServers(entries: ServerEntrySettings[], secrets: string[], workspace: string): ToolServers {
  const deployment = deploymentOf({ folder: process.cwd(), http: NO_HTTP });
  // The rest of `Host` needs a bot. A built-in server that uses more is listed as `botOnly`.
  const hostFor = (options: unknown): Host =>
    ({ options, deployment, log, servers, mask: (text) => mask(text, secrets) }) as Partial<Host> as Host;
  const servers: ToolServers = new ToolServers({ log, secrets, sharedWorkspace: workspace, hostFor });
  servers.open(entries);
  return servers;
}

/** One conversation with a model and its tools. */
export class Agent extends BaseAgent {
  readonly #servers: ToolServers;

  /** Checks the options, and starts the servers in the background. */
  constructor(options: AgentOptions) {
    const {
      catalog,
      servers,
      tools,
      prompt = DEFAULT_PROMPT,
      workspace = process.cwd(),
      ...rest
    } = readOptions(options, BUILTIN_SERVERS);
    const { timeZone: timezone } = Intl.DateTimeFormat().resolvedOptions();
    const person: Person = { id: "user", name: "user", standing: "member", groups: [], timezone };
    const place = { platform: "library", channel: "library" };
    const scope = { thread: randomId(), place, person, workspace, threadWorkspace: workspace };
    const session = new MemorySession({ ...scope, unattended: false, steered: false }, options.history);
    const own = { name: "`tools`", tools };
    assertUniqueNames([own]);

    // Last, so that a wrong option leaves no process behind.
    const toolServers = openServers(servers, rest.secrets, workspace);
    super({ ...rest, prompt, ...createModels(catalog, log)(), toolboxes: [own, toolServers] }, session);
    this.#servers = toolServers;
  }

  /** Cancels a run that is under way, and ends the servers. The history can still be read. */
  override async close(): Promise<void> {
    await super.close();
    await this.#servers.stop();
  }
}
