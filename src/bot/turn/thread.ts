// What a thread is doing, and every way in which that changes:
//
//   idle ── begin ──► working ── hold ──► waiting
//     ▲                │   ▲─── resume ────┘ │
//     └────── end ─────┴───── end, drop ─────┘

import { setImmediate } from "node:timers/promises";
import type { Entry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { randomId } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { lengthOf } from "../../lib/text.ts";
import { addPart, type BlobPart, partsOf } from "../../store/blobs.ts";
import { appendEntries, type NewEntry } from "../../store/history.ts";
import { removeInput, type Unread, unreadInputs } from "../../store/inbox.ts";
import { assertLease, withLease } from "../../store/lease.ts";
import type { Change, Db } from "../../store/schema.ts";
import type { Sender } from "../../store/seen.ts";
import { type Task, type ThreadState, taskIn } from "../../store/shapes/thread.ts";
import { putTask, type TaskRow } from "../../store/tasks.ts";
import { progressColumns, type StoredThread, setPlace } from "../../store/threads.ts";
import { addCharges, type Charge, NO_SPEND, plus } from "../../store/usage.ts";
import type { IsWaking } from "../freeze.ts";
import type { Metrics } from "../metrics.ts";

export type NewTask = Omit<Task, "id" | "speakers" | "unheard">;

/** Whom a task's tokens and entries are put down to. */
export const ownerIdOf = (task: Task): string => task.starter?.id ?? task.source ?? "";

/** Up to this length, a blob is committed together with what names it. */
const SMALL_BLOB = 2 ** 16;

/** Work that is over this soon is committed in one go. */
const SAVE_SOON_MS = 250;
/** A lease lasts for seconds, so one that a write has just confirmed is not asked about again. */
const CONFIRMED_MS = 50;

interface Dependencies {
  db: Db;
  log: Log;
  metrics: Metrics;
  isWaking?: IsWaking;
}

/**
 * A thread that this process has claimed. Changes are staged in memory, and `save` commits them together. `saveSoon`
 * does that a moment later, and `write` commits one change past what is staged.
 */
export class Thread {
  /** Its `session` and `reply` belong to `ThreadSession` and `Reply`, which change them in place. */
  readonly stored: StoredThread;
  /** Charged, and not in the store yet. A compaction makes several requests between two saves. */
  readonly unsaved: Charge[] = [];
  readonly #deps: Dependencies;
  readonly #changes: Change[] = [];
  readonly #entries: NewEntry[] = [];
  readonly #tasks = new Map<string, TaskRow>();
  /** The inputs that this turn has taken, though the store may still hold them. */
  readonly #taken = new Set<number>();
  readonly #large: Iterable<BlobPart>[] = [];
  readonly #afterSave = new Set<() => void>();
  #savedPrompt?: string;
  #inbox?: Promise<Unread[]>;
  /** As of the last write, and when that was. */
  #seen: { revision: number; at: number };
  #hasBlobs = false;
  #saveTimer?: NodeJS.Timeout;
  #saving: Promise<void> = Promise.resolve();

  constructor(stored: StoredThread, deps: Dependencies) {
    this.stored = stored;
    this.#deps = deps;
    this.#savedPrompt = stored.session.agent.prompt;
    this.#seen = { revision: stored.revision, at: performance.now() };
  }

  get id(): string {
    return this.stored.id;
  }

  get place(): Place {
    return this.stored.place;
  }

  get state(): Readonly<ThreadState> {
    return this.stored.state;
  }

  get task(): Readonly<Task> | undefined {
    return taskIn(this.state);
  }

  get log(): Log {
    return this.#deps.log.child({ thread: this.id, task: this.task?.id });
  }

  /** `agent` is the named agent that serves it, which may be the channel's. `asker` wrote what a trigger quotes. */
  begin(given: NewTask, agent?: string, asker?: string): void {
    const { starter, source } = given;
    const speakers = [starter?.id, asker].filter((id) => id !== undefined);
    const task: Task = { id: randomId(), ...given, speakers, ...(source && { unheard: true }) };
    this.stored.state = { status: "working", task };
    this.#stageTask(task, { agent, outcome: null });
  }

  /** Someone has addressed the bot in the task. */
  heard(person: string): void {
    const task = taskIn(this.state);
    if (!task) return;
    task.speakers = [...new Set([...task.speakers, person])];
    task.unheard = undefined;
    this.saw(person);
  }

  /** Someone has written or pressed a button. */
  saw(person: string): void {
    const task = taskIn(this.state);
    if (task?.starter?.id === person) task.starterSeenAt = Date.now();
  }

  /** The starter, if they have waited so long that they will be elsewhere by now. A terminal cannot notify. */
  takeAbsentee(): string[] {
    const task = taskIn(this.state);
    if (!task?.starter || task.starterSeenAt === undefined || this.place.platform === "terminal") return [];
    if (Date.now() - task.starterSeenAt < LIMITS.longTaskMs) return [];
    task.starterSeenAt = Date.now();
    return [task.starter.id];
  }

  charge(sender: Sender, charge: Charge): void {
    const task = taskIn(this.state);
    if (task) task.spent = plus(task.spent ?? NO_SPEND, charge.usage);
    this.unsaved.push(charge);
    this.stage((trx) => addCharges(trx, sender, [charge]));
    this.afterSave(() => this.unsaved.shift());
  }

  hold(wait: string, outcome: string): void {
    this.#logOutcome(outcome);
    this.#moveTo((task) => ({ status: "waiting", task: { ...task, followUp: undefined }, wait }), { outcome });
  }

  resume(): void {
    this.#moveTo((task) => ({ status: "working", task }), { outcome: null });
  }

  end(outcome: string): void {
    this.#logOutcome(outcome);
    this.#moveTo(() => ({ status: "idle" }), { outcome, ended_at: Date.now() });
  }

  /** A newer request takes the place of a waiting task, whose outcome stays what it waited for. */
  drop(): void {
    this.#moveTo(() => ({ status: "idle" }), { ended_at: Date.now() });
  }

  #moveTo(next: (task: Task) => ThreadState, row: Partial<TaskRow>): void {
    const task = taskIn(this.state);
    if (!task) return;
    this.stored.state = next(task);
    this.#stageTask(task, row);
  }

  #stageTask(task: Task, row: Partial<TaskRow>): void {
    const { id, source, spent } = task;
    const known = this.#tasks.get(id) ?? {
      id,
      thread: this.id,
      person: ownerIdOf(task),
      source,
      started_at: Date.now(),
    };
    this.#tasks.set(id, { ...known, ...row, ...spent });
  }

  #logOutcome(outcome: string): void {
    this.#deps.metrics.run(outcome);
    this.log.info({ outcome, steps: this.stored.session.agent.steps }, "A task ended, or waits");
  }

  /** The inbox as of the last save. Each write from outside raises the revision, so mostly this needs no query. */
  async unread(): Promise<Unread[]> {
    this.#inbox ??= unreadInputs(this.#deps.db, this.id);
    return (await this.#inbox).filter(({ id }) => !this.#taken.has(id));
  }

  /** The inbox may have changed since the last save. */
  lookAgain(): void {
    this.#inbox = undefined;
  }

  take(input: number): void {
    this.#taken.add(input);
    this.stage((trx) => removeInput(trx, input));
  }

  stage(change: Change): void {
    this.#changes.push(change);
  }

  stageEntry(seq: number, entry: Entry): void {
    const { task } = this;
    const own = entry.kind === "feedback" && { task: entry.task, person: entry.by.id };
    this.#entries.push({ seq, entry, task: task?.id, person: task && ownerIdOf(task), ...own });
  }

  stageBlob(id: string, ...pieces: (string | Uint8Array)[]): void {
    this.#hasBlobs = true;
    const parts = partsOf(id, ...pieces);
    if (lengthOf(pieces) > SMALL_BLOB) this.#large.push(parts);
    else for (const part of parts) this.stage((trx) => addPart(trx, this.id, part));
  }

  /** Commits the large blobs ahead of what names them, a part at a time, so that other threads get their turn. */
  saveBlobs(): Promise<void> {
    const blobs = this.#large.splice(0);
    this.#saving = this.#saving.then(async () => {
      for (const parts of blobs) {
        for (const part of parts) await this.write((trx) => addPart(trx, this.id, part)).then(() => setImmediate());
      }
    });
    return this.#saving;
  }

  /** Runs once what is staged now has been committed. */
  afterSave(effect: () => void): void {
    this.#afterSave.add(effect);
  }

  /** Only for changes that a turn after a crash could make again. */
  async saveSoon(): Promise<void> {
    // A picture is read back from the store.
    if (this.#hasBlobs) return this.save();
    // The next save meets a failure too.
    this.#saveTimer ??= setTimeout(() => this.save().catch(() => {}), SAVE_SOON_MS);
  }

  cancelSave(): void {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
  }

  /** Once a save has failed, so does every later one: what is in memory is then ahead of the store. */
  save(): Promise<void> {
    const [changes, entries, effects] = [this.#changes.splice(0), this.#entries.splice(0), [...this.#afterSave]];
    const tasks = [...this.#tasks.values()];
    this.#tasks.clear();
    this.#afterSave.clear();
    this.cancelSave();
    const columns = progressColumns(this.stored, this.#savedPrompt);
    this.#savedPrompt = this.stored.session.agent.prompt;
    const write: Change = async (trx) => {
      await appendEntries(trx, this.id, entries);
      for (const task of tasks) await putTask(trx, task);
      for (const change of changes) await change(trx);
    };
    this.#saving = this.saveBlobs().then(async () => {
      const at = performance.now();
      const revision = await withLease(this.#deps.db, this.stored, write, columns);
      if (revision !== this.#seen.revision) this.lookAgain();
      this.#seen = { revision, at };
      // If this process froze after the commit, another may have the thread by now, and a tool must not run here.
      if (this.#deps.isWaking?.()) await assertLease(this.#deps.db, this.stored);
      for (const effect of effects) effect();
    });
    return this.#saving;
  }

  /** Commits one change at once, and leaves what is staged alone. */
  async write(change: Change): Promise<void> {
    const at = performance.now();
    const revision = await withLease(this.#deps.db, this.stored, change);
    this.lookAgain();
    this.#seen = { revision, at };
  }

  /** The first message of a thread that the bot starts is also where that thread is. */
  async openAt(message: string, change: Change): Promise<void> {
    const place = { ...this.place, thread: message };
    await this.write((trx) => setPlace(trx, this.id, place).then(() => change(trx)));
    this.stored.place = place;
  }

  async assertLease(): Promise<void> {
    if (performance.now() - this.#seen.at > CONFIRMED_MS) await assertLease(this.#deps.db, this.stored);
  }
}
