import { DraftAllowance } from "../../bot/reply/live.ts";
import type { Turn } from "../../queue/queue.ts";
import { readHistory } from "../../store/history.ts";
import { unreadKinds } from "../../store/inbox.ts";
import { assertLease, claimThread, LeaseLost, releaseThread } from "../../store/threads.ts";
import { explain } from "../../util/errors.ts";
import { LIMITS, SECOND } from "../../util/limits.ts";
import { forgetOtherHost, isHostedElsewhere } from "../agent/instances.ts";
import type { Bot } from "../bot.ts";
import { isHalt } from "../words.ts";
import { Run } from "./run.ts";
import { work } from "./work.ts";

/** Makes up for a lost nudge, and retries the outbox during a long run. */
const LOOK_EVERY_MS = SECOND;

/** Runs the threads that the dispatcher hands to this process. */
export class Runner {
  readonly #bot: Bot;
  readonly #runs = new Map<string, Run>();
  readonly #allowances = new Map<string, DraftAllowance>();
  #leaving = false;

  constructor(bot: Bot) {
    this.#bot = bot;
    for (const [name, { limits }] of bot.platforms) {
      this.#allowances.set(name, new DraftAllowance(() => limits.draftsPerMinute / bot.dispatcher.replicas));
    }
  }

  start(): Promise<void> {
    return this.#bot.dispatcher.start(
      (id, turn) => this.#run(id, turn).catch((error: unknown) => this.#note(id, error)),
      (id) => this.#look(id),
    );
  }

  /** Lets running calls finish for a while, and leaves all else to be resumed. */
  async stop(graceMs: number = LIMITS.shutdownMs): Promise<void> {
    this.#leaving = true;
    const stopped = this.#bot.dispatcher.stop();
    for (const run of this.#runs.values()) run.signals.leave();
    const deadline = setTimeout(() => {
      for (const run of this.#runs.values()) run.signals.leaveNow();
    }, graceMs);
    await stopped.finally(() => clearTimeout(deadline));
  }

  async #run(id: string, { lost, vacate, pass }: Turn): Promise<void> {
    const { db } = this.#bot;
    if (pass && (await isHostedElsewhere(this.#bot, id))) return pass();
    const thread = await claimThread(db, id);
    const allowance = thread && this.#allowances.get(thread.place.platform);
    if (!allowance) return;

    const run = new Run(this.#bot, thread, await readHistory(db, id, thread.state.historyFrom), allowance);
    forgetOtherHost(run);
    const leave = (): void => run.signals.leaveNow();
    if (this.#leaving || lost.aborted) leave();
    lost.addEventListener("abort", leave);
    const looking = setInterval(() => this.#look(id), LOOK_EVERY_MS);
    this.#runs.set(id, run);
    let left = true;
    try {
      await releaseThread(db, thread, await work(run, vacate));
      left = run.signals.leaving;
    } finally {
      if (this.#runs.get(id) === run) this.#runs.delete(id);
      if (left && !this.#runs.has(id)) run.platform.dropStatus?.(run.place);
      clearInterval(looking);
      run.live.end();
      leave();
    }
  }

  /** Acts on what cannot wait for the run's next step: a stop, a form's answer, a command's reply, a takeover. */
  async #look(id: string): Promise<void> {
    const run = this.#runs.get(id);
    if (!run) return;
    const cancel = run.signals.canceller();
    try {
      if ((await unreadKinds(this.#bot.db, id)).some(isHalt)) cancel();
      await assertLease(this.#bot.db, run.thread);
      run.signals.emit("look");
      if (this.#runs.get(id) === run) run.deliver();
    } catch (error) {
      if (error instanceof LeaseLost) run.signals.leaveNow();
    }
  }

  #note(thread: string, error: unknown): void {
    if (error instanceof LeaseLost) this.#bot.log.info({ thread }, "Another run has taken over this thread");
    else this.#bot.log.error({ thread, problem: explain(error) }, "A run failed, and will be resumed");
  }
}
