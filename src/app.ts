import type { Model } from "./agent/model.ts";
import { watchForFreezes } from "./bot/freeze.ts";
import type { Platform } from "./bot/platform.ts";
import type { Settings } from "./config/settings.ts";
import { allRules } from "./config/settings.ts";
import { healthRoutes } from "./http/health.ts";
import { createMetrics } from "./http/metrics.ts";
import { serve } from "./http/server.ts";
import { createTools, type Tools } from "./mcp/index.ts";
import { createModel } from "./models/index.ts";
import { createAutomation } from "./plugins/index.ts";
import { localQueue } from "./queue/local.ts";
import type { WakeQueue } from "./queue/queue.ts";
import { storedCredentials } from "./store/credentials.ts";
import { storedCursors } from "./store/cursors.ts";
import { locationOf, openStore, type StoreLocation } from "./store/open.ts";
import type { Db } from "./store/schema.ts";
import type { Replica } from "./threads/bot.ts";
import { createThreads } from "./threads/index.ts";
import { refusalOf } from "./threads/rules/access.ts";
import { isAdmin } from "./threads/rules/authority.ts";
import { isDenied } from "./agent/rules.ts";
import { rulesAt } from "./threads/rules/channel.ts";
import { randomId } from "./util/ids.ts";
import type { Log } from "./util/log.ts";

export interface AppOptions {
  log: Log;
  /** In place of those that the settings name, as for the terminal chat. */
  platforms?: Platform[];
  location?: StoreLocation;
  model?: Model;
  /** `sign-in` opens a port only where a tool server needs the OAuth callback. */
  serve?: "all" | "sign-in";
}

export interface App {
  /** Lets running tools finish for a while, leaves the rest resumable, and ends every child process. */
  stop(graceMs?: number): Promise<void>;
}

/** Wires the parts together and starts them. */
export async function startApp(settings: Settings, options: AppOptions): Promise<App> {
  const { log, location = locationOf(settings) } = options;
  /** What `stop` undoes, last first. */
  const started: ((graceMs?: number) => unknown)[] = [];
  async function stop(graceMs?: number): Promise<void> {
    for (let undo = started.pop(); undo; undo = started.pop()) await undo(graceMs);
  }

  try {
    const { db, close } = await openStore(location, { hold: true });
    started.push(close);
    const tools = toolsOf(settings, db, log);
    started.push(tools.stop);

    const replica = "url" in location ? { id: randomId(), isWaking: watchForFreezes() } : undefined;
    const list = options.platforms ?? (await platformsOf(settings, db, log, replica));
    const common = { settings, db, log, platforms: new Map(list.map((platform) => [platform.name, platform])) };
    const metrics = createMetrics(db, settings.http);
    const automation = createAutomation({
      ...common,
      prompts: tools.prompts,
      triggers: {
        trigger: (trigger) => threads.inbox.trigger(trigger),
        notify: (...notice) => threads.inbox.notify(...notice),
      },
      refusalOf: (person, place) => refusalOf(settings.access, person, place),
      isAdmin: (person, place) => isAdmin(settings, person, place),
    });
    const threads = createThreads({
      ...common,
      metrics,
      replica,
      dispatcher: await dispatcherFor(location, settings.limits.concurrentRuns, log),
      model: options.model ?? createModel(settings.model, log),
      toolboxes: [automation.toolbox, tools],
      signIns: tools.signIns,
      commands: [...automation.commands, ...tools.commands],
    });

    const routes = [...tools.routes];
    if (options.serve !== "sign-in") {
      routes.push(...healthRoutes(db, list, settings.secrets), metrics.route, ...automation.routes);
      routes.push(...list.flatMap((platform) => platform.routes ?? []));
    }
    if (routes.length) started.push(await serve(settings.http, routes, log));

    started.push(threads.stop);
    await threads.start();
    started.push(() => Promise.all(list.map((platform) => platform.stop())), automation.stop);
    await Promise.all([...list.map((platform) => platform.start(threads.inbox)), automation.start()]);
    return { stop };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

const toolsOf = (settings: Settings, db: Db, log: Log): Tools =>
  createTools(settings, {
    log,
    credentials: storedCredentials(db),
    isAdmin: (person) => isAdmin(settings, person),
    isDenied: (id, place) => isDenied(rulesAt(settings, place), id),
  });

async function platformsOf(settings: Settings, db: Db, log: Log, replica?: Replica): Promise<Platform[]> {
  const { slack, discord, access } = settings;
  const groups = [...access.users, ...access.admins, ...allRules(settings).flatMap(({ approvers = [] }) => approvers)];
  const deps = { log, groups, cursors: storedCursors(db), replicas: Boolean(replica), isWaking: replica?.isWaking };
  const platforms = [
    slack && (await import("./platforms/slack/index.ts")).createSlack(slack, deps),
    discord && (await import("./platforms/discord/index.ts")).createDiscord(discord, deps),
  ];
  return platforms.filter((platform) => platform !== undefined);
}

async function dispatcherFor(location: StoreLocation, concurrency: number, log: Log): Promise<WakeQueue> {
  if ("file" in location) return localQueue(concurrency);
  return (await import("./queue/bullmq.ts")).bullQueue(location.url, concurrency, log);
}
