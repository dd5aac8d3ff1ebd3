import { LRUCache } from "lru-cache";
import { type Aliases, covers, type Fit, fitOf, glob, type When } from "../lib/when.ts";

export type Policy = "allow" | "ask" | "deny";
type Args = Record<string, unknown>;

export interface ToolRule {
  /** `SERVER/TOOL`, where `*` stands for any text. */
  match: string;
  policy: Policy;
  /** The argument values to which the rule applies, by dotted path. */
  when?: When;
  /** The rule is tried before any channel's or agent's rule, and no grant overrides it. */
  locked?: boolean;
  /** Added by the bot, to withhold a server that a named agent was not given. */
  implied?: true;
  /**
   * The rule is from a sub-task's named agent. These rules are judged apart from the parent's, and the stricter wins.
   */
  narrows?: true;
  /** The tool's results are private, or the tool can carry data out. */
  private?: boolean;
  outward?: boolean;
  /** In the bot: who may approve. By default the task's starter and the admins. */
  approvers?: string[];
  /** In the bot: false bars everyone who addressed it in the task from approving. */
  selfApprove?: boolean;
  /** Not a setting. `ruleFor` copies it from the tool. */
  adminApproves?: true;
}

/** What rules need to know of a tool. */
export interface Ruled {
  id: string;
  policy: Policy;
  alwaysAsks?: boolean;
  adminApproves?: boolean;
  outward?: boolean;
  /** What the arguments of the call that is being judged stand for. */
  aliases?: Aliases;
}

/** Each step tries each rule on each tool, and compiling a pattern costs more than trying it. */
const compiled = new LRUCache<string, RegExp>({ max: 1000, memoMethod: (pattern) => glob(pattern, "i") });

/** `*` stands for any text. Letter case is ignored, so that a rule cannot miss its tool by a capital. */
export const matches = (pattern: string, id: string): boolean => compiled.memo(pattern).test(id);

/** Whether a rule is about this tool, whatever the arguments. */
export function fitOfTool({ match, locked }: ToolRule, tool: Ruled): Fit {
  if (!matches(match, tool.id)) return "no";
  if (tool.policy !== "deny" || !/(^|\/)\*+$/.test(match)) return "yes";
  // A wildcard does not allow a tool that is denied by default. That takes a rule which names the tool.
  return locked ? "maybe" : "no";
}

export function fitOfCall(rule: ToolRule, tool: Ruled, args: Args): Fit {
  const named = fitOfTool(rule, tool);
  const given = named === "no" ? named : fitOf(rule.when ?? {}, args, tool.aliases);
  return given === "yes" ? named : given;
}

/**
 * The first rule that fits, or else the tool's own policy. Without `args`, the result decides whether the tool is
 * offered, and is `deny` only if no call could run.
 */
export function ruleFor(rules: readonly ToolRule[], tool: Ruled, args?: Args): ToolRule {
  const chosen = layersOf(rules).map((layer) => {
    if (!args) return offeringRule(layer, tool);
    const fitting = fittingRules(layer, tool, args);
    const meant = fitting.filter(({ when }) => when);
    return combined(fitting, meant);
  });
  const rule = combined(chosen, chosen);
  const policy = rule.policy === "allow" && tool.alwaysAsks ? "ask" : rule.policy;
  return { ...rule, policy, ...(tool.adminApproves && { adminApproves: true }) };
}

const layersOf = (rules: readonly ToolRule[]): (readonly ToolRule[])[] =>
  rules.at(-1)?.narrows ? [rules.filter(({ narrows }) => !narrows), rules.filter(({ narrows }) => narrows)] : [rules];

function strictness({ policy, approvers, selfApprove, locked }: ToolRule): number {
  if (policy !== "ask") return policy === "deny" ? Number.POSITIVE_INFINITY : 0;
  return 1 + (locked ? 1 : 0) + (approvers?.length ? 2 : 0) + (selfApprove === false ? 2 : 0);
}

const strictest = (rules: ToolRule[]): ToolRule =>
  rules.reduce((chosen, rule) => (strictness(rule) > strictness(chosen) ? rule : chosen));

/** Returns an element of `rules`, unchanged, or else a rule that stands for the tool's own policy. */
export const decidingRule = (rules: readonly ToolRule[], tool: Ruled, args: Args): ToolRule =>
  strictest(fittingRules(rules, tool, args));

/**
 * A call that may match several `ask` rules must satisfy all of them. Otherwise staging's approver could approve
 * `["staging", "prod"]`.
 */
function combined(fitting: ToolRule[], binding: ToolRule[]): ToolRule {
  const rule = strictest(fitting);
  if (rule.policy !== "ask") return rule;
  const meant = binding.filter(({ policy }) => policy === "ask");
  const approvers = rule.approvers?.filter((id) =>
    meant.every((one) => !one.approvers?.length || one.approvers.includes(id)),
  );
  if (rule.approvers?.length && !approvers?.length) return { ...rule, policy: "deny" };
  return {
    ...rule,
    ...(approvers && { approvers }),
    ...(meant.some(({ locked }) => locked) && { locked: true }),
    ...(meant.some(({ selfApprove }) => selfApprove === false) && { selfApprove: false }),
  };
}

/** The rules that may match the call's arguments, up to the first that certainly does. */
function fittingRules(rules: readonly ToolRule[], tool: Ruled, args: Args): ToolRule[] {
  const fitting: ToolRule[] = [];
  const own = { match: tool.id, policy: tool.policy };
  for (const rule of [...rules, own]) {
    const fit = rule === own ? "yes" : fitOfCall(rule, tool, args);
    if (fit === "yes" || (fit === "maybe" && rule.policy !== "allow")) fitting.push(rule);
    // After a possible match the search goes on, or `["staging", "prod"]` would get only the milder rule for staging.
    if (fit === "yes") break;
  }
  return fitting;
}

/**
 * The rule for calls that match no `when`. If that rule denies, a reachable rule that permits some call is preferred.
 */
function offeringRule(rules: readonly ToolRule[], tool: Ruled): ToolRule {
  const usual = decidingRule(rules, tool, {});
  if (usual.policy !== "deny") return usual;
  const named = rules.filter((rule) => fitOfTool(rule, tool) === "yes" || rule === usual);
  const isReached = (rule: ToolRule, index: number): boolean =>
    !named.slice(0, index).some((earlier) => covers(earlier.when, rule.when));
  return named.find((rule, index) => rule.policy !== "deny" && isReached(rule, index)) ?? usual;
}

/** Each mark comes from the first rule that states it, so a channel's plain `allow` drops no top-level `private`. */
export function marksOf(rules: readonly ToolRule[], tool: Ruled, args: Args): { private: boolean; outward: boolean } {
  const stated = (layer: readonly ToolRule[], mark: "private" | "outward"): boolean | undefined =>
    layer.find((rule) => {
      if (rule[mark] === undefined || !matches(rule.match, tool.id)) return false;
      const fit = fitOf(rule.when ?? {}, args, tool.aliases);
      return rule[mark] ? fit !== "no" : fit === "yes";
    })?.[mark];
  const layers = layersOf(rules);
  return {
    private: layers.some((layer) => stated(layer, "private")),
    outward: layers.some((layer) => stated(layer, "outward") ?? tool.outward),
  };
}

/** Every value that a rule looks for in this tool's arguments. */
export const valuesInRules = (rules: readonly ToolRule[], tool: Ruled): string[] =>
  rules.flatMap(({ match, when }) => (when && matches(match, tool.id) ? Object.values(when).flat().map(String) : []));

/** Whether no call of the tool could run. Most tools are named by no rule, which is quick to see. */
export function isWithheld(rules: readonly ToolRule[], tool: Ruled): boolean {
  const isNamed = rules.some(({ match }) => matches(match, tool.id));
  return (isNamed ? ruleFor(rules, tool) : tool).policy === "deny";
}

/** Whether a rule denies something that has no effect and so never asks, such as a question or a server's prompt. */
export const isDenied = (rules: readonly ToolRule[], id: string): boolean => isWithheld(rules, { id, policy: "allow" });
