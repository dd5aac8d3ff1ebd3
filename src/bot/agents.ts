// Which agent serves a place: the settings of the whole bot, with the channel's own on top.
import type { AgentConfig } from "../agent/loop.ts";
import type { ToolRule } from "../agent/rules.ts";
import type { Place } from "../agent/scope.ts";
import type { Toolbox } from "../agent/toolbox.ts";
import { paragraphs } from "../agent/tools.ts";
import type { Settings } from "../config/settings.ts";
import type { Models } from "../models/index.ts";

export interface Agents {
  at(place: Place): AgentConfig;
}

export const DEFAULT_PROMPT = `You are Threadling, a colleague in a team's chat thread. Do what is asked, with tools where \
they help, and keep going until it is done. Do not guess what a tool can tell you. If you need a decision or a missing \
fact, call ask_question. Answer briefly, in Markdown.`;

/** The first match wins, so the channel's come first. */
export const rulesAt = (settings: Settings, place: Place): ToolRule[] => [
  ...(settings.channels[place.channel]?.tools ?? []),
  ...settings.tools,
];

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
