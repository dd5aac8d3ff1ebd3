import type { Tool } from "../../agent/toolbox.ts";
import type { Place } from "../../bot/chat.ts";
import type { FollowUps, Settings, ToolRule } from "../../config/settings.ts";
import { asPattern } from "../../util/text.ts";

/** The settings as they hold in one channel. */
export interface Rules {
  model: string;
  vision: boolean;
  contextTokens: number;
  prompt?: string;
  followUps: FollowUps;
  tools: ToolRule[];
  maxSteps: number;
  requestsPerMinute: number;
}

export function rulesAt(settings: Settings, place: Place): Rules {
  const own = settings.channels[place.channel] ?? {};
  return {
    model: own.model ?? settings.model.id,
    vision: own.vision ?? settings.vision,
    contextTokens: own.contextTokens ?? settings.contextTokens,
    prompt: own.prompt,
    followUps: own.followUps ?? settings.followUps,
    tools: [...(own.tools ?? []), ...settings.tools],
    maxSteps: own.limits?.maxSteps ?? settings.limits.maxSteps,
    requestsPerMinute: own.limits?.requestsPerMinute ?? settings.limits.requestsPerMinute,
  };
}

/** `*` stands for any text. Letter case is ignored, so that a rule cannot miss its tool by a capital. */
export const matches = (pattern: string, id: string): boolean =>
  new RegExp(`^${pattern.split(/\*+/).map(asPattern).join(".*")}$`, "is").test(id);

/** The first rule that matches, else the tool's own policy. */
export function ruleFor(rules: Rules, tool: Pick<Tool, "id" | "policy" | "alwaysAsks">): ToolRule {
  // "Allow everything" is not meant to include what is denied as dangerous: that takes a rule that names it.
  const applies = ({ match }: ToolRule): boolean => tool.policy !== "deny" || !/(^|\/)\*+$/.test(match);
  const rule = rules.tools.find((one) => applies(one) && matches(one.match, tool.id));
  const { policy } = rule ?? tool;
  return { match: tool.id, ...rule, policy: policy === "allow" && tool.alwaysAsks ? "ask" : policy };
}

/** For what is not run as a tool, and so never asks: an exit, or a server's prompt. */
export const isDenied = (rules: Rules, id: string): boolean =>
  ruleFor(rules, { id, policy: "allow" }).policy === "deny";
