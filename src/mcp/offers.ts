import type { Tool as ListedTool, Resource, ResourceTemplate } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import type { Work } from "./calls/call.ts";
import type { Traits } from "./servers/profile.ts";

/** A tool before it is tied to a task. */
export interface Offer {
  /** Its name on its server. */
  tool: string;
  traits: Traits;
  work(args: JsonObject): Work;
}

const text = (value: string): JsonObject => ({ content: [{ type: "text", text: value }] });
const reads = (description: string, properties: JsonObject, required: string[] = []): Traits => ({
  description,
  parameters: { type: "object", properties, required },
  readOnly: true,
  policy: "allow",
});

export function toolOffer(tool: ListedTool): Offer {
  const { name, description, title, inputSchema, annotations } = tool;
  const readOnly = annotations?.readOnlyHint === true;
  return {
    tool: name,
    traits: {
      description: String(description ?? title ?? ""),
      parameters: inputSchema && typeof inputSchema === "object" ? inputSchema : { type: "object", properties: {} },
      readOnly,
      policy: readOnly && annotations.openWorldHint !== true ? "allow" : "ask",
    },
    work: (args) => (send) => send("tools/call", { name, arguments: args }, tool),
  };
}

const listResources =
  ({ cursor }: JsonObject): Work =>
  async (send) => {
    // A server may serve only one of the two lists.
    const [page, patterns] = await Promise.allSettled([
      send("resources/list", cursor ? { cursor } : {}),
      cursor ? Promise.reject() : send("resources/templates/list", {}),
    ]);
    if (page.status === "rejected" && patterns.status === "rejected") throw page.reason;
    const { resources = [], nextCursor } = page.status === "fulfilled" ? page.value : {};
    const { resourceTemplates = [] } = patterns.status === "fulfilled" ? patterns.value : {};
    const lines = ([resources, resourceTemplates].flat() as Partial<Resource & ResourceTemplate>[]).map((item) =>
      [item.uri ?? item.uriTemplate, item.title ?? item.name, item.description].filter(Boolean).join(" | "),
    );
    return text([...lines, ...(nextCursor ? [`There are more: pass the cursor ${nextCursor}`] : [])].join("\n"));
  };

export const resourceOffers = (server: string): Offer[] => [
  {
    tool: "list_resources",
    traits: reads(`List the documents and data of ${server}.`, { cursor: { type: "string" } }),
    work: listResources,
  },
  {
    tool: "read_resource",
    traits: reads(`Read a resource of ${server}.`, { uri: { type: "string" } }, ["uri"]),
    work:
      ({ uri }) =>
      async (send) => {
        const { contents = [] } = await send("resources/read", { uri });
        return { content: [contents].flat().map((resource) => ({ type: "resource", resource })) };
      },
  },
];

/** Connecting is all that it does: that asks for the sign-in, and afterwards reads the list. */
export const signInOffer = (server: string): Offer => ({
  tool: "sign_in",
  traits: reads(`Sign in to ${server}. Call this when you need ${server} and have no other tool of it.`, {}),
  work: () => async () => text(`Signed in. The tools of ${server} are available now.`),
});
