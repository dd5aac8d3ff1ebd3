// Wires the parts together and starts them. `threadling run`, `threadling chat` and `startBot` all come here.

import { resolve } from "node:path";
import type { Model } from "./agent/model.ts";
import { isDenied } from "./agent/rules.ts";
import type { Place } from "./agent/scope.ts";
import { rulesAt } from "./bot/agents.ts";
import { type IsWaking, watchForFreezes } from "./bot/freeze.ts";
import { reportingModel } from "./bot/health/models.ts";
import { HealthMonitor } from "./bot/health/monitor.ts";
import { HealthRecord } from "./bot/health/record.ts";
import { createAdmin } from "./bot/host/admin.ts";
import type { HostFor } from "./bot/host/index.ts";
import { createHosts } from "./bot/host/index.ts";
import { wakeThrough } from "./bot/inbox/input.ts";
import { createCore } from "./bot/index.ts";
import { languageAt } from "./config/languages.ts";
import { applySettings, assertSameAgent } from "./config/reload.ts";
import { allRules, type Settings } from "./config/settings.ts";
import { healthRoutes } from "./http/health.ts";
import { createMetrics } from "./http/metrics.ts";
import { serve } from "./http/server.ts";
import { addQuotas } from "./lib/disk.ts";
import { problemOf } from "./lib/errors.ts";
import { localUrl, type Route } from "./lib/http.ts";
import { randomId } from "./lib/ids.ts";
import { inOrder } from "./lib/in-order.ts";
import { MB } from "./lib/limits.ts";
import type { Log } from "./lib/log.ts";
import { useNetwork } from "./lib/network.ts";
import { importUserCode, Plugins } from "./loader/plugins.ts";
import { ToolServers, type ToolServersOptions } from "./mcp/index.ts";
import { createModel, createModels, type Models } from "./models/index.ts";
import type { PluginExport } from "./port/options.ts";
import type { Platform } from "./port/platform.ts";
import type { Plugin } from "./port/plugin.ts";
import { localQueue } from "./queue/local.ts";
import type { WakeQueue } from "./queue/queue.ts";
import { storedCredentials } from "./store/credentials.ts";
import { storedCursors } from "./store/cursors.ts";
import { locationOf, openStore, type StoreLocation } from "./store/open.ts";
import { sharedWorkspace, WORKSPACES } from "./store/place.ts";
import type { Db } from "./store/schema.ts";

export interface AppOptions {
  log: Log;
  /** Added to the platforms that the settings have tokens for. */
  platforms?: Platform[];
  /** Added to the built-in plug-ins. */
  plugins?: PluginExport[];
  location?: StoreLocation;
  /** Replaces every model that the settings name. */
  model?: Model;
  /** `sign-in` opens a port only where a tool server needs the OAuth callback. */
  serve?: "all" | "sign-in";
  /** Reads the settings again, for a reload. */
  reread?(): Settings;
}

export interface App {
  /**
   * Reads the agent's folder again. Resolves with the changes that need a restart. After a rejection, nothing has
   * changed.
   */
  reload(): Promise<string[]>;
  /** Lets running tools finish for a while, leaves the rest resumable, and ends every child process. */
  stop(graceMs?: number): Promise<void>;
}

type Cleanup = (graceMs?: number) => unknown;

export async function startApp(settings: Settings, options: AppOptions): Promise<App> {
  const cleanups: Cleanup[] = [];
  /** Stops the parts in the reverse order of their start. */
  async function stop(graceMs?: number): Promise<void> {
    for (let cleanup = cleanups.pop(); cleanup; cleanup = cleanups.pop()) {
      try {
        await cleanup(graceMs);
      } catch (error) {
        options.log.error(problemOf(error), "A part of the bot could not stop");
      }
    }
  }
  try {
    return { reload: await startParts(settings, options, (cleanup) => void cleanups.push(cleanup)), stop };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

async function startParts(
  settings: Settings,
  options: AppOptions,
  onStop: (cleanup: Cleanup) => void,
): Promise<App["reload"]> {
  const { log, location = locationOf(settings) } = options;
  const { secrets, http } = settings;
  await useNetwork(settings.network);
  useQuota(settings);
  const userCode = await importUserCode(settings, options.plugins);
  const { db, close } = await openStore(location, { hold: true });
  onStop(close);
  const servers = createToolServers(settings, db, log, (own) => hostFor("builtin", () => own));
  onStop(() => servers.stop());

  const replica = "url" in location ? { replica: randomId(), isWaking: watchForFreezes() } : undefined;
  const health = new HealthRecord(db, settings, replica?.replica);
  onStop(() => health.stop());
  const groups: string[] = [];
  const platforms = [
    ...(await platformsOf(settings, groups, db, log, replica?.isWaking)),
    ...(options.platforms ?? []),
  ];
  const queue = await queueFor(location, settings.limits.concurrentRuns, log);
  onStop(queue.stop);

  const admin = createAdmin({
    ...{ db, settings, platforms },
    agents: { at: (place, name) => core.agents.at(place, name) },
    plugins: () => plugins,
    authorityOf: (place, task) => core.authorityOf(place, task),
    readHealth: () => monitor.read({ probe: true }),
    stopTask: (task, by) => core.stopTask(task, by),
    async reload() {
      const left = await reload();
      await queue.announceReload();
      return left;
    },
  });
  const hostFor: HostFor = createHosts({
    db,
    settings,
    platforms,
    servers,
    admin,
    health,
    log,
    wake: wakeThrough(queue, log),
    plugins: () => plugins,
  });
  const loaded = new Plugins(settings, userCode, hostFor);
  const plugins: Plugin[] = [...loaded.all, servers];
  servers.open(settings.servers);
  groups.push(...listedIds(settings), ...loaded.people);

  const metrics = createMetrics(db, http, () => monitor.read());
  const { model } = options;
  const makeModels = (): Models =>
    createModels(settings, log, (own) => reportingModel({ health, settings }, own, model ?? createModel(own, log)));
  let models = makeModels();
  const { signIns } = servers;
  const { notify } = hostFor("builtin", () => undefined);
  const core = createCore({
    ...{ settings, db, queue, platforms, plugins, signIns, log, metrics, health, notify, ...replica },
    models: (name) => models(name),
  });
  const monitor: HealthMonitor = new HealthMonitor({
    ...{ db, settings, platforms, plugins, servers, health, notify, log },
    listBudgets: admin.listBudgets,
  });

  await servers.start();
  await loaded.start(onStop);
  const coreRoutes = [...healthRoutes(db, platforms, secrets), metrics.route];
  const routesNow = (): Route[] =>
    options.serve === "sign-in"
      ? servers.routes
      : [...coreRoutes, ...[...plugins, ...platforms].flatMap((part) => part.routes ?? [])];
  let routes = routesNow();
  if (routes.length) onStop(await serve(http, () => routes, log));

  /** Resolves with the changes that need a restart. Every step that can fail comes before the first change. */
  async function applyReload(next: Settings): Promise<string[]> {
    // The new values are masked even if the reload fails, since its error may quote them.
    settings.environment = [...new Set([...settings.environment, ...next.environment])];
    assertSameAgent(settings, next);
    const applyToPlugins = await loaded.prepareReload(next);
    await servers.update(next.servers, [...secrets, ...next.secrets]);
    const left = [...applySettings(settings, next), ...applyToPlugins()];
    useQuota(settings);
    models = makeModels();
    groups.splice(0, groups.length, ...listedIds(settings), ...loaded.people);
    const failed = (error: unknown): void => log.error(problemOf(error), "A plug-in could not reload");
    for (const plugin of plugins) await (async () => plugin.reload?.())().catch(failed);
    await (async () => core.commands.refresh())().catch(failed);
    routes = routesNow();
    return left;
  }
  const reload: App["reload"] = reportedReloads(async () => applyReload(options.reread?.() ?? settings), monitor, log);

  onStop(core.stop);
  // The reload logs its own failure.
  queue.onReload(() => void reload().catch(() => {}));
  await core.start();
  onStop(() => Promise.all(platforms.map(async (platform) => platform.stop())));
  await Promise.all([...core.inboxes].map(([platform, inbox]) => platform.start(inbox)));
  onStop(monitor.start());
  return reload;
}

function createToolServers(settings: Settings, db: Db, log: Log, hostFor: ToolServersOptions["hostFor"]): ToolServers {
  const { secrets, secretKey, dataDir, http } = settings;
  return new ToolServers({
    hostFor,
    log,
    secrets,
    sharedWorkspace: sharedWorkspace(dataDir),
    isDenied: (id, place, agent) => isDenied(rulesAt(settings, place, agent), id),
    signIn: {
      credentials: storedCredentials(db),
      secretKey,
      languageAt: (place) => languageAt(settings, place),
      baseUrl: http.publicUrl ?? localUrl(http),
    },
  });
}

/** Runs reloads one at a time, and reports each outcome to the log and the health record. */
function reportedReloads(apply: App["reload"], monitor: HealthMonitor, log: Log): App["reload"] {
  const reloads = inOrder();
  return async () => {
    const needRestart = await reloads("", apply).catch((error: unknown) => {
      log.error(problemOf(error), "The reload failed, and nothing has changed");
      monitor.reloadFailed(error);
      throw error;
    });
    log.info({}, "The settings were reloaded");
    if (needRestart.length) log.warn({ changed: needRestart }, "These changes need a restart");
    monitor.reloaded(needRestart);
    return needRestart;
  };
}

function useQuota({ dataDir, limits: { workspaceMegabytes } }: Settings): void {
  addQuotas({ [resolve(dataDir, WORKSPACES)]: workspaceMegabytes ? workspaceMegabytes * MB : null });
}

/**
 * Every id in the access lists and among the approvers. Platforms look up the members of the groups among these ids.
 */
function listedIds(settings: Settings): string[] {
  const { users, admins, blocked } = settings.access;
  const approvers = allRules(settings).flatMap((rule) => rule.approvers ?? []);
  return [...users, ...admins, ...blocked, ...approvers];
}

/** A platform's SDK is loaded only when it has a token. */
export async function platformsOf(
  settings: Settings,
  groups: string[],
  db: Db,
  log: Log,
  isWaking?: IsWaking,
): Promise<Platform[]> {
  const { slack, discord } = settings;
  const deps = {
    log,
    groups,
    cursors: storedCursors(db),
    replicas: isWaking !== undefined,
    isWaking,
    languageAt: (place?: Pick<Place, "channel">) => languageAt(settings, place),
  };
  const platforms = [
    slack && (await import("./platforms/slack/index.ts")).createSlack(slack, deps),
    discord && (await import("./platforms/discord/index.ts")).createDiscord(discord, deps),
  ];
  return platforms.filter((platform) => platform !== undefined);
}

async function queueFor(location: StoreLocation, concurrency: number, log: Log): Promise<WakeQueue> {
  if ("file" in location) return localQueue(concurrency);
  return (await import("./queue/bullmq.ts")).bullQueue(location.url, concurrency, log);
}
