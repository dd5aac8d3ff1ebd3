// With hundreds of tools, the model is sent a search for them and not their definitions.
import { LIMITS } from "../lib/limits.ts";
import { clip, oneLine } from "../lib/text.ts";
import { serverOf, type Tool } from "./tool.ts";

const FOUND = 5;
const MOST_LOADED = 40;
const PARAMETERS = { type: "object", properties: { query: { type: "string" } }, required: ["query"] };
const FILLER = new Set(
  "a an and are for from i in is it me my of on or our please that the this to we what with".split(" "),
);

/** Too many to send with each request. */
export const needsSearch = (tools: Tool[]): boolean =>
  tools.length > LIMITS.offeredTools ||
  JSON.stringify(tools.map(({ name, description, parameters }) => [name, description, parameters])).length >
    LIMITS.offeredToolBytes;

/** The best matches first. */
export async function searchTools(tools: Tool[], query: string): Promise<Tool[]> {
  const [{ default: MiniSearch }, { stemmer }] = await Promise.all([import("minisearch"), import("stemmer")]);
  const index = new MiniSearch({
    fields: ["name", "description", "parameters"],
    tokenize: (text) => text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").split(/[^\p{L}\p{N}]+/u),
    processTerm: (term) => (FILLER.has(term.toLowerCase()) ? null : stemmer(term)),
    searchOptions: { boost: { name: 2, parameters: 0.5 }, prefix: (term) => term.length > 3, fuzzy: 0.15 },
  });
  await index.addAllAsync(
    tools.map((tool, id) => ({
      id,
      name: tool.id,
      description: tool.description,
      parameters: Object.keys(tool.parameters.properties ?? {}).join(" "),
    })),
    { chunkSize: 200 },
  );
  return index
    .search(query.slice(0, 500))
    .slice(0, FOUND)
    .flatMap(({ id }) => tools[id] ?? []);
}

/** Searches `tools`, and adds what it finds to `state.loaded`. */
export const findTools = (tools: Tool[], state: { loaded?: string[] }): Tool => ({
  id: "builtin/find_tools",
  name: "find_tools",
  description: `Find and load more tools, by keywords for what you need to do. Servers: ${clip([...new Set(tools.map(serverOf))].join(", "), 600)}.`,
  parameters: PARAMETERS,
  readOnly: true,
  trusted: true,
  policy: "allow",
  async run({ query }) {
    const found = await searchTools(tools, String(query ?? ""));
    if (!found.length) return { outcome: "ok", text: "No tool matches. Try other words." };
    state.loaded = [...new Set([...(state.loaded ?? []), ...found.map(({ name }) => name)])].slice(-MOST_LOADED);
    const lines = found.map(({ name, description }) => `${name}: ${clip(oneLine(description), 200)}`);
    return { outcome: "ok", text: ["You can now call:", ...lines].join("\n") };
  },
});
