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
import { ToolServers } from "./mcp/index.ts";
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
  /** Beside those that the settings have tokens for. */
  platforms?: Platform[];
  /** Beside the built-in ones. */
  plugins?: PluginExport[];
  location?: StoreLocation;
  /** In place of every model that the settings name. */
  model?: Model;
  /** `sign-in` opens a port only where a tool server needs the OAuth callback. */
  serve?: "all" | "sign-in";
  /** Reads the settings again, for a reload. */
  reread?(): Settings;
}

export interface App {
  /** Reads the agent's folder again. Resolves with what needs a restart. After a rejection, nothing has changed. */
  reload(): Promise<string[]>;
  /** Lets running tools finish for a while, leaves the rest resumable, and ends every child process. */
  stop(graceMs?: number): Promise<void>;
}

export async function startApp(settings: Settings, options: AppOptions): Promise<App> {
  const { log, location = locationOf(settings) } = options;
  const { secrets, http } = settings;
  /** What `stop` undoes, last first. */
  const started: ((graceMs?: number) => unknown)[] = [];
  async function stop(graceMs?: number): Promise<void> {
    for (let undo = started.pop(); undo; undo = started.pop()) {
      try {
        await undo(graceMs);
      } catch (error) {
        log.error(problemOf(error), "A part of the bot could not stop");
      }
    }
  }

  try {
    await useNetwork(settings.network);
    useQuota(settings);
    const userCode = await importUserCode(settings, options.plugins);
    const { db, close } = await openStore(location, { hold: true });
    started.push(close);
    const servers: ToolServers = new ToolServers({
      hostFor: (own) => hostFor("builtin", () => own),
      log,
      secrets,
      sharedWorkspace: sharedWorkspace(settings.dataDir),
      isDenied: (id, place, agent) => isDenied(rulesAt(settings, place, agent), id),
      signIn: {
        credentials: storedCredentials(db),
        secretKey: settings.secretKey,
        languageAt: (place) => languageAt(settings, place),
        baseUrl: http.publicUrl ?? localUrl(http),
      },
    });
    started.push(() => servers.stop());

    const replica = "url" in location ? { replica: randomId(), isWaking: watchForFreezes() } : undefined;
    const health = new HealthRecord(db, settings, replica?.replica);
    started.push(() => health.stop());
    const groups: string[] = [];
    const platforms = [
      ...(await platformsOf(settings, groups, db, log, replica?.isWaking)),
      ...(options.platforms ?? []),
    ];
    const queue = await queueFor(location, settings.limits.concurrentRuns, log);
    started.push(queue.stop);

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
    await loaded.start((stopPlugin) => started.push(stopPlugin));
    const coreRoutes = [...healthRoutes(db, platforms, secrets), metrics.route];
    const routesNow = (): Route[] =>
      options.serve === "sign-in"
        ? servers.routes
        : [...coreRoutes, ...[...plugins, ...platforms].flatMap((part) => part.routes ?? [])];
    let routes = routesNow();
    if (routes.length) started.push(await serve(http, () => routes, log));

    /** Resolves with the changes that need a restart. All that can fail comes before the first change. */
    async function applyReload(next: Settings): Promise<string[]> {
      // Also if the reload fails, since its error may quote a new value.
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
    const reloads = inOrder();
    function reload(): Promise<string[]> {
      const done = reloads("", async () => applyReload(options.reread?.() ?? settings));
      done.then(
        (left) => {
          log.info({}, "The settings were reloaded");
          if (left.length) log.warn({ changed: left }, "These changes need a restart");
          monitor.reloaded(left);
        },
        (error: unknown) => {
          log.error(problemOf(error), "The reload failed, and nothing has changed");
          monitor.reloadFailed(error);
        },
      );
      return done;
    }

    started.push(core.stop);
    // The reload logs its own failure.
    queue.onReload(() => void reload().catch(() => {}));
    await core.start();
    started.push(() => Promise.all(platforms.map(async (platform) => platform.stop())));
    await Promise.all([...core.inboxes].map(([platform, inbox]) => platform.start(inbox)));
    started.push(monitor.start());
    return { stop, reload };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

function useQuota({ dataDir, limits: { workspaceMegabytes } }: Settings): void {
  addQuotas({ [resolve(dataDir, WORKSPACES)]: workspaceMegabytes ? workspaceMegabytes * MB : null });
}

/** Every id in a list of people. Platforms look up the members of the groups among them. */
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
