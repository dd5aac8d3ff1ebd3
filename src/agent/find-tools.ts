// Ranks tools by how well their definitions match a request, or a query that the model gives to `find_tools`.
import { LRUCache } from "lru-cache";
import type MiniSearch from "minisearch";
import { idFrom } from "../lib/ids.ts";
import { clip, oneLine } from "../lib/text.ts";
import { isBuiltin, isTeamTool, serverOf, type Tool } from "./tool.ts";

const FOUND = 5;
/** Shares of the best score. A match below `chance` is ignored, and a match above `tie` counts as equal to the best. */
const SHARE = { chance: 0.25, tie: 0.75 };
/**
 * Score multipliers. Of two team tools that match equally, the read is the safer choice. `rare` is for a tool in a
 * group.
 */
const WEIGHT = { teamsRead: 1.5, teamsWrite: 1.25, rare: 0.5 };
const QUERY_CHARS = 1000;
const PARAMETERS = { type: "object", properties: { query: { type: "string" } }, required: ["query"] };
const STOP_WORDS = new Set(
  `a about an and any are as at back be been but by can could did do does down for from give has have here how i if in is it its may me my
  no not of on one only or our out please s so such t than that the their them then there these they this to up us was we were what when
  which who will with would you your`.split(/\s+/),
);

/**
 * Matches words, and the symbols that show a value's kind: an id's prefix (T-), a sign between numbers (: or *), and a
 * channel's #. An example in a tool's description thus matches any value of the same kind.
 */
const TERM = /\p{L}+-(?=\d)|\p{L}[\p{L}\p{M}\p{N}]*|(?<=[\d)] ?)[:*/+^%]|#(?=\p{L})/gu;
const WEEKDAY = /^(mon|tues|wednes|thurs|fri|satur|sun)day/i;

const indexes = new LRUCache<string, MiniSearch>({ max: 8 });

/** The names of the arguments, with their descriptions and choices. */
const argumentWords = ({ parameters }: Tool): string =>
  Object.entries(parameters.properties ?? {})
    .flatMap(([name, schema]) => [name, Object(schema).description, Object(schema).enum].flat())
    .join(" ");

async function indexOf(tools: Tool[]): Promise<MiniSearch> {
  const documents = tools.map((tool, id) => ({
    id,
    name: tool.name,
    description: tool.description,
    parameters: argumentWords(tool),
  }));
  const key = idFrom(JSON.stringify(documents));
  const known = indexes.get(key);
  if (known) return known;

  const [{ default: MiniSearch }, { stemmer }] = await Promise.all([import("minisearch"), import("stemmer")]);
  const index = new MiniSearch({
    fields: ["name", "description", "parameters"],
    tokenize: (text) => text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(TERM) ?? [],
    processTerm: (term) => (STOP_WORDS.has(term.toLowerCase()) ? null : stemmer(term.replace(WEEKDAY, "weekday"))),
    searchOptions: {
      boost: { name: 2, parameters: 0.5 },
      prefix: (term) => term.length > 3,
      fuzzy: (term) => term.length > 6 && 0.15,
    },
  });
  await index.addAllAsync(documents, { chunkSize: 200 });
  indexes.set(key, index);
  return index;
}

function weightOf(tool?: Tool): number {
  const teams = tool?.readOnly ? WEIGHT.teamsRead : WEIGHT.teamsWrite;
  return (tool && isTeamTool(tool) ? teams : 1) * (tool?.group ? WEIGHT.rare : 1);
}

type Hit = { tool: Tool; score: number; words: string[] };

async function rank(tools: Tool[], query: string): Promise<Hit[]> {
  const index = await indexOf(tools);
  return index
    .search(query.slice(0, QUERY_CHARS), { boostDocument: (id) => weightOf(tools[id]) })
    .flatMap(({ id, score, queryTerms: words }) => (tools[id] ? { tool: tools[id], score, words } : []));
}

/** The best matches first. */
export const searchTools = async (tools: Tool[], query: string): Promise<Tool[]> =>
  (await rank(tools, query)).slice(0, FOUND).map(({ tool }) => tool);

/**
 * The tools that best fit a request. A request may have several parts, such as when and what, so the list starts with
 * each tool that matches a word which no better tool matches. The team's other matches follow. Other built-in tools
 * would only distract the model.
 */
export async function fitTools(tools: Tool[], request: string): Promise<Tool[]> {
  const hits = await rank(tools, request);
  const best = hits[0]?.score ?? 0;
  const matched = new Set<string>();
  const leading = hits.filter(({ tool, score, words }) => {
    const fresh = words.filter((word) => !matched.has(word));
    if (score < best * SHARE.tie && (score * fresh.length) / words.length < best * SHARE.chance) return false;
    // A tool in a group claims no words, so that it cannot displace an ordinary tool.
    if (!tool.group) for (const word of fresh) matched.add(word);
    return true;
  });
  const others = hits.filter(({ tool }) => isTeamTool(tool));
  return [...new Set([...leading.slice(0, FOUND), ...others.slice(0, FOUND)].map(({ tool }) => tool))];
}

/**
 * `find_tools` only lists its matches. `tools-in-view.ts` finds the call in the history, and offers the matching tools.
 */
export function findTools(tools: Tool[]): Tool {
  const servers = clip([...new Set(tools.filter((tool) => !isBuiltin(tool)).map(serverOf))].join(", "), 600);
  return {
    id: "builtin/find_tools",
    name: "find_tools",
    quiet: true,
    description: `Load more tools, if none of these can do the job.${servers && ` Servers: ${servers}.`}`,
    parameters: PARAMETERS,
    readOnly: true,
    trusted: true,
    policy: "allow",
    async run({ query }) {
      const found = await searchTools(tools, String(query ?? ""));
      if (!found.length) return { outcome: "ok", text: "No tool matches. Give English words for what it should do." };
      const lines = found.map(({ name, description }) => `${name}: ${clip(oneLine(description), 200)}`);
      return { outcome: "ok", text: ["You can now call:", ...lines].join("\n") };
    },
  };
}
