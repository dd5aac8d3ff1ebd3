// Builds the agent for a place from the top-level settings, overridden by those of a named agent and of the channel.
import type { AgentConfig } from "../agent/loop.ts";
import type { ToolRule } from "../agent/rules.ts";
import type { Place, Scope } from "../agent/scope.ts";
import type { Toolbox } from "../agent/tool.ts";
import { paragraphs } from "../agent/toolkit.ts";
import type { Settings } from "../config/settings.ts";
import type { Models } from "../models/index.ts";

export interface Agents {
  /** `name` selects a named agent in place of the channel's agent. */
  at(place: Place, name?: string): AgentConfig;
}

export const DEFAULT_PROMPT = `You are a colleague in a team's chat. Do all that is asked. Look things up with tools, and \
never make up an id. People do not see tool results, so put the facts that they asked for in your answer, or say that you \
found nothing. Answer briefly, in Markdown and in the person's language. Cite messages and pages by their links.`;

/**
 * The named agent at a place, and its servers. An agent that was removed from the settings gets no servers, rather than
 * all.
 */
export function identityAt(settings: Settings, place: Place, name?: string): Pick<Scope, "agent" | "servers"> {
  const agent = name ?? settings.channels[place.channel]?.agent;
  return agent ? { agent, servers: (settings.agents[agent] ?? { servers: [] }).servers } : {};
}

/** The first match wins: locked rules, then the channel's, the named agent's and the top-level ones. */
export function rulesAt(settings: Settings, place: Place, name?: string): ToolRule[] {
  const { agent, servers } = identityAt(settings, place, name);
  const [own, named] = [settings.channels[place.channel]?.tools ?? [], (agent && settings.agents[agent]?.tools) || []];
  const notGiven = settings.servers.filter((server) => servers && !servers.includes(server.name));
  const hasOwnTools = !agent || (settings.agents[agent] ?? { ownTools: false }).ownTools !== false;
  return [
    ...[...notGiven, ...(hasOwnTools ? [] : [{ name: "local" }])].map(
      ({ name }): ToolRule => ({ match: `${name}/*`, policy: "deny", locked: true, implied: true }),
    ),
    // The widest scope's locked rules cannot be undone by a narrower one's.
    ...[...settings.tools, ...named, ...own].filter((rule) => rule.locked),
    ...[...own, ...named, ...settings.tools].filter((rule) => !rule.locked),
  ];
}

export const createAgents = (settings: Settings, models: Models, toolboxes: readonly Toolbox[]): Agents => ({
  at(place, name) {
    const own = settings.channels[place.channel] ?? {};
    const named = settings.agents[name ?? own.agent ?? ""] ?? {};
    // A channel's model overrides that of the channel's agent, but not that of an agent which a trigger names.
    const choice: typeof own = named.model && (name || !own.model) ? named : own;
    const model = models(choice.model);
    return {
      ...model,
      vision: choice.vision ?? model.vision,
      contextTokens: choice.contextTokens ?? model.contextTokens,
      prompt: paragraphs([named.prompt ?? settings.prompt ?? DEFAULT_PROMPT, own.prompt]),
      maxSteps: own.limits?.maxSteps ?? settings.limits.maxSteps,
      twoReplies: settings.exit === "two-replies",
      toolboxes,
      rules: rulesAt(settings, place, name),
      secrets: settings.secrets,
    };
  },
});
