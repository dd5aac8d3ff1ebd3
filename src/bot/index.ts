// Assembles the bot: an inbox for each platform, the worker that runs turns, and the periodic jobs.

import { languageAt } from "../config/languages.ts";
import type { Settings } from "../config/settings.ts";
import { every } from "../lib/every.ts";
import { HOUR, LIMITS, MINUTE, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import type { Models } from "../models/index.ts";
import type { Admin } from "../port/admin.ts";
import type { Host } from "../port/host.ts";
import type { Inbox, Platform } from "../port/platform.ts";
import type { Plugin } from "../port/plugin.ts";
import type { WakeQueue } from "../queue/queue.ts";
import { deleteExpiredRows } from "../store/collections.ts";
import { forgetExpiredCredentials } from "../store/credentials.ts";
import { addInput } from "../store/inbox.ts";
import { indexPast } from "../store/past/indexing.ts";
import { sumPastDays } from "../store/reports/usage.ts";
import { removeOldThreads } from "../store/retention.ts";
import type { Db } from "../store/schema.ts";
import { forgetSeen } from "../store/seen.ts";
import { getThread, REWAKE_MS, takeDue, wakeMisdatedThreads } from "../store/threads.ts";
import { type Agents, createAgents } from "./agents.ts";
import { trustedTime } from "./clock.ts";
import { Commands } from "./commands.ts";
import type { IsWaking } from "./freeze.ts";
import type { Reports } from "./health/reports.ts";
import { createInbox } from "./inbox/index.ts";
import { submit, wakeThrough } from "./inbox/input.ts";
import type { Metrics } from "./metrics.ts";
import { surroundings } from "./surroundings.ts";
import { rulesOf } from "./turn/serving.ts";
import { Worker } from "./turn/worker.ts";
import type { AuthorityOf, SignIns } from "./waits/kind.ts";

const SWEEP_MS = SECOND / 2;
const CURSOR_MS = 5 * SECOND;

interface Parts {
  settings: Settings;
  db: Db;
  queue: WakeQueue;
  models: Models;
  platforms: readonly Platform[];
  plugins: readonly Plugin[];
  signIns: SignIns;
  notify: Host["notify"];
  log: Log;
  metrics: Metrics;
  health: Reports;
  /** Both are set where other processes share the store. */
  replica?: string;
  isWaking?: IsWaking;
}

interface Core {
  agents: Agents;
  commands: Commands;
  inboxes: ReadonlyMap<Platform, Inbox>;
  /** Resumes unfinished work. Call before the platforms connect. */
  start(): Promise<void>;
  authorityOf: AuthorityOf;
  stopTask: Admin["stopTask"];
  stop(graceMs?: number): Promise<void>;
}

export function createCore(parts: Parts): Core {
  const { settings, db, queue, models, platforms, plugins, signIns, notify, log, metrics, replica, isWaking } = parts;
  const wake = wakeThrough(queue, log);
  const here = surroundings(settings, platforms, ({ place, agent }): number => agents.at(place, agent).contextTokens);
  const agents = createAgents(settings, models, [...plugins, here]);
  const commands = new Commands(plugins, { db, settings, agents, wake, log });
  const authorityOf: AuthorityOf = (place, task) => {
    const platform = platforms.find(({ name }) => name === place.platform);
    const language = languageAt(settings, place);
    return { task, place, platform, signIns, language, access: settings.access, rules: rulesOf(settings, place, task) };
  };
  const common = { db, health: parts.health, settings, commands, authorityOf, plugins, wake, log, isWaking };
  const inboxes = new Map(platforms.map((platform) => [platform, createInbox(platform, common)]));
  const isCaughtUp = (platform: Platform): boolean =>
    (platform.health?.().ok ?? true) && (inboxes.get(platform)?.catchUp.settled ?? true);
  const worker = new Worker({ ...common, isCaughtUp, agents, queue, platforms, metrics, notify, replica });
  let chores: (() => void)[] = [];

  /** Wakes the threads that are due: to retry a post, to expire an approval, or because a crash lost their wake. */
  async function sweep(until = Date.now()): Promise<void> {
    const names = platforms.map(({ name }) => name);
    for (const id of await takeDue(db, until, names)) await queue.wake(id);
  }

  function catchUp(): void {
    for (const [platform, inbox] of inboxes) if (platform.health?.().ok ?? true) void inbox.catchUp.advance();
  }

  const rechecks = [...inboxes].map(
    ([platform, inbox]) =>
      async function recheck(): Promise<void> {
        if (isCaughtUp(platform)) await inbox.recheck.step();
      },
  );

  let tidiedAt = Number.NEGATIVE_INFINITY;
  async function tidy(): Promise<void> {
    const now = trustedTime(platforms);
    if (now === undefined || performance.now() - tidiedAt < HOUR) return;
    tidiedAt = performance.now();
    await forgetSeen(db, now - LIMITS.seenMs);
    await forgetExpiredCredentials(db, now);
    await deleteExpiredRows(db, now);
    const removed = await removeOldThreads(db, settings, now);
    if (removed) log.info({ removed }, "Old threads were removed");
  }

  const indexThreads = (): Promise<boolean> => indexPast(db, SECOND);
  const sumUsage = (): Promise<void> => sumPastDays(db);

  /**
   * The wall clock's offset from the monotonic clock at the last check. Starts infinite, since the clock may have been
   * set back while the bot was down.
   */
  let clockOffset = Number.POSITIVE_INFINITY;
  async function followClock(): Promise<void> {
    const offset = Date.now() - performance.now();
    if (offset < clockOffset - REWAKE_MS) await wakeMisdatedThreads(db, Date.now() + REWAKE_MS);
    clockOffset = offset;
  }

  return {
    agents,
    commands,
    inboxes,
    authorityOf,
    async stopTask({ id: task, thread: id }, by) {
      const thread = await getThread(db, id);
      if (thread) await submit(db, wake, thread, (trx) => addInput(trx, id, { kind: "stop", by, task }));
    },
    async start() {
      await Promise.all([...inboxes.values()].map((inbox) => inbox.catchUp.start()));
      await worker.start();
      await sweep(Date.now() + REWAKE_MS);
      chores = [
        every(SWEEP_MS, log, sweep),
        every(CURSOR_MS, log, catchUp),
        ...rechecks.map((recheck) => every(SECOND, log, recheck)),
        every(SECOND, log, tidy),
        every(SECOND, log, followClock),
        every(5 * SECOND, log, indexThreads),
        every(HOUR, log, sumUsage, MINUTE),
      ];
    },
    async stop(graceMs) {
      for (const stop of chores) stop();
      await Promise.all([worker.stop(graceMs), ...[...inboxes.values()].map(({ recheck }) => recheck.stop())]);
    },
  };
}
