// Which agent serves a place: the settings of the whole bot, with the channel's own on top.
import type { AgentConfig } from "../agent/loop.ts";
import type { ToolRule } from "../agent/rules.ts";
import type { Place } from "../agent/scope.ts";
import type { Toolbox } from "../agent/toolbox.ts";
import { paragraphs } from "../agent/tools.ts";
import type { Settings } from "../config/settings.ts";
import type { Models } from "../models/index.ts";

export interface Agents {
  /** `name` is that of a named agent, in place of the channel's. */
  at(place: Place, name?: string): AgentConfig;
}

export const DEFAULT_PROMPT = `You are Threadling, a colleague in a team's chat thread. Do what is asked, with tools where \
they help, and keep going until it is done. Do not guess what a tool can tell you. If you need a decision or a missing \
fact, call ask_question. Answer briefly, in Markdown.`;

/** The first match wins: locked rules, then the channel's, the named agent's and the top-level ones. */
export function rulesAt(settings: Settings, place: Place, agent = settings.channels[place.channel]?.agent): ToolRule[] {
  const [own, named] = [settings.channels[place.channel]?.tools ?? [], (agent && settings.agents[agent]?.tools) || []];
  // The widest scope's locked rules cannot be undone by a narrower one's.
  const locked = [...settings.tools, ...named, ...own].filter((rule) => rule.locked);
  return [...locked, ...[...own, ...named, ...settings.tools].filter((rule) => !rule.locked)];
}

export const createAgents = (settings: Settings, models: Models, toolboxes: readonly Toolbox[]): Agents => ({
  at(place) {
    const own = settings.channels[place.channel] ?? {};
    const model = models(own.model);
    return {
      ...model,
      vision: own.vision ?? model.vision,
      contextTokens: own.contextTokens ?? model.contextTokens,
      prompt: paragraphs([settings.prompt ?? DEFAULT_PROMPT, own.prompt]),
      maxSteps: own.limits?.maxSteps ?? settings.limits.maxSteps,
      twoReplies: settings.exit === "two-replies",
      toolboxes,
      rules: rulesAt(settings, place),
      secrets: settings.secrets,
    };
  },
});
