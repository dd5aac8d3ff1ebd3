import { EXIT_TOOLS } from "../../agent/exits.ts";
import { type AutomationDeps, createAutomation } from "../../automation/index.ts";
import { nearest } from "../../config/problems.ts";
import { type Check, ok, warning } from "../../core/check.ts";
import type { Settings } from "../../core/settings.ts";
import { allRules } from "../../core/settings.ts";
import type { Scope } from "../../core/tools.ts";
import { findTools } from "../../threads/builtins/find-tools.ts";
import { readMore } from "../../threads/builtins/read-more.ts";
import { shareFile } from "../../threads/builtins/share-file.ts";
import { matches, rulesAt } from "../../threads/rules/channel.ts";

type Parts = Pick<AutomationDeps, "settings" | "db" | "log" | "prompts">;

/** The bot's own tools, as rules name them. They are listed, and never run. */
export async function builtinIds(parts: Parts, scope: Scope): Promise<string[]> {
  const { settings, db } = parts;
  const triggers = { trigger: async () => "", notify: async () => {} };
  const idle = { platforms: new Map(), triggers, refusalOf: () => undefined, isAdmin: () => true };
  const { tools } = await createAutomation({ ...parts, ...idle }).toolbox.open(scope);
  const others = [readMore(db, rulesAt(settings, scope.place)), shareFile(settings.dataDir), findTools([], {})];
  return [...EXIT_TOOLS, ...others, ...tools].map(({ name }) => `builtin/${name}`);
}

/** A rule that matches nothing is most likely a slip, and leaves its tool without the guard that was meant. */
export function checkRules(settings: Settings, ids: string[]): Check[] {
  const rules = allRules(settings);
  // What a server offers is not known while it is down, or before a sign-in.
  const unknown = settings.servers.filter(
    (server) => ("oauth" in server && server.oauth) || !ids.some((id) => id.startsWith(`${server.name}/`)),
  );
  const names = ["builtin", ...settings.servers.map(({ name }) => name)];

  const findings = [...new Set(rules.map(({ match }) => match))].flatMap((match) => {
    const [server = ""] = match.split("/");
    if (ids.some((id) => matches(match, id)) || unknown.some(({ name }) => matches(server, name))) return [];
    const what = names.some((name) => matches(server, name)) ? "tool" : "server";
    const meant = nearest(match, ids);
    const remedy = meant
      ? `Did you mean "${meant}"?`
      : `Write it as SERVER/TOOL. The servers are ${names.join(", ")}, and \`tools\` in a thread lists their tools.`;
    return [warning("Tool rules", `"${match}" matches no ${what}, so it does nothing.`, remedy)];
  });
  return findings.length || !rules.length ? findings : [ok("Tool rules", "None was found that matches nothing.")];
}
