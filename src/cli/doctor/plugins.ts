// Checks the tool servers, the other plug-ins, the user's own tools, and the rules for all their tools.

import type { Person, Place } from "../../agent/scope.ts";
import { serverOf } from "../../agent/tool.ts";
import { AGENT_TOOLS, kitOf, whenStarted } from "../../agent/toolkit.ts";
import type { Settings } from "../../config/settings.ts";
import { type Check, faultFrom, ok } from "../../lib/check.ts";
import { checkPhrases } from "../../loader/languages.ts";
import type { UserCode } from "../../loader/plugins.ts";
import { loadTools } from "../../loader/tools.ts";
import { importPlugins } from "../../loader/user-plugins.ts";
import type { Plugin } from "../../port/plugin.ts";
import { scopeAt } from "../../store/place.ts";
import { type IdlePlugins, withIdlePlugins } from "../idle-plugins.ts";
import { checkRules, type Inventory, type KnownTool } from "./rules.ts";

const PLACE: Place = { platform: "terminal", channel: "doctor", thread: "doctor" };
const PERSON: Person = { id: "doctor", name: "doctor", standing: "member", groups: [] };

interface Loaded {
  plugins: Plugin[];
  checks: Check[];
  /** Some of the user's code is broken, so its tools are not known. */
  isPartial: boolean;
}

export const checkPlugins = (settings: Settings): Promise<Check[]> =>
  withIdlePlugins(settings, async (idle) => {
    const loaded = await load(settings, idle);
    // One plug-in's failure must not hide the others' findings.
    const checks = loaded.plugins.map((plugin) =>
      (async () => (await plugin.check?.()) ?? [])().catch((error) => [faultFrom(plugin.name, error)]),
    );
    const findings = (await Promise.all(checks)).flat();
    const ofRules = await takeInventory(settings, idle, loaded).then(
      (inventory) => checkRules(settings, inventory),
      (error: unknown) => [faultFrom("Plug-ins", error)],
    );
    // Phrases of a plug-in that did not load would be reported as unknown.
    const ofLanguages = loaded.isPartial ? [] : await checkPhrases(settings);
    return [...findings, ...loaded.checks, ...ofRules, ...ofLanguages];
  });

export const listTools = (settings: Settings): Promise<Inventory> =>
  withIdlePlugins(settings, async (idle) => takeInventory(settings, idle, await load(settings, idle)));

/** Loads as much of the user's code as works, and reports on each kind. */
async function load(settings: Settings, idle: IdlePlugins): Promise<Loaded> {
  let user: UserCode = { tools: [], plugins: [] };
  let plugins = idle.create(user);
  const checks: Check[] = [];
  async function add<Key extends keyof UserCode>(
    name: string,
    key: Key,
    loading: Promise<UserCode[Key]>,
  ): Promise<void> {
    try {
      const more = { ...user, [key]: await loading };
      [plugins, user] = [idle.create(more), more];
      if (more[key].length) checks.push(ok(name, `${more[key].length} loaded`));
    } catch (error) {
      checks.push(faultFrom(name, error));
    }
  }
  await add("Own tools", "tools", loadTools(settings));
  await add("Plug-ins", "plugins", importPlugins(settings));
  return { plugins: [idle.servers, ...plugins], checks, isPartial: checks.some(({ status }) => status === "fault") };
}

async function takeInventory(
  settings: Settings,
  idle: IdlePlugins,
  { plugins, isPartial }: Loaded,
): Promise<Inventory> {
  const scope = scopeAt(idle.dataDir, PLACE, PERSON);
  const kits = await Promise.all(plugins.map((plugin) => whenStarted(() => kitOf(plugin, scope))));
  const tools: KnownTool[] = [
    ...AGENT_TOOLS.map((name) => ({ id: `builtin/${name}`, name, policy: "allow" as const })),
    ...kits.flatMap((kit) => kit.tools),
  ];
  // A server's tools are not known while it is down, or before a sign-in.
  const unknown = settings.servers
    .filter((server) => ("oauth" in server && server.oauth) || !tools.some((tool) => serverOf(tool) === server.name))
    .map(({ name }) => name);
  return { tools, unknown: isPartial ? [...unknown, "local"] : unknown };
}
