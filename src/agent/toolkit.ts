// Gathers the tools of all of an agent's toolboxes, and finds a tool by its name.

import { setTimeout as sleep } from "node:timers/promises";
import { ThreadlingError } from "../lib/errors.ts";
import { unlessAborted } from "../lib/time.ts";
import { readMore } from "./excerpts.ts";
import { EXIT_TOOLS } from "./exits.ts";
import { findTools } from "./find-tools.ts";
import { withGroups } from "./groups.ts";
import { isWithheld, type ToolRule } from "./rules.ts";
import type { Scope } from "./scope.ts";
import type { Session } from "./session.ts";
import { isBuiltin, serverOf, type Tool, type Toolbox, type Toolkit } from "./tool.ts";

export interface ToolConfig {
  prompt: string;
  toolboxes: readonly Toolbox[];
  rules: readonly ToolRule[];
  /** Masked in every result. */
  secrets: readonly string[];
  vision: boolean;
  contextTokens: number;
  /** Applied to each tool that is about to be called, the agent's own included. */
  wrapTool?(tool: Tool): Tool;
}

/** The names of the tools that every agent has. */
export const AGENT_TOOLS = [...EXIT_TOOLS.map(({ name }) => name), "read_more", "find_tools", "open_tools"];

const POLL_MS = 100;

/** The model calls a tool by its name, so two must not share one. */
export function assertUniqueNames(toolboxes: readonly (Toolbox & { name: string })[]): void {
  const sources = new Map(AGENT_TOOLS.map((name) => [name, "the agent itself"]));
  for (const { name: source, tools } of toolboxes) {
    for (const { name } of Array.isArray(tools) ? tools : []) {
      const where = `in ${sources.get(name)} and in ${source}`;
      if (sources.has(name))
        throw new ThreadlingError("options", `Two tools are named ${name}, ${where}.`, "Rename one.");
      sources.set(name, source);
    }
  }
}

/**
 * Every tool that the rules do not deny. Of two with the same name the first wins, but a built-in tool always yields.
 */
export async function openToolkit(
  agent: ToolConfig,
  session: Pick<Session, "scope" | "readText">,
): Promise<Required<Toolkit>> {
  const { scope } = session;
  const { rules } = agent;
  /**
   * Drops a toolkit's instructions if the rules hide all its tools, since the model would otherwise try to call them.
   */
  async function open(toolbox: Toolbox): Promise<Toolkit> {
    const kit = await kitOf(toolbox, scope);
    const isHidden = kit.instructions && kit.tools.length && kit.tools.every((tool) => isWithheld(rules, tool));
    return isHidden && typeof toolbox.prompt !== "string" ? { ...kit, instructions: [] } : kit;
  }
  const kit = joinKits(await Promise.all(agent.toolboxes.map(open)));
  const names = new Set<string>();
  const teams = new Set(kit.tools.flatMap((tool) => (isBuiltin(tool) ? [] : tool.name)));
  const given = kit.tools.filter((tool) => !isBuiltin(tool) || !teams.has(tool.name));
  const tools = [readMore(session.readText.bind(session), agent.contextTokens), ...given]
    .filter(({ name }) => !names.has(name) && names.add(name))
    .map(
      (tool): Tool => (tool.asksIfTainted && (scope.tainted || scope.unattended) ? { ...tool, policy: "ask" } : tool),
    );
  return { ...kit, tools: tools.filter((tool) => !isWithheld(rules, tool)) };
}

export const joinKits = (kits: Toolkit[]): Required<Toolkit> => ({
  tools: kits.flatMap((kit) => kit.tools),
  instructions: kits.flatMap((kit) => kit.instructions ?? []),
  problems: kits.flatMap((kit) => kit.problems ?? []),
  starting: kits.some((kit) => kit.starting),
});

export async function kitOf({ tools = [], prompt }: Toolbox, scope: Scope): Promise<Toolkit> {
  const kit = Array.isArray(tools) ? { tools } : await tools(scope);
  return typeof prompt === "string" ? { ...kit, instructions: [prompt, ...(kit.instructions ?? [])] } : kit;
}

/** The toolbox with each tool changed or left out. `change` runs once for each tool, and not at every step. */
export function mapTools<Box extends Toolbox>(toolbox: Box, change: (tool: Tool) => Tool | undefined): Box {
  const changed = new WeakMap<Tool, Tool[]>();
  const mapAll = (tools: Tool[]): Tool[] =>
    tools.flatMap((tool) => {
      if (!changed.has(tool)) changed.set(tool, [change(tool) ?? []].flat());
      return changed.get(tool) ?? [];
    });
  const { tools = [] } = toolbox;
  const value: Toolbox["tools"] = Array.isArray(tools)
    ? mapAll(tools)
    : async (scope) => {
        const kit = await tools.call(toolbox, scope);
        return { ...kit, tools: mapAll(kit.tools) };
      };
  // Not a copy, which would read the toolbox's getters only once.
  return Object.create(toolbox, { tools: { value } });
}

/** Turns the id `local/NAME` into `builtin/NAME`. Any other id stays. */
export const asBuiltin = (tool: Tool): Tool =>
  serverOf(tool) === "local" ? { ...tool, id: `builtin/${tool.name}` } : tool;

/** `own` has the toolboxes' tools. `tools` also has `open_tools` and `find_tools`. */
export async function openCallable(agent: ToolConfig, session: Session): Promise<Required<Toolkit> & { own: Tool[] }> {
  const kit = await openToolkit(agent, session);
  const own = kit.tools;
  return { ...kit, own, tools: [...own, ...withGroups(own, session.state).opener, findTools(own)] };
}

/** Polls a toolkit until every server has started or failed, or until a wanted tool is there. */
export async function whenStarted<Kit extends Toolkit>(
  open: () => Promise<Kit>,
  signal?: AbortSignal,
  isWanted: (tool: Tool) => boolean = () => false,
): Promise<Kit> {
  while (true) {
    const kit = await open();
    if (!kit.starting || kit.tools.some(isWanted)) return kit;
    await sleep(POLL_MS, undefined, { signal });
  }
}

export const awaitTools = (
  agent: ToolConfig,
  session: Session,
  signal: AbortSignal,
  isWanted?: (tool: Tool) => boolean,
) => whenStarted(() => unlessAborted(signal, openCallable(agent, session)), signal, isWanted);

/** Waits for servers that are still starting, since a stored call may resume right after a restart. */
export async function findTool(
  agent: ToolConfig,
  session: Session,
  name: string,
  signal: AbortSignal,
): Promise<Tool | undefined> {
  const isWanted = (tool: Tool): boolean => tool.name === name;
  const tool = (await awaitTools(agent, session, signal, isWanted)).tools.find(isWanted);
  return tool && (agent.wrapTool?.(tool) ?? tool);
}

/** Whether a tool that `findTool` did not find may be back soon: some server is down, and no rule is what hides the tool. */
export async function mayComeBack(agent: ToolConfig, session: Session, name: string): Promise<boolean> {
  const { tools, problems } = await openToolkit({ ...agent, rules: [] }, session);
  return problems.length > 0 && !tools.some((tool) => tool.name === name);
}

/** The prompts that are functions, which are asked once for a conversation. */
export const fixedPrompt = async (toolboxes: readonly Toolbox[], scope: Scope): Promise<string> =>
  paragraphs(await Promise.all(toolboxes.map(({ prompt }) => (typeof prompt === "function" ? prompt(scope) : ""))));

export const paragraphs = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n\n");
