// An agent's tools, each with the rules that decide its calls.
import { readMore } from "../../../agent/excerpts.ts";
import { EXIT_TOOLS } from "../../../agent/exits.ts";
import { findTools } from "../../../agent/find-tools.ts";
import { withGroups } from "../../../agent/groups.ts";
import type { AgentConfig } from "../../../agent/loop.ts";
import {
  decidingRule,
  fitOfTool,
  isDenied,
  marksOf,
  matches,
  type Policy,
  type Ruled,
  ruleFor,
  type ToolRule,
} from "../../../agent/rules.ts";
import type { Person, Scope } from "../../../agent/scope.ts";
import { serverOf, type Tool, type Toolkit } from "../../../agent/tool.ts";
import { joinKits, kitOf } from "../../../agent/toolkit.ts";
import { writtenRules } from "../../../config/written-rules.ts";
import { covers } from "../../../lib/when.ts";
import type { RuleInForce, ToolInForce } from "../../../port/admin.ts";
import { scopeAt } from "../../../store/place.ts";
import { identityAt } from "../../agents.ts";
import type { AdminDependencies } from "./dependencies.ts";

/** No platform has a channel with this id, so it has no settings of its own. */
const ANY_CHANNEL = "any";

type Where = { channel?: string; agent?: string };
type Listed = Ruled & Pick<Tool, "description" | "policyFor" | "asksIfTainted"> & { neverAsks?: boolean };

/** The agent that serves a channel, and the scope in which the viewer would get its tools. */
function resolveAgent(deps: AdminDependencies, viewer: Person, where: Where = {}): [AgentConfig, Scope] {
  const place = { platform: deps.platforms[0]?.name ?? "", channel: where.channel ?? ANY_CHANNEL };
  return [deps.agents.at(place, where.agent), scopeAt(deps.settings.dataDir, place, viewer)];
}

/** Unlike a task's toolkit, this keeps the tools that are denied. */
const openAllTools = async ({ toolboxes }: AgentConfig, scope: Scope): Promise<Required<Toolkit>> =>
  joinKits(await Promise.all(toolboxes.map((toolbox) => kitOf(toolbox, scope))));

/** The tools that the agent adds by itself. */
function controlTools({ contextTokens }: AgentConfig, tools: Tool[]): Listed[] {
  const exits = EXIT_TOOLS.map(({ name, description }): Listed => {
    return { id: `builtin/${name}`, description, policy: "allow", neverAsks: true };
  });
  const unused = (): never => {
    throw new Error("A tool that is only listed was run.");
  };
  return [...exits, readMore(unused, contextTokens), findTools(tools), ...withGroups(tools, {}).opener];
}

const isConditional = ({ when = {} }: ToolRule): boolean => Object.keys(when).length > 0;

/** The rules with a `when` condition that no earlier rule shadows. */
function conditionalRulesOf(rules: readonly ToolRule[], tool: Listed): { rule: ToolRule; policy: Policy }[] {
  const named = rules.filter((rule) => fitOfTool(rule, tool) !== "no");
  const isHidden = (rule: ToolRule, index: number): boolean =>
    named.slice(0, index).some((earlier) => fitOfTool(earlier, tool) === "yes" && covers(earlier.when, rule.when));
  return named
    .filter((rule, index) => isConditional(rule) && !isHidden(rule, index))
    .map((rule) => {
      const fitting = named.flatMap((one) =>
        one === rule ? { ...one, when: undefined } : isConditional(one) ? [] : one,
      );
      return { rule, policy: ruleFor(fitting, tool, {}).policy };
    });
}

/** A mark comes from the first rule that states it, which need not be the one that decides the call. */
function marksIn(rules: readonly ToolRule[], tool: Listed, keyOf: (rule: ToolRule) => string): ToolInForce["marks"] {
  return (["private", "outward"] as const).flatMap((mark) => {
    const stating = rules.filter((rule) => rule[mark] !== undefined && matches(rule.match, tool.id));
    const end = stating.findIndex((rule) => !isConditional(rule));
    const reached = end < 0 ? stating : stating.slice(0, end + 1);
    const usually = marksOf(
      stating.filter((rule) => !isConditional(rule)),
      tool,
      {},
    )[mark];
    const source = reached.find((rule) => rule[mark]);
    if (!usually && !source) return [];
    return { mark, always: usually && reached.every((rule) => rule[mark]), writtenAt: source && keyOf(source) };
  });
}

export async function listTools(deps: AdminDependencies, viewer: Person, where: Where = {}): Promise<ToolInForce[]> {
  const [agent, scope] = resolveAgent(deps, viewer, where);
  const { rules } = agent;
  const keys = new Map(writtenRules(deps.settings).map(({ rule, key }) => [rule, key]));
  const keyOf = (rule: ToolRule): string => keys.get(rule) ?? "";
  const located = (rule: ToolRule): RuleInForce => ({ ...rule, writtenAt: keyOf(rule) });
  const named = identityAt(deps.settings, scope.place, where.agent).agent;
  const unconditional = rules.filter((rule) => !isConditional(rule));
  const { tools } = await openAllTools(agent, scope);

  return [...tools, ...controlTools(agent, tools)].map((tool: Listed) => {
    const { id, description, neverAsks = false } = tool;
    const deciding = decidingRule(unconditional, tool, {});
    const policy = neverAsks ? (isDenied(rules, id) ? "deny" : "allow") : ruleFor(unconditional, tool, {}).policy;
    const isWritten = keys.has(deciding) && (!neverAsks || deciding.policy === policy);
    return {
      id,
      description,
      conditionalRules: (neverAsks ? [] : conditionalRulesOf(rules, tool)).map((one) => ({
        ...one,
        rule: located(one.rule),
      })),
      rule: isWritten ? located(deciding) : undefined,
      policy,
      withheldBy: deciding.implied && `agents.${named}.${serverOf(tool) === "local" ? "ownTools" : "servers"}`,
      marks: neverAsks ? [] : marksIn(rules, tool, keyOf),
      neverAsks,
      varies: !rules.includes(deciding) && Boolean(tool.policyFor || tool.asksIfTainted),
      alwaysAsks: Boolean(tool.alwaysAsks),
    };
  });
}
