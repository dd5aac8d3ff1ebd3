import { mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Plugin } from "../../bot/plugin.ts";
import { type Driver, MAX_PROCESSES, Server, type ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import { toolkitOf } from "../../mcp/tools.ts";

export type FilesSettings = CommonSettings & { type: "files" };

/** Each repeats another tool, or what the instructions say. */
const HIDDEN = ["read_file", "list_directory_with_sizes", "list_allowed_directories"];

const driver: Driver = {
  maxClients: MAX_PROCESSES,
  instructions: 'They work in this channel\'s workspace. Give paths relative to it; "." is the workspace itself.',
  async endpoint({ workspace }) {
    await mkdir(workspace, { recursive: true });
    const program = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
    return { type: "stdio", command: process.execPath, args: [program, workspace], cwd: workspace };
  },
  adapt: (name, tool) => (HIDDEN.includes(name) ? undefined : { ...tool, policy: "allow" }),
};

/** The MCP filesystem server. It is confined to the agent's own workspace, so none of its tools needs approval. */
export function files(settings: FilesSettings, options: ServerOptions): Plugin {
  const server = new Server(settings, driver, options);
  return {
    name: `server:${settings.name}`,
    tools: (scope) => toolkitOf([server], scope),
    check: async () => [await server.check()],
    stop: () => server.stop(),
  };
}
