// A list of servers takes the place of the default one, so writing one can drop the built-in servers unnoticed.
import type { Settings } from "../../config/settings.ts";
import { type Check, ok, warning } from "../../lib/check.ts";
import { BUILTINS } from "../../loader/settings.ts";

const NAME = "Built-in servers";

/**
 * Names the missing default servers. It warns only if the list has no built-in server at all, which suggests a mistake.
 */
export function checkBuiltins({ servers, disabledServers }: Settings): Check[] {
  const listed = servers.flatMap((server) => (server.type === "builtin" ? server.builtin : []));
  const missing = BUILTINS.servers.defaults.filter((name) => !listed.includes(name));
  const [first] = missing;
  if (!first) return [];
  const detail = `The list of servers leaves out ${missing.join(", ")}.`;
  const remedy = `\`threadling add ${first}\` adds one.`;
  const isChoice = !servers.length || listed.length > 0 || disabledServers.some(({ builtin }) => builtin);
  if (isChoice) return [ok(NAME, `${detail} ${remedy}`)];
  return [warning(NAME, detail, `${remedy} If none is wanted, list { "builtin": "${first}", "disabled": true }.`)];
}
