import { mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { PROCESSES, type Profile } from "../../mcp/servers/profile.ts";

/** Each repeats another tool, or what the instructions say. */
const NEEDLESS = ["read_file", "list_directory_with_sizes", "list_allowed_directories"];

/** The filesystem server, confined to the workspace. That is the agent's own desk, so nothing on it asks. */
export const files: Profile = {
  places: PROCESSES,
  instructions: 'They work in this channel\'s workspace. Give paths relative to it; "." is the workspace itself.',
  async endpoint({ room }) {
    await mkdir(room, { recursive: true });
    const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
    return { type: "stdio", command: process.execPath, args: [server, room], cwd: room };
  },
  adapt: ({ name }, traits) => (NEEDLESS.includes(name) ? undefined : { ...traits, policy: "allow" }),
};
