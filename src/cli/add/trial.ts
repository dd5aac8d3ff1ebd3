// Starts the new server as the bot would, and says what the rules make of its tools.
import { fitOfTool, type Policy, type Ruled, ruleFor, type ToolRule } from "../../agent/rules.ts";
import { kitOf, whenStarted } from "../../agent/toolkit.ts";
import { rulesAt } from "../../bot/agents.ts";
import type { Settings } from "../../config/settings.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { unlessAborted } from "../../lib/time.ts";
import { scopeAt } from "../../store/place.ts";
import { describe } from "../checks.ts";
import { withIdlePlugins } from "../idle-plugins.ts";
import type { Draft } from "./agent-folder.ts";

const MOST_SHOWN = 60;
const PLACE = { platform: "terminal", channel: "", thread: "add" };

const GROUPS: Record<Policy | "depends", string> = {
  allow: "Run unasked",
  ask: "Ask first",
  depends: "Depend on their arguments",
  deny: "Denied",
};

/** Resolves with the lines to show. Rejects if the server does not work. */
export const tryServer = ({ settings, server }: Draft, signal: AbortSignal): Promise<string[]> =>
  withIdlePlugins({ ...settings, servers: [server] }, async ({ servers, dataDir }) => {
    const checks = await unlessAborted(signal, Promise.resolve(servers.check?.() ?? []));
    const findings = checks.map(describe);
    if (checks.some(({ status }) => status === "fault")) {
      const hint = server.type === "stdio" ? " --env passes it a variable, and its own arguments go after --." : "";
      const causes = checks.map((check) => describe(server.type === "builtin" ? check : { ...check, remedy: "" }));
      throw new ThreadlingError("refused", causes.join("\n"), `\nNothing was written.${hint}`);
    }
    const scope = scopeAt(dataDir, PLACE, { id: "add", name: "add", standing: "member", groups: [] });
    const { tools } = await whenStarted(() => kitOf(servers, scope), signal);
    const listed = tools.filter(({ id }) => !("oauth" in server && server.oauth && id === `${server.name}/sign_in`));
    return [...findings, ...verdicts(settings, listed)];
  });

function groupOf(rules: ToolRule[], tool: Ruled): string {
  const fitting = rules.filter((rule) => fitOfTool(rule, tool) !== "no");
  const { policy } = ruleFor(
    fitting.filter(({ when }) => !when),
    tool,
    {},
  );
  // No call gets past the first rule that has no `when`.
  const end = fitting.findIndex(({ when }) => !when);
  const differs = fitting.slice(0, end < 0 ? undefined : end).some((rule) => rule.policy !== policy);
  return differs || (!fitting.length && "policyFor" in tool) ? "depends" : policy;
}

function verdicts(settings: Settings, tools: Ruled[]): string[] {
  const rules = rulesAt(settings, PLACE);
  const groups = tools.map((tool) => groupOf(rules, tool));
  const lines = Object.entries(GROUPS).flatMap(([group, title]) => {
    const names = tools.filter((_, index) => groups[index] === group).map(({ id }) => id.replace(/^[^/]*\//, ""));
    const more = names.length > MOST_SHOWN ? `, and ${names.length - MOST_SHOWN} more` : "";
    return names.length ? `${title} (${names.length}): ${names.slice(0, MOST_SHOWN).join(", ")}${more}` : [];
  });
  const places = [...Object.entries(settings.channels), ...Object.entries(settings.agents)]
    .filter(([, own]) => own.tools?.some((rule) => tools.some((tool) => fitOfTool(rule, tool) !== "no")))
    .map(([name]) => name);
  if (places.length) lines.push(`These channels and agents have rules of their own for them: ${places.join(", ")}.`);
  if (lines.length) lines.push('"tools" in agent.json changes that, and `threadling rules SERVER/TOOL` explains it.');
  return lines;
}
