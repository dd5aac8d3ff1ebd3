import { nearest } from "../../config/problems.ts";
import type { Settings } from "../../config/settings.ts";
import { allRules } from "../../config/settings.ts";
import { matches } from "../../agent/rules.ts";
import { type Check, ok, warning } from "../../util/check.ts";

/** The bot's own. A test compares them with those that it offers. */
export const BUILTIN_TOOLS = [
  ...["task_complete", "ask_question", "read_more", "share_file", "find_tools"],
  ...["schedule_create", "playbook_read", "playbook_save", "remember"],
];

/** A rule that matches nothing is most likely a slip, and leaves its tool without the guard that was meant. */
export function checkRules(settings: Settings, served: string[]): Check[] {
  const ids = [...BUILTIN_TOOLS.map((name) => `builtin/${name}`), ...served];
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
