// Chooses the tools whose definitions the model is sent. Any other tool can be called all the same.
import { extname } from "node:path";
import { LIMITS } from "../lib/limits.ts";
import { findTools, fitTools, searchTools } from "./find-tools.ts";
import { withGroups } from "./groups.ts";
import { type Entry, isRequest, type MessageEntry } from "./history.ts";
import type { ToolDefinition } from "./model.ts";
import type { Session } from "./session.ts";
import { isBuiltin, isTeams, serverOf, type Tool } from "./tool.ts";

/** A tenth of the window, at four bytes a token. */
const BYTES_PER_WINDOW_TOKEN = 0.4;
/** What a provider's format adds around each definition. */
const WRAPPER_BYTES = 32;
const MOST_LOADED = 40;
/** Of more tools than this, a few that are chosen blindly would not be the right ones. */
const FEW = 30;
const REQUEST_CHARS = 500;

const bytesOf = (tools: readonly ToolDefinition[]): number =>
  tools.reduce(
    (sum, { name, description, parameters }) =>
      sum + Buffer.byteLength(JSON.stringify({ name, description, parameters })) + WRAPPER_BYTES,
    0,
  );

/** `always` has the exit tools. While all fit, the order is always the same, so that providers' caches hit. */
export async function toolsInView(
  always: ToolDefinition[],
  tools: Tool[],
  session: Session,
  contextTokens: number,
): Promise<ToolDefinition[]> {
  const budget = contextTokens * BYTES_PER_WINDOW_TOKEN;
  const all = [...always, ...withGroups(tools, session.state).offered];
  const added = tools.filter((tool) => !isBuiltin(tool) && !tool.group);
  const isOverLimits = added.length > LIMITS.offeredTools || bytesOf(added) > LIMITS.offeredToolBytes;
  if (!isOverLimits && bytesOf(all) <= budget) return all;

  // A small model in doubt calls it, with a summary of work that it has not done. A plain answer ends a task too.
  const ending = session.scope.unattended ? [] : always.filter(({ name }) => name === "task_complete");
  const fixed = [...always.filter((tool) => !ending.includes(tool)), findTools(tools)];
  const chosen = new Set<Tool>();
  let room = Math.min(budget, LIMITS.offeredToolBytes) - bytesOf(fixed);
  function take(group: Tool[], isNeeded = false): void {
    const fresh = group.filter((tool) => !chosen.has(tool));
    const bytes = bytesOf(fresh);
    if (!isNeeded && (bytes > room || fixed.length + chosen.size + fresh.length > LIMITS.offeredTools)) return;
    room -= bytes;
    for (const tool of fresh) chosen.add(tool);
  }

  const { wanted, asked } = await updateLoaded(tools, session);
  // Else a tool that is larger than the room could never be seen.
  take(wanted.slice(0, 1), asked);
  if (session.history.some(holdsExcerpt)) take(tools.filter(({ id }) => id === "builtin/read_more"));
  for (const tool of wanted) take([tool]);
  // A server's tools work together: one gives the id that the next takes.
  const teams = tools.filter(isTeams);
  const servers = [...new Set([...wanted, ...(teams.length <= FEW ? teams : [])].filter(isTeams).map(serverOf))];
  const related = servers.flatMap((server) => teams.filter((tool) => serverOf(tool) === server && !tool.group));
  // A write that has nothing to do with what is asked would only tempt. Reads go first: they find what writes need.
  const wantedServers = new Set(wanted.map(serverOf));
  const isAside = (tool: Tool): boolean => !tool.readOnly && wanted.length > 0 && !wantedServers.has(serverOf(tool));
  const next = related.filter((tool) => !isAside(tool)).slice(0, FEW);
  for (const tool of next.sort((a, b) => Number(b.readOnly) - Number(a.readOnly))) take([tool]);
  // All or none, since a model that sees only a few takes them for the ones to use.
  const usual = [...related.filter(isAside), ...tools.filter((tool) => !isTeams(tool) && !tool.group)];
  room -= bytesOf(ending);
  take(usual);
  const general = room >= 0 && usual.every((tool) => chosen.has(tool)) ? [...ending, ...fixed] : fixed;
  // A model in doubt takes an early tool, so those that fit go first, and servers that nothing asked for go last.
  const shown = tools.filter((tool) => chosen.has(tool));
  const unasked = shown.filter((tool) => isTeams(tool) && !wantedServers.has(serverOf(tool)));
  const fitting = shown.filter((tool) => !unasked.includes(tool));
  return [...fitting.filter(isTeams), ...fitting.filter((tool) => !isTeams(tool)), ...general, ...unasked];
}

/** Whether `read_more` has a text to read on in. */
const holdsExcerpt = (entry: Entry): boolean =>
  entry.kind === "message"
    ? [entry, ...(entry.files ?? []), ...(entry.quotes ?? [])].some(({ kept }) => kept)
    : entry.kind === "summary" || (entry.kind === "result" && Boolean(entry.kept));

/** An attached file counts by its ending, and a quote, such as a webhook's payload, by its start. */
const wordsOf = ({ text, files = [], quotes = [] }: MessageEntry): string =>
  [
    text.slice(0, REQUEST_CHARS),
    ...new Set(files.map(({ name }) => extname(name))),
    ...quotes.slice(0, 1).map((quote) => quote.text.slice(0, REQUEST_CHARS / 5)),
  ].join(" ");

/**
 * Adds to `state.loaded` what the entries since the last look ask for. `wanted` has the newest first, and `asked` says
 * that the model itself chose the first of them.
 */
async function updateLoaded(tools: Tool[], session: Session): Promise<{ wanted: Tool[]; asked: boolean }> {
  const { history, offset = 0, state } = session;
  const load = (found: Pick<Tool, "name">[]): void => {
    const names = [...found.map(({ name }) => name), ...(state.loaded ?? []).toReversed()];
    state.loaded = [...new Set(names)].slice(0, MOST_LOADED).reverse();
  };
  for (const entry of history.slice(Math.max(0, (state.loadedUpTo ?? 0) - offset))) {
    if (isRequest(entry)) load(await fitTools(tools, wordsOf(entry)));
    for (const call of "calls" in entry ? entry.calls : []) {
      if (call.name === "find_tools") load(await searchTools(tools, String(call.args.query ?? "")));
      else if (call.name === "open_tools") load(tools.filter(({ group }) => group && group.name === call.args.group));
      else load(tools.filter(({ name }) => name === call.name));
    }
  }
  state.loadedUpTo = offset + history.length;
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const wanted = (state.loaded ?? []).toReversed().flatMap((name) => byName.get(name) ?? []);
  const last = history.findLast((entry) => entry.kind === "reply" || isRequest(entry));
  return { wanted, asked: last?.kind === "reply" && last.calls.some(({ name }) => name === "find_tools") };
}
