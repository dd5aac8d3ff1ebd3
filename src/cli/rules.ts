// `threadling rules`: which rule decides a call, and why.
import { isObject } from "../agent/json.ts";
import type { JsonObject } from "../agent/model.ts";
import { decidingRule, fitOfCall, fitOfTool, marksOf, matches, ruleFor, type ToolRule } from "../agent/rules.ts";
import { serverOf } from "../agent/tool.ts";
import { rulesAt } from "../bot/agents.ts";
import type { Settings } from "../config/settings.ts";
import { writtenRules } from "../config/written-rules.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { useNetwork } from "../lib/network.ts";
import { nearest, suggest } from "../lib/suggest.ts";
import { mask, parseJson } from "../lib/text.ts";
import { fitOf } from "../lib/when.ts";
import { settingsIn } from "../loader/settings.ts";
import { printable } from "../platforms/terminal/screen.ts";
import { listTools } from "./doctor/plugins.ts";
import { type KnownTool, nameOf } from "./doctor/rules.ts";

const VERDICTS = { allow: "it runs unasked", ask: "it waits for approval", deny: "it is refused" };

export async function rules(
  name: string,
  json: string | undefined,
  options: { folder?: string; channel?: string; agent?: string },
): Promise<void> {
  const args = argumentsIn(json ?? "{}");
  const settings = settingsIn(options.folder);
  const channel = options.channel?.trim().split(":").at(-1) ?? "";
  if (/^#|\s/.test(channel)) throw refusal("--channel takes an id, not a name.", "Give one such as C012AB3CD.");
  const agent = options.agent ?? settings.channels[channel]?.agent;
  const agents = Object.keys(settings.agents);
  if (agent !== undefined && !agents.includes(agent)) {
    throw refusal(`No agent is named ${agent}.`, suggest(agent, agents, "agent.json has no `agents`."));
  }
  const { tool, isListed } = await findTool(settings, name);
  const lines = [
    ...explainCall(settings, rulesAt(settings, { platform: "", channel }, agent), tool, args),
    agent && `The agent is ${agent}.`,
    channel && !settings.channels[channel] && `agent.json has no settings for the channel ${channel}.`,
    !isListed && `${serverOf(tool)} did not list its tools, so this one is taken to ask by default.`,
  ];
  console.log(printable(mask(lines.filter(Boolean).join("\n"), settings.secrets)));
}

const refusal = (cause: string, remedy: string): ThreadlingError => new ThreadlingError("options", cause, remedy);

function argumentsIn(json: string): JsonObject {
  const args = parseJson(json);
  if (isObject(args)) return args;
  throw refusal("The arguments are not a JSON object.", `Quote them for the shell: '{"target": "staging"}'.`);
}

/** A tool's own policy depends on what its server says of it, so that server is started. */
async function findTool(settings: Settings, name: string): Promise<{ tool: KnownTool; isListed: boolean }> {
  const named = settings.servers.filter((server) => matches(`${server.name}/*`, name));
  await useNetwork(settings.network);
  const { tools, unknown } = await listTools({ ...settings, servers: named.length ? named : settings.servers });
  const tool =
    tools.find(({ id }) => id.toLowerCase() === name.toLowerCase()) ?? tools.find((one) => one.name === name);
  if (tool) return { tool, isListed: true };
  if (unknown.some((server) => matches(`${server}/*`, name))) {
    return { tool: { id: name, name, policy: "ask" }, isListed: false };
  }
  const ids = tools.map(({ id }) => id);
  const meant = ids.find((id) => id.endsWith(`/${name}`)) ?? nearest(name, ids);
  throw refusal(`There is no tool ${name}.`, meant ? `Did you mean "${meant}"?` : "Write it as SERVER/TOOL.");
}

function explainCall(settings: Settings, inOrder: ToolRule[], tool: KnownTool, args: JsonObject): (string | false)[] {
  const written = writtenRules(settings);
  const deciding = decidingRule(inOrder, tool, args);
  const { policy, approvers, selfApprove, locked } = ruleFor(inOrder, tool, args);
  const marks = marksOf(inOrder, tool, args);
  const isOwn = !inOrder.includes(deciding);
  const describe = (rule: ToolRule): string => `${nameOf(rule, written)} ${JSON.stringify(rule)}`;
  const passed = inOrder.slice(0, isOwn ? undefined : inOrder.indexOf(deciding));
  return [
    `${tool.id}: ${policy}, so ${VERDICTS[policy]}.`,
    isOwn ? "Decided by the tool's default." : `Decided by ${describe(deciding)}: ${why(deciding, tool, args)}.`,
    ...passed
      .filter(({ match }) => matches(match, tool.id))
      .map((rule) => `Not by ${describe(rule)}: ${why(rule, tool, args)}${butOf(rule, tool, args)}.`),
    policy === "ask" && deciding.policy === "allow" && "This tool always asks, whatever a rule says.",
    policy === "deny" && deciding.policy === "ask" && "It could fit several rules, which share no approver.",
    isOwn && "policyFor" in tool && "That default also depends on what the conversation holds.",
    isOwn && "asksIfTainted" in tool && "By default it asks in a task that is unattended or has read outside text.",
    policy === "ask" && `Who approves: ${approvers?.join(", ") || "the task's starter or an admin"}.`,
    policy === "ask" && selfApprove === false && "Nobody who addressed the bot in the task may approve.",
    Boolean(locked) && "The rule is locked: it comes before any channel's or agent's, and no grant covers it.",
    marks.private && "Its result is private.",
    marks.outward && "It is outward, so it asks once the thread holds a private result.",
  ];
}

function why(rule: ToolRule, tool: KnownTool, args: JsonObject): string {
  if (fitOfTool(rule, tool) === "no") return "a tool that is denied by default takes a rule that names it";
  const paths = (fit: string): string =>
    Object.entries(rule.when ?? {})
      .flatMap(([path, wanted]) => (fitOf({ [path]: wanted }, args) === fit ? path : []))
      .join(" and ");
  if (paths("no")) return `${paths("no")} is missing or does not fit`;
  if (paths("maybe")) return `${paths("maybe")} could be read as fitting`;
  return paths("yes") ? `${paths("yes")} fits` : "it matches the tool";
}

function butOf(rule: ToolRule, tool: KnownTool, args: JsonObject): string {
  if (fitOfCall(rule, tool, args) === "no") return "";
  return rule.policy === "allow" ? ", which is not enough to allow it" : ", but in doubt the stricter rule decides";
}
