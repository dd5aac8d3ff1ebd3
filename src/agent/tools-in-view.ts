// Chooses the tools whose definitions the model is sent. Any other tool can be called all the same.
import { extname } from "node:path";
import { LIMITS } from "../lib/limits.ts";
import { findTools, fitTools, searchTools } from "./find-tools.ts";
import { withGroups } from "./groups.ts";
import { type Entry, isRequest, type MessageEntry } from "./history.ts";
import type { ToolDefinition } from "./model.ts";
import type { Session } from "./session.ts";
import { isBuiltin, isTeamTool, serverOf, type Tool } from "./tool.ts";

/** A tenth of the window, at four bytes a token. */
const BYTES_PER_WINDOW_TOKEN = 0.4;
/** What a provider's format adds to a tool's name, description and schema. */
const WRAPPER_BYTES = 74;
/** A smaller context window is taken to mean a small model, which tends to call whatever tool it is shown. */
export const SMALL_WINDOW = 16_000;
const MOST_LOADED = 40;
/** This many of the most recently loaded tools rank above the tools that the thread has used. */
const NEWEST = 5;
/** With more team tools than this, none is offered just to fill the room, since a blind choice would miss. */
const FEW = 30;
const REQUEST_CHARS = 500;

/** Cached, since each step measures every tool again. */
const schemaBytes = new WeakMap<object, number>();

function bytesOfTool({ name, description, parameters }: ToolDefinition): number {
  const bytes = schemaBytes.get(parameters) ?? Buffer.byteLength(JSON.stringify(parameters));
  schemaBytes.set(parameters, bytes);
  return Buffer.byteLength(name + description) + bytes + WRAPPER_BYTES;
}

const bytesOf = (tools: readonly ToolDefinition[]): number => tools.reduce((sum, tool) => sum + bytesOfTool(tool), 0);

/** `always` has the exit tools. While all fit, the order is always the same, so that providers' caches hit. */
export async function toolsInView(
  always: ToolDefinition[],
  tools: Tool[],
  session: Session,
  contextTokens: number,
): Promise<{ tools: ToolDefinition[]; isSmall: boolean }> {
  const budget = contextTokens * BYTES_PER_WINDOW_TOKEN;
  const all = [...always, ...withGroups(tools, session.state).offered];
  const added = tools.filter((tool) => !isBuiltin(tool) && !tool.group);
  const isOverLimits = added.length > LIMITS.offeredTools || bytesOf(added) > LIMITS.offeredToolBytes;
  if (!isOverLimits && bytesOf(all) <= budget) return { tools: all, isSmall: false };

  const isSmall = contextTokens < SMALL_WINDOW;
  // A small model gets no exit tools: it would use them to repeat the request, or to claim that it is done. A plain
  // reply can ask or answer too. Only an unattended task keeps `task_complete`, to end without posting.
  const exits = always.filter(({ name }) => !isSmall || (name === "task_complete" && session.scope.unattended));
  const fixed = [...exits, findTools(tools)];
  const wanted = await updateLoaded(tools, session);
  const leading = [...tools.filter((tool) => tool.alwaysInView), ...wanted];
  // Unrelated tools only distract a small model, so it gets them only if no tool matches the request.
  const isNarrow = isSmall && wanted.length > 0;
  const related = relatedTo(wanted, tools, isNarrow ? 0 : FEW).filter((tool) => tool.readOnly || !isNarrow);
  const ranked = new Set([
    ...tools.filter(({ id }) => id === "builtin/read_more" && session.history.some(holdsExcerpt)),
    ...leading.slice(0, NEWEST),
    ...usedIn(session.history, tools),
    ...leading,
    ...related,
    ...tools.filter((tool) => !isSmall && !isTeamTool(tool) && !tool.group),
  ]);

  // The best match of `find_tools` is offered even if it exceeds the room, or it could never be seen.
  const needed = hasJustSearched(session.history) ? wanted[0] : undefined;
  const chosen = new Map<Tool, ToolDefinition>();
  let room = Math.min(budget, LIMITS.offeredToolBytes) - bytesOf(fixed);
  for (const tool of ranked) {
    const definition = isSmall ? withoutRareArguments(tool) : tool;
    const bytes = bytesOf([definition]);
    if (tool !== needed && (bytes > room || fixed.length + chosen.size >= LIMITS.offeredTools)) continue;
    room -= bytes;
    chosen.set(tool, definition);
  }
  // A model in doubt picks an early tool. Calling a tool does not change the order, so that the provider's cache hits.
  const order = new Set([...leading, ...related, ...tools]);
  return { tools: [...[...order].flatMap((tool) => chosen.get(tool) ?? []), ...fixed], isSmall };
}

/**
 * The team's tools from the same servers as the `wanted` tools, or all team tools if there are at most `few`. A
 * server's tools work together, as when a read gives the id that a write takes, so reads go first.
 */
function relatedTo(wanted: Tool[], tools: Tool[], few: number): Tool[] {
  const teams = tools.filter((tool) => isTeamTool(tool) && !tool.group);
  const servers = new Set([...wanted.filter(isTeamTool), ...(teams.length <= few ? teams : [])].map(serverOf));
  const related = [...servers].flatMap((server) => teams.filter((tool) => serverOf(tool) === server));
  return related.slice(0, FEW).sort((a, b) => Number(b.readOnly) - Number(a.readOnly));
}

/** The tools that the conversation has called, newest first. */
function usedIn(history: readonly Entry[], tools: Tool[]): Tool[] {
  const names = history.flatMap((entry) => ("calls" in entry ? entry.calls.map(({ name }) => name) : []));
  return toolsNamed(tools, [...new Set(names.reverse())]);
}

function toolsNamed(tools: Tool[], names: string[]): Tool[] {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  return names.flatMap((name) => byName.get(name) ?? []);
}

function hasJustSearched(history: readonly Entry[]): boolean {
  const last = history.findLast((entry) => entry.kind === "reply" || isRequest(entry));
  return last?.kind === "reply" && last.calls.some(({ name }) => name === "find_tools");
}

function withoutRareArguments({ name, description, parameters, rareArguments }: Tool): ToolDefinition {
  const usual = Object.entries(parameters.properties ?? {}).filter(([key]) => !rareArguments?.includes(key));
  const properties = Object.fromEntries(usual);
  return { name, description, parameters: rareArguments ? { ...parameters, properties } : parameters };
}

/** Whether `read_more` has a text to read on in. */
const holdsExcerpt = (entry: Entry): boolean =>
  entry.kind === "message"
    ? [entry, ...(entry.files ?? []), ...(entry.quotes ?? [])].some(({ kept }) => kept)
    : entry.kind === "summary" || (entry.kind === "result" && Boolean(entry.kept));

/** The text that tools are matched against: the request's start, its files' extensions, and its first quote's start. */
const wordsOf = ({ text, files = [], quotes = [] }: MessageEntry): string =>
  [
    text.slice(0, REQUEST_CHARS),
    ...new Set(files.map(({ name }) => extname(name))),
    ...quotes.slice(0, 1).map((quote) => quote.text.slice(0, REQUEST_CHARS / 5)),
  ].join(" ");

/** Adds the tools that new requests and searches match to `state.loaded`. Returns all loaded tools, newest first. */
async function updateLoaded(tools: Tool[], session: Session): Promise<Tool[]> {
  const { history, offset = 0, state } = session;
  const load = (found: Pick<Tool, "name">[]): void => {
    const names = [...found.map(({ name }) => name), ...(state.loaded ?? []).toReversed()];
    state.loaded = [...new Set(names)].slice(0, MOST_LOADED).reverse();
  };
  for (const entry of history.slice(Math.max(0, (state.loadedUpTo ?? 0) - offset))) {
    if (isRequest(entry)) load(await fitTools(tools, wordsOf(entry)));
    for (const call of "calls" in entry ? entry.calls : []) {
      if (call.name === "find_tools") load(await searchTools(tools, String(call.args.query ?? "")));
      if (call.name === "open_tools") load(tools.filter(({ group }) => group && group.name === call.args.group));
    }
  }
  state.loadedUpTo = offset + history.length;
  return toolsNamed(tools, (state.loaded ?? []).toReversed());
}
