import { idFrom } from "../lib/ids.ts";
import { unlessAborted } from "../lib/time.ts";
import type { Callable } from "./arguments.ts";
import { EXIT_TOOLS, exitToolsUnder } from "./exits.ts";
import type { ToolDefinition } from "./model.ts";
import { about, CONVENTIONS, inert, tag } from "./prompt.ts";
import { noteRestarts } from "./restarts.ts";
import type { Session, SessionState } from "./session.ts";
import { holdInPrompt, type Sourced } from "./sources.ts";
import type { Tool, Toolbox } from "./tool.ts";
import { awaitTools, fixedPrompt, openCallable, paragraphs, type ToolConfig } from "./toolkit.ts";
import { toolsInView } from "./tools-in-view.ts";

/** The step waits for servers that have yet to start. */
export type Starting = { type: "starting"; problems: string[] };

export interface Prepared {
  /** The same for every thread and person of a channel, so that they share a cached prefix. */
  system: string;
  /** The context window is small and not all tools fit, so `toPrompt` uses its layout for small models. */
  isSmall: boolean;
  /** Opens the conversation: first what a channel's threads share, then what depends on the thread or the task. */
  context: string;
  tools: ToolDefinition[];
  /** Every tool that the reply may call, including those whose definitions are not sent. */
  callable: Callable[];
}

/** The system prompt and the tools for the next model request. */
export async function* prepareRequest(
  agent: ToolConfig & { instructions: Instructions },
  session: Session,
  signal: AbortSignal,
): AsyncGenerator<Starting, Prepared> {
  let kit = await unlessAborted(signal, openCallable(agent, session));
  if (kit.starting) {
    yield { type: "starting", problems: kit.problems.map((text) => session.language.say(text)) };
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

/** Caches the toolboxes' instructions for one run. They are loaded again when the task becomes `steered`. */
export function instructionsFor(toolboxes: readonly Toolbox[], session: Session): Instructions {
  let loaded: { steered: boolean; text: string } | undefined;
  return async () => {
    // A loop, since the instructions' own sources may make the task `steered`.
    for (let { scope } = session; loaded?.steered !== scope.steered; { scope } = session) {
      const given = await Promise.all(toolboxes.map((toolbox) => toolbox.instructions?.(scope)));
      const parts = given.map((part) => (part && typeof part === "object" ? part : { text: part ?? "", sources: [] }));
      holdNewInstructions(session, parts);
      loaded = { steered: scope.steered, text: paragraphs(parts.map(({ text }) => text)) };
    }
    return loaded.text;
  };
}

/** Records the sources of new instructions only. Recording an unchanged text again would end grants. */
function holdNewInstructions(session: Session, parts: Sourced[]): void {
  const { state } = session;
  const sourced = new Map(parts.flatMap((part) => (part.sources.length ? [[idFrom(JSON.stringify(part)), part]] : [])));
  for (const [id, { sources }] of sourced) if (!state.instructed?.includes(id)) holdInPrompt(session, sources);
  state.instructed = sourced.size ? [...sourced.keys()] : undefined;
}
