import type { Inbox, Triggers } from "../bot/platform.ts";
import { forgetExpiredCredentials } from "../store/credentials.ts";
import { removeOldThreads } from "../store/retention.ts";
import { forgetSeen } from "../store/seen.ts";
import { REWAKE_MS, takeDue } from "../store/threads.ts";
import { every } from "../util/every.ts";
import { HOUR, LIMITS, SECOND } from "../util/limits.ts";
import type { Bot } from "./bot.ts";
import { createInbox } from "./intake/inbox.ts";
import { Runner } from "./run/runner.ts";

const SWEEP_MS = SECOND / 2;
const CURSOR_MS = 5 * SECOND;

export interface Threads {
  inbox: Inbox & Triggers;
  /** Resumes whatever was left. Call before the platforms connect. */
  start(): Promise<void>;
  stop(graceMs?: number): Promise<void>;
}

export function createThreads(bot: Bot): Threads {
  const { db, dispatcher, platforms, log } = bot;
  const inbox = createInbox(bot);
  const runner = new Runner(bot);
  let chores: (() => void)[] = [];

  /** Wakes the threads whose time has come: a retry, a lapse, or a wake that a crash lost. */
  async function sweep(until = Date.now()): Promise<void> {
    for (const id of await takeDue(db, until, [...platforms.keys()])) await dispatcher.wake(id);
  }

  function moveCursors(): void {
    for (const [name, catchUp] of inbox.catchUps) if (platforms.get(name)?.health().ok) void catchUp.advance();
  }

  async function tidy(): Promise<void> {
    await forgetSeen(db, Date.now() - LIMITS.seenMs);
    await forgetExpiredCredentials(db);
    const removed = await removeOldThreads(db, bot.settings);
    if (removed) log.info({ removed }, "Old threads were removed");
  }

  return {
    inbox,
    async start() {
      await Promise.all([...inbox.catchUps.values()].map((catchUp) => catchUp.start()));
      await runner.start();
      await sweep(Date.now() + REWAKE_MS);
      chores = [every(SWEEP_MS, log, sweep), every(CURSOR_MS, log, moveCursors), every(HOUR, log, tidy, SECOND)];
    },
    stop(graceMs) {
      for (const stop of chores) stop();
      return runner.stop(graceMs);
    },
  };
}
