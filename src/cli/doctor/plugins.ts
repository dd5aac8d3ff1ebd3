// Checks the tool servers, the other plug-ins, the user's own tools, and the rules for all their tools.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Person, Place } from "../../agent/scope.ts";
import { serverOf, type Tool, type Toolbox } from "../../agent/toolbox.ts";
import { AGENT_TOOLS } from "../../agent/tools.ts";
import { scopeAt, sharedWorkspace } from "../../bot/place.ts";
import type { Plugin } from "../../bot/plugin.ts";
import { assertPlugins, createHost } from "../../bot/plugins.ts";
import { BUILTIN_PLATFORMS } from "../../config/section.ts";
import type { Settings } from "../../config/settings.ts";
import { loadTools } from "../../config/tools.ts";
import { builtinPlugins } from "../../plugins/index.ts";
import { startServers } from "../../plugins/servers.ts";
import { storedCredentials } from "../../store/credentials.ts";
import { openStore } from "../../store/open.ts";
import { type Check, faultFrom, ok } from "../../util/check.ts";
import { removeFiles } from "../../util/files.ts";
import { silentLog as log } from "../../util/log.ts";
import { checkRules, type Inventory, type KnownTool } from "./rules.ts";

const PLACE: Place = { platform: "terminal", channel: "doctor", thread: "doctor" };
const PERSON: Person = { id: "doctor", name: "doctor", standing: "member", groups: [] };

function idle(): never {
  throw new Error("The bot is not running.");
}

export const checkPlugins = (settings: Settings): Promise<Check[]> =>
  withPlugins(settings, async (plugins, dataDir) => {
    // One plug-in's failure must not hide the others' findings.
    const checks = plugins.map((plugin) => plugin.check?.().catch((error) => [faultFrom(plugin.name, error)]) ?? []);
    const findings = (await Promise.all(checks)).flat();
    const own = await checkOwnTools(settings, plugins);
    return [...findings, ...own.checks, ...checkRules(settings, await inventoryOf(settings, plugins, own, dataDir))];
  });

export const listTools = (settings: Settings): Promise<Inventory> =>
  withPlugins(settings, async (plugins, dataDir) =>
    inventoryOf(settings, plugins, await checkOwnTools(settings, plugins), dataDir),
  );

/** Starts each server for real, with a scratch folder and a store in memory, so that the bot's own stay untouched. */
async function withPlugins<T>(settings: Settings, use: (plugins: Plugin[], dataDir: string) => Promise<T>): Promise<T> {
  const { secrets, secretKey } = settings;
  const { db, close } = await openStore({ file: ":memory:" });
  const dataDir = await mkdtemp(join(tmpdir(), "threadling-doctor-"));
  const signIn = { credentials: storedCredentials(db), secretKey, baseUrl: "" };
  const servers = startServers(settings.servers, { log, secrets, sharedWorkspace: sharedWorkspace(dataDir), signIn });
  try {
    // No plug-in is started, so the host needs the platforms' names only.
    const host = createHost({ db, log, settings, platforms: [], wake() {} });
    const platforms = BUILTIN_PLATFORMS.filter((name) => settings[name]);
    const plugins = [
      ...servers.plugins,
      ...builtinPlugins({
        ...host,
        platforms,
        settings,
        db,
        mcp: servers.mcp,
        platform: () => undefined,
        agentAt: idle,
        automations: idle,
        stopTask: idle,
        reload: idle,
      }),
    ];
    return await use(plugins, dataDir);
  } finally {
    await Promise.all(servers.plugins.map((plugin) => plugin.stop?.()));
    await Promise.all([close(), removeFiles(dataDir)]);
  }
}

/** `tools` is absent if they cannot be loaded. */
async function checkOwnTools(settings: Settings, plugins: Plugin[]): Promise<{ tools?: Tool[]; checks: Check[] }> {
  try {
    const tools = await loadTools(settings);
    assertPlugins([...plugins, { name: "tools", tools }]);
    return { tools, checks: tools.length ? [ok("Own tools", `${tools.length} loaded`)] : [] };
  } catch (error) {
    return { checks: [faultFrom("Own tools", error)] };
  }
}

async function inventoryOf(settings: Settings, plugins: Plugin[], own: Toolbox, dataDir: string): Promise<Inventory> {
  const scope = scopeAt(dataDir, PLACE, PERSON);
  async function toolsOf({ tools = [] }: Toolbox): Promise<Tool[]> {
    if (Array.isArray(tools)) return tools;
    const kit = await tools(scope);
    return kit.starting ? sleep(100).then(() => toolsOf({ tools })) : kit.tools;
  }
  const tools: KnownTool[] = [
    ...AGENT_TOOLS.map((name) => ({ id: `builtin/${name}`, name, policy: "allow" as const })),
    ...(await Promise.all([...plugins, own].map(toolsOf))).flat(),
  ];
  // What a server offers is not known while it is down, or before a sign-in. Nor is what a broken file offers.
  const unknown = settings.servers
    .filter((server) => ("oauth" in server && server.oauth) || !tools.some((tool) => serverOf(tool) === server.name))
    .map(({ name }) => name);
  return { tools, unknown: own.tools ? unknown : [...unknown, "local"] };
}
