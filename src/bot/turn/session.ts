import type { Conversation } from "../../agent/conversation.ts";
import { readResult } from "../../agent/excerpts.ts";
import type { Exit } from "../../agent/exits.ts";
import type { FileSources } from "../../agent/file-use.ts";
import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Gate } from "../../agent/permission.ts";
import type { Person, Scope } from "../../agent/scope.ts";
import type { Session, SessionState } from "../../agent/session.ts";
import {
  hold,
  holdEntry,
  holdsOthersWords,
  isPrivate,
  isTainted,
  type Source,
  sourcesOf,
} from "../../agent/sources.ts";
import type { Subtask } from "../../agent/subtask.ts";
import type { Settings } from "../../config/settings.ts";
import type { Language } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { localTime } from "../../lib/time.ts";
import type { Platform } from "../../port/platform.ts";
import { fileSourcesIn } from "../../store/file-sources.ts";
import { readHistory, readStoredText } from "../../store/history.ts";
import { scopeAt } from "../../store/place.ts";
import type { Db } from "../../store/schema.ts";
import type { Grant, SessionRecord } from "../../store/shapes/thread.ts";
import { countPaused } from "../../store/waits.ts";
import { abridge } from "../reply/compose.ts";
import { approvalGate } from "../waits/approval.ts";
import type { Authority, AuthorityOf } from "../waits/kind.ts";
import type { ThreadLease } from "./lease.ts";
import { identityOf } from "./serving.ts";
import type { Subtasks } from "./subtasks.ts";
import { ownerIdOf, type TaskState } from "./task-state.ts";
import type { Thread } from "./thread.ts";
import type { UnitOfWork } from "./unit-of-work.ts";

/** The entries that the model still sees. `from` is the number of the first among all that the thread has had. */
export interface LoadedHistory {
  from: number;
  entries: Entry[];
}

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "current" | "addSpeaker">;
  work: Pick<UnitOfWork, "stage" | "stageBlob" | "commit" | "commitSoon" | "makeBlobsReadable">;
  subtasks: Pick<Subtasks, "start" | "close" | "loadParentConversation">;
  lease: Pick<ThreadLease, "assertHeldAfterFreeze">;
  db: Db;
  platform: Pick<Platform, "describe">;
  settings: Settings;
  authorityOf: AuthorityOf;
  replica?: string;
}

/** A sub-task works in its parent's folder, which has the attachments. */
const folderOwner = ({ id, parent }: Thread): string => parent ?? id;

export const messageFrom = (
  { id, name, timezone }: Pick<Person, "id" | "name" | "timezone">,
  at: number,
): Pick<MessageEntry, "kind" | "author" | "sent"> => ({
  kind: "message",
  author: { id, name },
  sent: localTime(at, timezone),
});

/** A thread's conversation: its history, who has written in it, and what they have allowed. Owns `threads.session`. */
export class ThreadSession implements Session {
  readonly history: Entry[];
  readonly files: FileSources;
  readonly #record: SessionRecord;
  readonly #deps: Dependencies;

  constructor(record: SessionRecord, { from, entries }: LoadedHistory, deps: Dependencies) {
    this.history = entries;
    this.#record = Object.assign(record, { from });
    this.#deps = deps;
    this.files = fileSourcesIn(deps.db, deps.settings.dataDir, deps.thread.place.platform, folderOwner(deps.thread));
  }

  /** A sub-task's reply is not posted, so no file takes the rest of a long one. */
  readonly abridge = (text: string): string =>
    this.#deps.thread.parent ? clip(text, LIMITS.answerChars) : abridge(text, this.#deps.thread.language);

  get state(): SessionState {
    return this.#record.agent;
  }

  get language(): Language {
    return this.#deps.thread.language;
  }

  get scope(): Scope {
    const { thread, settings } = this.#deps;
    const task = this.#deps.task.current;
    const source = task?.source ?? "";
    const person = task?.starter ?? { id: source, name: source, standing: "bot", groups: [] };
    return {
      ...scopeAt(settings.dataDir, thread.place, person, folderOwner(thread)),
      ...identityOf(settings, thread.place, task),
      thread: thread.id,
      ...(thread.parent && { parent: thread.parent }),
      unattended: Boolean(source),
      tainted: isTainted(this.state.sources),
      steered: holdsOthersWords(this.state, person.id),
    };
  }

  /**
   * A DM does not count as private, since a person may send their own words anywhere. A channel that cannot be looked
   * up does.
   */
  async isPlacePrivate(): Promise<boolean> {
    const { thread, platform } = this.#deps;
    const { place } = thread;
    if (place.direct) return false;
    if (place.private || !platform.describe) return Boolean(place.private);
    return platform.describe(place).then(
      (info) => info.private,
      () => true,
    );
  }

  countPausedNearby(): Promise<number> {
    const { db, thread } = this.#deps;
    return countPaused(db, thread.place, thread.id);
  }

  /** What decides who may approve the current task's calls, and answer its other waits. */
  get authority(): Authority {
    const { thread, task, authorityOf } = this.#deps;
    if (!task.current) throw new Error("An idle thread has no waits.");
    return authorityOf(thread.place, task.current);
  }

  readonly gate: Gate = (...call) => approvalGate(this.authority, this)(...call);

  /** A trigger's task may have nothing to report, and a follow-up may be only thanks. */
  mayStaySilent({ type }: Exit): boolean {
    const task = this.#deps.task.current;
    return task?.unheard ?? (type === "complete" && !!task?.followUp && this.state.steps === 1);
  }

  /** The number of `history[0]` among all entries that the thread has had. */
  get offset(): number {
    return this.#record.from;
  }

  get isNew(): boolean {
    return !this.offset && !this.history.length;
  }

  /** Does not update the task's speakers. Use `appendUserMessage` for text that a person wrote. */
  append(...entries: Entry[]): void {
    const task = this.#deps.task.current;
    for (const entry of entries) {
      const owner =
        entry.kind === "feedback"
          ? { task: entry.task, person: entry.by.id }
          : { task: task?.id, person: task && ownerIdOf(task) };
      this.#deps.work.stage({ type: "append-entry", seq: this.offset + this.history.length, entry, ...owner });
      this.history.push(entry);
      holdEntry(this.state, entry, this.#deps.thread.id);
      if (entry.kind === "result") this.#deps.subtasks.close(entry.callId, entry.by);
    }
  }

  startSubtask(call: { callId: string; resumeKey: string }, subtask: Subtask): void {
    this.#deps.subtasks.start(this, call, subtask);
  }

  loadParentConversation(): Promise<Conversation> {
    return this.#deps.subtasks.loadParentConversation();
  }

  appendUserMessage(entry: MessageEntry): void {
    this.append(entry);
    if (entry.request) this.#deps.task.addSpeaker(entry.author.id);
  }

  indexPrompt(sources: readonly Source[]): void {
    for (const { seen } of sources) {
      const known = this.#record.promptFrom ?? [];
      if (!seen || known.some(({ thread, seq }) => thread === seen.thread && seq >= seen.seq)) continue;
      this.#record.promptFrom = [...known.filter(({ thread }) => thread !== seen.thread), seen];
      this.#deps.work.stage({ type: "add-prompt-source", seen });
    }
  }

  /** Rewrites a stored entry, and its copy in `history` if it is loaded. */
  replace(seq: number, entry: Entry): void {
    this.#deps.work.stage({ type: "replace-entry", seq, entry });
    if (seq >= this.offset) this.history[seq - this.offset] = entry;
  }

  /** An edited message counts as new words of its author. */
  holdEdit(edited: MessageEntry, admitted: boolean): void {
    hold(this.state, sourcesOf(edited));
    if (edited.request && admitted) this.#deps.task.addSpeaker(edited.author.id);
  }

  markAnswered(): void {
    this.#record.oneByOne = undefined;
  }

  /** Gives the task a new allowance of model requests. */
  resetSteps(): void {
    this.state.steps = 0;
  }

  async save(): Promise<void> {
    await this.#deps.work.commit();
    await this.#deps.lease.assertHeldAfterFreeze();
  }

  async saveSoon(): Promise<void> {
    await this.#deps.work.commitSoon();
    await this.#deps.lease.assertHeldAfterFreeze();
  }

  forget(entries: number): void {
    this.history.splice(0, entries);
    this.#record.from += entries;
  }

  /** Reads the history again from entry number `from` on, since a summary is about to be dropped. */
  async reload(from: number): Promise<void> {
    const stored = await readHistory(this.#deps.db, this.#deps.thread.id, from);
    this.#record.from = from;
    this.history.length = 0;
    for (const entry of stored) this.history.push(entry);
  }

  keepText(id: string, ...pieces: string[]): void {
    this.#deps.work.stageBlob(id, ...pieces);
  }

  async readText(id: string, from?: number, to?: number): ReturnType<Session["readText"]> {
    const { db, thread, work } = this.#deps;
    // A result that a summary has just replaced may not be stored yet.
    const isListed = this.history.some((one) => one.kind === "summary" && one.readable?.some((text) => text.id === id));
    await (isListed ? work.commit() : work.makeBlobsReadable());
    return (await readStoredText(db, thread.id, this.history, id, from, to)) ?? readResult(this, id, from, to);
  }

  /** The model starts afresh. The store keeps the history, and the thread's own servers keep running. */
  reset(): void {
    this.forget(this.history.length);
    this.#deps.subtasks.close();
    if (isPrivate(this.state.sources)) this.#record.heldPrivate = true;
    this.#record.agent = { steps: 0, instances: this.state.instances };
    this.#record.grants = [];
    this.markAnswered();
    this.#record.unreadBefore = undefined;
  }

  /** Returns the record's `unreadBefore`, and clears it. */
  takeUnreadBefore(): string | undefined {
    const { unreadBefore } = this.#record;
    this.#record.unreadBefore = undefined;
    return unreadBefore;
  }

  /** The named agent of the trigger that opened the thread, which also serves the follow-ups. */
  get threadAgent(): string | undefined {
    return this.#record.openedBy;
  }

  setThreadAgent(agent: string | undefined): void {
    this.#record.openedBy = agent;
  }

  /**
   * The grant dates from the reply that made the call, so another person's message during the approval also ends the
   * grant.
   */
  grant(pattern: string, person: string): void {
    const given = { pattern, person, since: this.state.clock ?? 0, until: Date.now() + LIMITS.grantMs };
    this.#record.grants = [...this.#record.grants, given].filter((grant) => this.#applies(grant));
  }

  isGranted(pattern: string, person: string | undefined): boolean {
    return this.#record.grants.some(
      (grant) => grant.pattern === pattern && grant.person === person && this.#applies(grant),
    );
  }

  #applies({ person, since, until }: Grant): boolean {
    return until > Date.now() && !holdsOthersWords(this.state, person, since);
  }

  get oneByOne(): readonly string[] {
    return this.#record.oneByOne ?? [];
  }

  askOneByOne(callIds: string[]): void {
    this.#record.oneByOne = [...this.oneByOne, ...callIds];
  }

  /** Sends later turns to the replica that runs this thread's own tool servers, such as its browser. */
  pinTo(replica: string | undefined): void {
    this.#record.pin = replica ? { replica, until: Date.now() + LIMITS.idleServerMs } : undefined;
  }

  stayHere(): void {
    this.pinTo(this.#deps.replica);
  }

  /** Once a turn runs on another replica, the pinned replica's tool servers are of no more use to the thread. */
  unpinUnlessAt(replica: string | undefined): void {
    // A paused call may still need those servers.
    if (this.#record.pin?.replica !== replica && !this.state.paused) this.#record.pin = undefined;
  }
}
