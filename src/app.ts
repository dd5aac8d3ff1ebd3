// Wires the parts together and starts them. `threadling run`, `threadling chat` and `startBot` all come here.
import type { Model } from "./agent/model.ts";
import { isDenied } from "./agent/rules.ts";
import { rulesAt } from "./bot/agents.ts";
import { type IsWaking, watchForFreezes } from "./bot/freeze.ts";
import { wakeThrough } from "./bot/inbox/input.ts";
import { createCore } from "./bot/index.ts";
import { sharedWorkspace } from "./bot/place.ts";
import type { Platform } from "./bot/platform.ts";
import type { Host, Plugin } from "./bot/plugin.ts";
import { assertPlugins, createHost } from "./bot/plugins.ts";
import { allRules, type Settings } from "./config/settings.ts";
import { loadTools } from "./config/tools.ts";
import { healthRoutes } from "./http/health.ts";
import { createMetrics } from "./http/metrics.ts";
import { serve } from "./http/server.ts";
import { createModels } from "./models/index.ts";
import { builtinPlugins } from "./plugins/index.ts";
import { startServers } from "./plugins/servers.ts";
import { localQueue } from "./queue/local.ts";
import type { WakeQueue } from "./queue/queue.ts";
import { storedCredentials } from "./store/credentials.ts";
import { storedCursors } from "./store/cursors.ts";
import { locationOf, openStore, type StoreLocation } from "./store/open.ts";
import type { Db } from "./store/schema.ts";
import { problemOf } from "./util/errors.ts";
import { localUrl } from "./util/http.ts";
import { randomId } from "./util/ids.ts";
import type { Log } from "./util/log.ts";
import { useNetwork } from "./util/network.ts";

export interface AppOptions {
  log: Log;
  /** Beside those that the settings have tokens for. */
  platforms?: Platform[];
  /** Beside the built-in ones. */
  plugins?: (Plugin | ((host: Host) => Plugin))[];
  location?: StoreLocation;
  /** In place of every model that the settings name. */
  model?: Model;
  /** `sign-in` opens a port only where a tool server needs the OAuth callback. */
  serve?: "all" | "sign-in";
}

export interface App {
  /** Lets running tools finish for a while, leaves the rest resumable, and ends every child process. */
  stop(graceMs?: number): Promise<void>;
}

export async function startApp(settings: Settings, options: AppOptions): Promise<App> {
  const { log, location = locationOf(settings) } = options;
  const { access, secrets, http } = settings;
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
    const ownTools = { name: "tools/", tools: await loadTools(settings) };
    const { db, close } = await openStore(location, { hold: true });
    started.push(close);
    const servers = startServers(settings.servers, {
      log,
      secrets,
      sharedWorkspace: sharedWorkspace(settings.dataDir),
      isDenied: (id, place) => isDenied(rulesAt(settings, place), id),
      signIn: {
        credentials: storedCredentials(db),
        secretKey: settings.secretKey,
        baseUrl: http.publicUrl ?? localUrl(http),
      },
    });
    started.push(() => Promise.all(servers.plugins.map((server) => server.stop?.())));

    const replica = "url" in location ? { replica: randomId(), isWaking: watchForFreezes() } : undefined;
    const platforms = [...(await platformsOf(settings, db, log, replica?.isWaking)), ...(options.platforms ?? [])];
    const queue = await queueFor(location, settings.limits.concurrentRuns, log);
    started.push(queue.stop);

    const host = createHost({ db, access, platforms, log, wake: wakeThrough(queue, log) });
    const others: Plugin[] = [
      ...builtinPlugins({
        ...host,
        settings,
        db,
        mcp: servers.mcp,
        platform: (name) => platforms.find((one) => one.name === name),
        agentAt: (place) => core.agents.at(place),
        stopTask: async () => {},
        reload: async () => [],
      }),
      ownTools,
      ...(options.plugins ?? []).map((plugin) => (typeof plugin === "function" ? plugin(host) : plugin)),
    ];
    const plugins = [...others, ...servers.plugins];
    assertPlugins(plugins);

    const metrics = createMetrics(db, http);
    const { model } = options;
    const models = createModels(settings, log, model && (() => model));
    const { signIns } = servers.mcp;
    const core = createCore({ settings, db, queue, models, platforms, plugins, signIns, log, metrics, ...replica });

    for (const plugin of others) {
      await plugin.start?.(host);
      started.push(() => plugin.stop?.());
    }
    const offered = [...plugins, ...platforms].flatMap((part) => part.routes ?? []);
    const routes =
      options.serve === "sign-in"
        ? servers.mcp.routes
        : [...healthRoutes(db, platforms, secrets), metrics.route, ...offered];
    if (routes.length) started.push(await serve(http, routes, log));

    started.push(core.stop);
    await core.start();
    started.push(() => Promise.all(platforms.map(async (platform) => platform.stop())));
    await Promise.all([...core.inboxes].map(([platform, inbox]) => platform.start(inbox)));
    return { stop };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

/** A platform's SDK is loaded only when it has a token. */
async function platformsOf(settings: Settings, db: Db, log: Log, isWaking?: IsWaking): Promise<Platform[]> {
  const { slack, discord, access } = settings;
  const groups = [...access.users, ...access.admins, ...allRules(settings).flatMap(({ approvers = [] }) => approvers)];
  const deps = { log, groups, cursors: storedCursors(db), replicas: isWaking !== undefined, isWaking };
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
