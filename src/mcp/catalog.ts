import { createHash } from "node:crypto";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Tool as ListedTool, Prompt } from "@modelcontextprotocol/sdk/types.js";
import { SignInNeeded } from "../agent/tool.ts";
import { idFrom } from "../lib/ids.ts";
import { LIMITS } from "../lib/limits.ts";
import { clip, mask } from "../lib/text.ts";
import type { Connection } from "./transport/connection.ts";
import { Refused, TASKS_EXTENSION } from "./transport/session.ts";

/** A server's tools, prompts and instructions. Immutable, so that the tools made from a catalog can be cached. */
export interface Catalog {
  tools: ListedTool[];
  /** The server has more tools than the limit. */
  cut: boolean;
  prompts: Prompt[];
  hasResources: boolean;
  instructions?: string;
  /** See `Session.omitted`. */
  omitted?: string[];
  /** A hash of the other fields. */
  digest: string;
}

const INSTRUCTION_CHARS = 4000;
const MAX_PROMPTS = 200;
const DIGEST_BATCH = 200;

/** Reads every page of a list, up to `limit` items. The items are sorted by name, without duplicates. */
async function readAll<T extends { name: string }>(
  connection: Connection,
  list: "tools" | "prompts",
  limit: number,
  signal: AbortSignal,
): Promise<{ items: T[]; cut: boolean }> {
  const found = new Map<string, T>();
  const cursors = new Set<unknown>([undefined, null]);
  let cursor: unknown;
  do {
    cursors.add(cursor);
    const reading = connection.request(`${list}/list`, cursor === undefined ? {} : { cursor }, { signal });
    // "" is a valid cursor, but some older servers send it on the last page and then refuse it.
    const page = (await (cursor === "" ? reading.catch(unlessRefused) : reading)) ?? {};
    await yieldTurn();
    for (const item of Array.isArray(page[list]) ? (page[list] as T[]) : []) {
      if (typeof item?.name === "string" && !found.has(item.name)) found.set(item.name, item);
    }
    cursor = page.nextCursor;
  } while (!cursors.has(cursor) && found.size <= limit && cursors.size <= limit);
  const items = [...found.values()].slice(0, limit).sort((a, b) => (a.name < b.name ? -1 : 1));
  return { items, cut: found.size > limit };
}

/** Many servers declare a capability and then refuse its list. Their tools must still be offered. */
function unlessRefused(error: unknown): undefined {
  if (!(error instanceof Refused || error instanceof SignInNeeded)) throw error;
}

async function hasResources(connection: Connection, signal: AbortSignal): Promise<boolean> {
  const lists = { "resources/list": "resources", "resources/templates/list": "resourceTemplates" };
  for (const [method, key] of Object.entries(lists)) {
    const items = (await connection.request(method, {}, { signal }).catch(unlessRefused))?.[key];
    if (Array.isArray(items) && items.length > 0) return true;
  }
  return false;
}

export async function readCatalog(connection: Connection, signal: AbortSignal): Promise<Catalog> {
  const { capabilities, instructions, omitted } = connection.server;
  // Some servers have tools without declaring them.
  const listing = readAll<ListedTool>(connection, "tools", LIMITS.toolsPerServer, signal);
  const tools = await listing.catch((error: unknown) => {
    if (capabilities.tools || !(error instanceof Refused)) throw error;
  });
  const [prompts, resources] = await Promise.all([
    capabilities.prompts && readAll<Prompt>(connection, "prompts", MAX_PROMPTS, signal).catch(unlessRefused),
    capabilities.resources && hasResources(connection, signal),
  ]);
  // Some servers describe a tool with the address or key that they were given.
  const { secrets } = connection;
  const masked = <T extends { description?: string }>(item: T): T =>
    typeof item.description === "string" ? { ...item, description: mask(item.description, secrets) } : item;
  const hasTasks = capabilities.tasks?.requests?.tools?.call ?? capabilities.extensions?.[TASKS_EXTENSION];
  const content = {
    tools: (tools?.items ?? []).filter((tool) => hasTasks || tool.execution?.taskSupport !== "required").map(masked),
    cut: tools?.cut ?? false,
    prompts: prompts?.items.map(masked) ?? [],
    hasResources: resources ?? false,
    instructions: instructions && clip(mask(instructions, secrets).trim(), INSTRUCTION_CHARS),
    omitted: omitted?.map((why) => mask(why, secrets)),
  };
  return { ...content, digest: await digestOf(content) };
}

/** Hashes the tools in batches, since serialising thousands of schemas at once would stall the event loop. */
async function digestOf({ tools, ...rest }: Omit<Catalog, "digest">): Promise<string> {
  const hash = createHash("sha256").update(JSON.stringify(rest));
  for (let from = 0; from < tools.length; from += DIGEST_BATCH) {
    await yieldTurn();
    hash.update(JSON.stringify(tools.slice(from, from + DIGEST_BATCH)));
  }
  return hash.digest("base64url");
}

/** For a server whose `tools/list` was saved earlier. */
export const catalogOf = (tools: object[]): Catalog => {
  const content = { tools: tools as ListedTool[], cut: false, prompts: [], hasResources: false };
  return { ...content, digest: idFrom(JSON.stringify(content)) };
};
