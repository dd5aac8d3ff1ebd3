// Lets the agent read, search and post beyond its own thread. `audience.ts` decides what it may read.
import type { JsonObject } from "../../agent/model.ts";
import type { Tool } from "../../agent/tool.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import { nameOf, prefixOf } from "../../mcp/tools.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { BuiltinHost } from "../host.ts";
import { audienceOf } from "./places.ts";
import { post, postAliases, preview } from "./post.ts";
import { read, readAliases, search, searchAliases } from "./read.ts";

export type ChatSettings = CommonSettings & { type: "chat" };

const text = { type: "string" };
const object = (properties: JsonObject, required?: string[]): JsonObject => ({
  type: "object",
  properties,
  ...(required && { required }),
});

const toolsOf = (host: BuiltinHost): Omit<Tool, "id">[] => [
  {
    name: "read",
    description:
      "Read a chat channel or thread. target: a message link, #name or id; default this channel. since: ISO time, or such as 7d.",
    parameters: object({ target: text, since: text, limit: { type: "integer" }, before: text }),
    readOnly: true,
    policy: "allow",
    aliasesOf: async (args, scope, wanted) => readAliases(await audienceOf(host, scope), args, wanted),
    run: async (args, context) => read(await audienceOf(host, context), args, context),
  },
  {
    name: "search",
    description: "Find chat messages that hold all of a few words.",
    parameters: object({ query: text, channel: text, since: text }, ["query"]),
    readOnly: true,
    policy: "allow",
    aliasesOf: async (args, scope, wanted) => searchAliases(await audienceOf(host, scope), args, wanted),
    run: async (args, context) => search(await audienceOf(host, context), args, context),
  },
  {
    name: "post",
    description: "Post elsewhere, not to answer here. to: #name, or a channel's or person's id.",
    parameters: object({ to: text, text }, ["to", "text"]),
    readOnly: false,
    policy: "ask",
    outward: true,
    aliasesOf: (args, scope, wanted) => postAliases(host, args, scope, wanted),
    preview: (args, scope) => preview(host, args, scope),
    run: (args, context) => post(host, args, context),
  },
];

export function chat(host: BuiltinHost): Plugin {
  const online = toolsOf(host);
  // A rehearsal judges calls with no platform to ask.
  const offline = online.map((tool) => ({ ...tool, aliasesOf: undefined }));
  return {
    name: "chat",
    tools({ place }) {
      const platform = host.platform(place.platform);
      // Such as the terminal. Commands that only list the tools have no platform at all.
      if (platform && !platform.channels) return { tools: [] };
      const names = host.settings.servers.map(({ name }) => name);
      const entries = host.settings.servers.filter(({ type }) => type === "chat");
      const tools = entries.flatMap(({ name: server, allowedTools }) =>
        (platform ? online : offline)
          .filter(({ name }) => allowedTools?.includes(name) ?? true)
          .map((tool) => ({ ...tool, id: `${server}/${tool.name}`, name: nameOf(prefixOf(server, names), tool.name) })),
      );
      return { tools };
    },
  };
}
