// Checks the tool servers, the other plug-ins, the user's own tools, and the rules for all their tools.
import type { Person, Place } from "../../agent/scope.ts";
import { serverOf, type Tool, type Toolbox } from "../../agent/tool.ts";
import { AGENT_TOOLS, kitOf, whenStarted } from "../../agent/toolkit.ts";
import { assertPlugins } from "../../bot/host/index.ts";
import type { Settings } from "../../config/settings.ts";
import { loadTools } from "../../config/tools.ts";
import { type Check, faultFrom, ok } from "../../lib/check.ts";
import type { Plugin } from "../../port/plugin.ts";
import { scopeAt } from "../../store/place.ts";
import { type IdlePlugins, withIdlePlugins } from "../idle-plugins.ts";
import { checkRules, type Inventory, type KnownTool } from "./rules.ts";

const PLACE: Place = { platform: "terminal", channel: "doctor", thread: "doctor" };
const PERSON: Person = { id: "doctor", name: "doctor", standing: "member", groups: [] };

const allOf = ({ servers, builtin }: IdlePlugins): Plugin[] => [...servers, ...builtin];

export const checkPlugins = (settings: Settings): Promise<Check[]> =>
  withIdlePlugins(settings, async (idle) => {
    // One plug-in's failure must not hide the others' findings.
    const checks = allOf(idle).map(
      (plugin) => plugin.check?.().catch((error) => [faultFrom(plugin.name, error)]) ?? [],
    );
    const findings = (await Promise.all(checks)).flat();
    const own = await checkOwnTools(settings, idle);
    return [...findings, ...own.checks, ...checkRules(settings, await inventoryOf(settings, idle, own))];
  });

export const listTools = (settings: Settings): Promise<Inventory> =>
  withIdlePlugins(settings, async (idle) => inventoryOf(settings, idle, await checkOwnTools(settings, idle)));

/** `tools` is absent if they cannot be loaded. */
async function checkOwnTools(settings: Settings, idle: IdlePlugins): Promise<{ tools?: Tool[]; checks: Check[] }> {
  try {
    const tools = await loadTools(settings);
    assertPlugins([...allOf(idle), { name: "tools", tools }]);
    return { tools, checks: tools.length ? [ok("Own tools", `${tools.length} loaded`)] : [] };
  } catch (error) {
    return { checks: [faultFrom("Own tools", error)] };
  }
}

async function inventoryOf(settings: Settings, idle: IdlePlugins, own: Toolbox): Promise<Inventory> {
  const scope = scopeAt(idle.dataDir, PLACE, PERSON);
  const kits = await Promise.all([...allOf(idle), own].map((toolbox) => whenStarted(() => kitOf(toolbox, scope))));
  const tools: KnownTool[] = [
    ...AGENT_TOOLS.map((name) => ({ id: `builtin/${name}`, name, policy: "allow" as const })),
    ...kits.flatMap((kit) => kit.tools),
  ];
  // What a server offers is not known while it is down, or before a sign-in. Nor is what a broken file offers.
  const unknown = settings.servers
    .filter((server) => ("oauth" in server && server.oauth) || !tools.some((tool) => serverOf(tool) === server.name))
    .map(({ name }) => name);
  return { tools, unknown: own.tools ? unknown : [...unknown, "local"] };
}
