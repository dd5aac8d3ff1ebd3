// Finds the rules that do nothing: those that name no tool, fit no call, or are shadowed by an earlier rule.
import { fitOfTool, matches, type Ruled, type ToolRule } from "../../agent/rules.ts";
import { serverOf } from "../../agent/tool.ts";
import { rulesAt } from "../../bot/agents.ts";
import type { Settings } from "../../config/settings.ts";
import { type Written, writtenRules } from "../../config/written-rules.ts";
import { type Check, ok, warning } from "../../lib/check.ts";
import { nearest } from "../../lib/suggest.ts";
import { covers, fitOf, keysOf } from "../../lib/when.ts";

export interface KnownTool extends Ruled {
  name: string;
  parameters?: object;
}

/** `unknown` names the servers whose tools could not be listed. */
export interface Inventory {
  tools: KnownTool[];
  unknown: string[];
}

interface Schema {
  type?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  additionalProperties?: unknown;
  items?: Schema;
}

type Finding = [detail: string, remedy: string];

/** A rule's key in agent.json. A rule without a key is implied by a named agent's `servers`. */
export const nameOf = (rule: ToolRule, written: Written[]): string =>
  written.find((one) => one.rule === rule)?.key ?? "the agent's `servers`";

export function checkRules(settings: Settings, inventory: Inventory): Check[] {
  const written = writtenRules(settings);
  const findings = written.flatMap(({ rule, key, channel = "", agent }) => {
    const tools = inventory.tools.filter((tool) => matches(rule.match, tool.id));
    const [server = ""] = rule.match.split("/");
    // The pattern itself stands for the tools that could not be listed.
    if (inventory.unknown.some((name) => matches(server, name)))
      tools.push({ id: rule.match, name: "", policy: "ask" });
    const inOrder = rulesAt(settings, { platform: "", channel }, agent);
    const earlier = inOrder.slice(0, inOrder.indexOf(rule));
    const finding = tools.length
      ? (fitsNoCall(rule, tools) ?? hidden(rule, tools, earlier, written))
      : namesNoTool(rule, inventory);
    return finding ? [warning("Tool rules", `"${rule.match}" at ${key} ${finding[0]}`, finding[1])] : [];
  });
  return findings.length || !written.length ? findings : [ok("Tool rules", "None was found that does nothing.")];
}

function namesNoTool({ match }: ToolRule, { tools, unknown }: Inventory): Finding {
  const servers = [...new Set([...tools.map(serverOf), ...unknown])];
  const what = servers.some((name) => matches(match.split("/")[0] ?? "", name)) ? "tool" : "server";
  const ids = tools.map(({ id }) => id);
  const meant = nearest(match, ids);
  const remedy = meant
    ? `Did you mean "${meant}"?`
    : `Write it as SERVER/TOOL. The servers are ${servers.join(", ")}, and \`tools\` in a thread lists their tools.`;
  return [`matches no ${what}, so it does nothing.`, remedy];
}

function fitsNoCall(rule: ToolRule, tools: KnownTool[]): Finding | undefined {
  const flaws = tools.map(({ parameters = {} }) =>
    Object.entries(rule.when ?? {})
      .map(([path, wanted]) => flawOf(rule, path, [wanted].flat(), parameters))
      .find(Boolean),
  );
  const [flaw] = flaws;
  return flaw && flaws.every(Boolean) ? [`can never match: ${flaw[0]}`, flaw[1]] : undefined;
}

/** Why no argument that the tool declares fits this entry of `when`. Undefined if the schema allows a fit. */
function flawOf({ policy }: ToolRule, path: string, wanted: unknown[], parameters: Schema): Finding | undefined {
  // An allowing rule takes exact values only, and the others any reading.
  const isEnough = (when: Record<string, unknown>, args: unknown): boolean =>
    policy === "allow" ? fitOf(when, args) === "yes" : fitOf(when, args) !== "no";
  const exactOnly = "An allowing rule takes exact values only.";
  if (policy === "allow" && !wanted.some((value) => isEnough({ value }, { value }))) {
    return [`\`${path}\` has \`..\` in it.`, "An allowing rule takes no such value. Write the path without it."];
  }
  let schema = parameters;
  for (const key of keysOf(path)) {
    if (schema.items && /^\d+$/.test(key)) {
      schema = schema.items;
      continue;
    }
    if (schema.items && policy === "allow") return [`\`${path}\` leads through a list.`, exactOnly];
    const { properties, additionalProperties } = schema.items ?? schema;
    if (!properties) return undefined;
    const names = Object.keys(properties);
    const name = names.find((one) => isEnough({ [key]: 0 }, { [one]: 0 }));
    if (name === undefined) {
      if (additionalProperties || !names.length) return undefined;
      const meant = nearest(key, names);
      return [
        `the tool has no argument \`${path}\`.`,
        meant ? `Did you mean "${meant}"?` : `It has ${names.join(", ")}.`,
      ];
    }
    schema = Object(properties[name]);
  }
  if (Array.isArray(schema.enum) && !schema.enum.some((value) => isEnough({ value: wanted }, { value }))) {
    return [`\`${path}\` never has such a value.`, `It is one of ${JSON.stringify(schema.enum)}.`];
  }
  const types = [schema.type ?? []].flat().map((type) => (type === "integer" ? "number" : type));
  if (types.length && types.every((type) => type === "number") && !wanted.some(mayBeNumber)) {
    return [`\`${path}\` is a number.`, "`when` takes values and `*`, and does not compare. List the values to allow."];
  }
  if (policy !== "allow" || !types.length || wanted.some((value) => types.includes(typeof value))) return undefined;
  return [`\`${path}\` is of the type ${types.join(" or ")}.`, exactOnly];
}

const mayBeNumber = (value: unknown): boolean => typeof value !== "string" || /^[-+.\de*\s]+$/i.test(value);

/** A stricter rule also takes the calls that only may fit it, such as those in another letter case. */
function takesCallsOf({ policy, when = {} }: ToolRule, later: ToolRule): boolean {
  if (policy !== "deny" && !(policy === "ask" && later.policy === "allow")) return covers(when, later.when);
  return Object.entries(when).every(([path, wanted]) =>
    [later.when?.[path]].flat().every((value) => fitOf({ value: wanted }, { value }) !== "no"),
  );
}

function hidden(rule: ToolRule, tools: KnownTool[], earlier: ToolRule[], written: Written[]): Finding | undefined {
  const targets = tools.filter((tool) => fitOfTool(rule, tool) !== "no");
  if (!targets.length) return ["leaves out tools that are denied by default, so it does nothing.", "Name the tool."];
  const hiders = targets.map((tool) =>
    earlier.find((other) => fitOfTool(other, tool) === "yes" && takesCallsOf(other, rule)),
  );
  const [hider] = hiders;
  if (!hider || !hiders.every(Boolean)) return undefined;
  // A shadowed rule still has an effect if it adds `private` or `outward`.
  const adds = (mark: "private" | "outward"): boolean => rule[mark] !== undefined && hider[mark] === undefined;
  if (rule.policy === hider.policy && (adds("private") || adds("outward"))) return undefined;
  const remedy = hider.locked ? "That one is locked. Narrow it, or remove this one." : "Put it first, or remove it.";
  return [`is hidden by the earlier rule "${hider.match}" at ${nameOf(hider, written)}, so it never decides.`, remedy];
}
