// Checks the tool servers, the other plug-ins, the user's own tools, and the rules for all their tools.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { matches } from "../../agent/rules.ts";
import type { Person, Place } from "../../agent/scope.ts";
import { serverOf, type Tool, type Toolbox } from "../../agent/toolbox.ts";
import { AGENT_TOOLS } from "../../agent/tools.ts";
import { scopeAt, sharedWorkspace } from "../../bot/place.ts";
import type { Plugin } from "../../bot/plugin.ts";
import { assertPlugins, createHost } from "../../bot/plugins.ts";
import { nearest } from "../../config/problems.ts";
import { BUILTIN_PLATFORMS } from "../../config/section.ts";
import { allRules, type Settings } from "../../config/settings.ts";
import { loadTools } from "../../config/tools.ts";
import { builtinPlugins } from "../../plugins/index.ts";
import { startServers } from "../../plugins/servers.ts";
import { storedCredentials } from "../../store/credentials.ts";
import { openStore } from "../../store/open.ts";
import { type Check, faultFrom, ok, warning } from "../../util/check.ts";
import { removeFiles } from "../../util/files.ts";
import { silentLog as log } from "../../util/log.ts";

const PLACE: Place = { platform: "terminal", channel: "doctor", thread: "doctor" };
const PERSON: Person = { id: "doctor", name: "doctor", standing: "member", groups: [] };

function idle(): never {
  throw new Error("The bot is not running.");
}

/** Starts each server for real, with a scratch folder and a store in memory, so that the bot's own stay untouched. */
export async function checkPlugins(settings: Settings): Promise<Check[]> {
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
    const findings = (await Promise.all(plugins.map((plugin) => plugin.check?.() ?? []))).flat();
    const own = await checkOwnTools(settings, plugins);
    const ids = await toolIds([...plugins, own], dataDir);
    // What a server offers is not known while it is down, or before a sign-in. Nor is what a broken file offers.
    const unknown = settings.servers
      .filter((server) => ("oauth" in server && server.oauth) || !ids.some((id) => serverOf({ id }) === server.name))
      .map(({ name }) => name);
    if (!own.tools) unknown.push("local");
    return [...findings, ...own.checks, ...checkRules(settings, ids, unknown)];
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

async function toolIds(toolboxes: Toolbox[], dataDir: string): Promise<string[]> {
  const scope = scopeAt(dataDir, PLACE, PERSON);
  const lists = toolboxes.map(async ({ tools = [] }) => (Array.isArray(tools) ? tools : (await tools(scope)).tools));
  return [...AGENT_TOOLS.map((name) => `builtin/${name}`), ...(await Promise.all(lists)).flat().map(({ id }) => id)];
}

/** A rule that matches nothing is most likely a typo. Rules for the `unknown` servers cannot be checked. */
function checkRules(settings: Settings, ids: string[], unknown: string[]): Check[] {
  const rules = allRules(settings);
  const names = [...new Set([...ids.map((id) => serverOf({ id })), ...unknown])];

  const findings = [...new Set(rules.map(({ match }) => match))].flatMap((match) => {
    const [server = ""] = match.split("/");
    if (ids.some((id) => matches(match, id)) || unknown.some((name) => matches(server, name))) return [];
    const what = names.some((name) => matches(server, name)) ? "tool" : "server";
    const meant = nearest(match, ids);
    const remedy = meant
      ? `Did you mean "${meant}"?`
      : `Write it as SERVER/TOOL. The servers are ${names.join(", ")}, and \`tools\` in a thread lists their tools.`;
    return [warning("Tool rules", `"${match}" matches no ${what}, so it does nothing.`, remedy)];
  });
  return findings.length || !rules.length ? findings : [ok("Tool rules", "None was found that matches nothing.")];
}
