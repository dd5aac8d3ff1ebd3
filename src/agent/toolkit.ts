// Gathers the tools and the system prompt for a step from all of an agent's toolboxes.

import { setTimeout as sleep } from "node:timers/promises";
import { ThreadlingError } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import { ENGLISH } from "../lib/language.ts";
import { unlessAborted } from "../lib/time.ts";
import type { Callable } from "./arguments.ts";
import { readMore } from "./excerpts.ts";
import { EXIT_TOOLS, exitToolsUnder } from "./exits.ts";
import { findTools } from "./find-tools.ts";
import { withGroups } from "./groups.ts";
import type { ToolDefinition } from "./model.ts";
import { about, CONVENTIONS, inert, tag } from "./prompt.ts";
import { isDenied, isWithheld, type ToolRule } from "./rules.ts";
import type { Scope } from "./scope.ts";
import type { Session, SessionState } from "./session.ts";
import { holdInPrompt, type Sourced } from "./sources.ts";
import { isBuiltin, serverOf, type Tool, type Toolbox, type Toolkit } from "./tool.ts";
import { toolsInView } from "./tools-in-view.ts";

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

/** Every tool that the rules do not deny. Of two with one name, the first stays, unless it is built in. */
export async function openToolkit(
  agent: ToolConfig,
  session: Pick<Session, "scope" | "readText">,
): Promise<Required<Toolkit>> {
  const { scope } = session;
  const { rules } = agent;
  /** Instructions that come with tools would send the model after them, though the rules hide them all. */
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

/** The same toolbox with each tool changed, or left out. A tool is changed once, so that a step costs little. */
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

/** A tool that has chosen an id of its own keeps it. */
export const asBuiltin = (tool: Tool): Tool =>
  serverOf(tool) === "local" ? { ...tool, id: `builtin/${tool.name}` } : tool;

/** `own` has the toolboxes' tools, and `tools` also those that load them. */
async function openFor(agent: ToolConfig, session: Session): Promise<Required<Toolkit> & { own: Tool[] }> {
  const kit = await openToolkit(agent, session);
  const own = kit.tools;
  return { ...kit, own, tools: [...own, ...withGroups(own, session.state).opener, findTools(own)] };
}

/** Opens a toolkit again and again, until every server has started or failed, or it holds a wanted tool. */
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
) => whenStarted(() => unlessAborted(signal, openFor(agent, session)), signal, isWanted);

/** A stored call that resumes after a restart waits for its server. */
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

/** Whether a tool that was not found may be back soon, since it is not denied and some server is down. */
export async function mayComeBack(agent: ToolConfig, session: Session, id: string): Promise<boolean> {
  return !isDenied(agent.rules, id) && (await openToolkit(agent, session)).problems.length > 0;
}

/** The step waits for servers that have yet to start. */
export type Starting = { type: "starting"; problems: string[] };

export interface Prepared {
  /** The same for every thread and person of a channel, so that they share a cached prefix. */
  system: string;
  /** The window is small, and not all tools fit. */
  isSmall: boolean;
  /** Opens the conversation: first what a channel's threads share, then what depends on the thread or the task. */
  context: string;
  tools: ToolDefinition[];
  /** Also the tools that the model is not sent. */
  callable: Callable[];
}

/** The system prompt and the tools for the next model request. */
export async function* prepareRequest(
  agent: ToolConfig & { instructions: Instructions },
  session: Session,
  signal: AbortSignal,
): AsyncGenerator<Starting, Prepared> {
  let kit = await unlessAborted(signal, openFor(agent, session));
  if (kit.starting) {
    yield { type: "starting", problems: kit.problems.map((text) => (session.language ?? ENGLISH).say(text)) };
    kit = await awaitTools(agent, session, signal);
  }
  noteRestarts(session, kit.tools);
  session.state.prompt ??= await unlessAborted(signal, openingPrompt(agent.toolboxes, session));
  const { system, context } = session.state.prompt;
  const instructions = await unlessAborted(signal, agent.instructions());
  // Written anew at each step, since a server may come back.
  const missing = kit.problems.length ? `Not available now:\n${kit.problems.join("\n")}` : "";
  const facts = paragraphs([instructions, missing]);
  const { scope } = session;
  const offers = await unlessAborted(signal, Promise.all(kit.own.map((tool) => tool.isOffered?.(scope) ?? true)));
  const useful = kit.own.filter((_, n) => offers[n]);
  const bound = (tool: Tool): Callable =>
    tool.pin ? { ...tool, pinned: (args) => tool.pin?.(args, scope) ?? args } : tool;
  const { tools, isSmall } = await toolsInView(exitToolsUnder(agent.rules), useful, session, agent.contextTokens);
  return {
    system: paragraphs([agent.prompt, CONVENTIONS, ...kit.instructions, system]),
    isSmall,
    context: [context, facts && about(facts)].filter(Boolean).join("\n"),
    tools,
    callable: [...EXIT_TOOLS, ...kit.tools.map(bound)],
  };
}

/** The prompts that are functions, which are asked once for a conversation. */
export const fixedPrompt = async (toolboxes: readonly Toolbox[], scope: Scope): Promise<string> =>
  paragraphs(await Promise.all(toolboxes.map(({ prompt }) => (typeof prompt === "function" ? prompt(scope) : ""))));

async function openingPrompt(
  toolboxes: readonly Toolbox[],
  session: Session,
): Promise<Required<SessionState>["prompt"]> {
  const { scope } = session;
  const [system, given] = await Promise.all([
    fixedPrompt(toolboxes, scope),
    Promise.all(toolboxes.map((toolbox) => toolbox.context?.(scope))),
  ]);
  const parts = given.flatMap((part) => part || []);
  for (const { sources } of parts) holdInPrompt(session, sources);
  return { system, context: parts.map(({ text }) => tag("context", {}, inert(text))).join("\n") };
}

/** Gives the text that depends on the task. */
export type Instructions = () => Promise<string>;

/** For one run. It asks the toolboxes once, and again when someone else's words have come. */
export function instructionsFor(toolboxes: readonly Toolbox[], session: Session): Instructions {
  let loaded: { steered: boolean; text: string } | undefined;
  return async () => {
    // The texts themselves may bring someone else's words.
    for (let { scope } = session; loaded?.steered !== scope.steered; { scope } = session) {
      const given = await Promise.all(toolboxes.map((toolbox) => toolbox.instructions?.(scope)));
      const parts = given.map((part) => (part && typeof part === "object" ? part : { text: part ?? "", sources: [] }));
      holdNewInstructions(session, parts);
      loaded = { steered: scope.steered, text: paragraphs(parts.map(({ text }) => text)) };
    }
    return loaded.text;
  };
}

/** A text that the last run had too brings no new words, so it ends no grant. */
function holdNewInstructions(session: Session, parts: Sourced[]): void {
  const { state } = session;
  const sourced = new Map(parts.flatMap((part) => (part.sources.length ? [[idFrom(JSON.stringify(part)), part]] : [])));
  for (const [id, { sources }] of sourced) if (!state.instructed?.includes(id)) holdInPrompt(session, sources);
  state.instructed = sourced.size ? [...sourced.keys()] : undefined;
}

export const paragraphs = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n\n");

/** Remembers which process holds this conversation's state, such as its browser's pages. */
export function noteInstance({ state }: Session, tool: Tool): void {
  const instance = tool.instance?.();
  if (instance) state.instances = { [serverOf(tool)]: instance, ...state.instances };
}

/** A call that was chosen for the old process, such as a click on its page, must not run on the new one. */
export function wasRestarted({ state }: Session, tool: Tool): boolean {
  const known = tool.instance && state.instances?.[serverOf(tool)];
  return known !== undefined && known !== tool.instance?.();
}

/** Tells the model, once, of each such process that is gone. */
function noteRestarts(session: Session, tools: Tool[]): void {
  for (const server of new Set(tools.filter((tool) => wasRestarted(session, tool)).map(serverOf))) {
    delete session.state.instances?.[server];
    const text = `The ${server} server was restarted. What it held, such as open pages, is gone.`;
    session.append({ kind: "notice", text });
  }
}
