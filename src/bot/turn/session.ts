import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Person, Scope } from "../../agent/scope.ts";
import type { Session, SessionState } from "../../agent/session.ts";
import type { Settings } from "../../config/settings.ts";
import { LIMITS } from "../../lib/limits.ts";
import { localTime } from "../../lib/time.ts";
import { readText } from "../../store/blobs.ts";
import { readHistory } from "../../store/history.ts";
import { scopeAt } from "../../store/place.ts";
import type { Db } from "../../store/schema.ts";
import type { Grant, SessionRecord } from "../../store/shapes/thread.ts";
import { identityAt } from "../agents.ts";
import type { Thread } from "./thread.ts";

export const messageFrom = (
  { id, name, timezone }: Pick<Person, "id" | "name" | "timezone">,
  at: number,
): Pick<MessageEntry, "kind" | "author" | "sent"> => ({
  kind: "message",
  author: { id, name },
  sent: localTime(at, timezone),
});

/** A thread's conversation, kept in the store. */
export class ThreadSession implements Session {
  readonly history: Entry[];
  readonly #thread: Thread;
  readonly #record: SessionRecord;
  readonly #db: Db;
  readonly #settings: Settings;

  constructor(thread: Thread, history: Entry[], db: Db, settings: Settings) {
    this.history = history;
    this.#thread = thread;
    this.#record = thread.stored.session;
    this.#db = db;
    this.#settings = settings;
  }

  get state(): SessionState {
    return this.#record.agent;
  }

  get scope(): Scope {
    const { id, place, task } = this.#thread;
    const source = task?.source ?? "";
    const person = task?.starter ?? { id: source, name: source, standing: "bot", groups: [] };
    return {
      ...scopeAt(this.#settings.dataDir, place, person, id),
      ...identityAt(this.#settings, place, task?.agent),
      unattended: Boolean(source),
      tainted: this.state.tainted ?? false,
      steered: [...(task?.speakers ?? []), ...(this.#record.unanswered ?? []), ...this.#bystanders].some(
        (id) => id !== person.id,
      ),
    };
  }

  get #bystanders(): string[] {
    const inView = this.history.flatMap((entry) => (entry.kind === "message" && !entry.request ? entry.author.id : []));
    return [...new Set([...(this.#record.bystanders ?? []), ...inView])];
  }

  /** The number of `history[0]` among all that the thread has ever had. */
  get offset(): number {
    return this.#record.from;
  }

  /** Gives nobody a say. What a person wrote goes through `hear`. */
  append(...entries: Entry[]): void {
    for (const entry of entries) {
      this.#thread.stageEntry(this.offset + this.history.length, entry);
      this.history.push(entry);
      if (entry.kind === "reply") this.#record.interjected = undefined;
      if (entry.kind === "message" && (entry.untrusted || entry.quotes || entry.files)) this.state.tainted = true;
    }
  }

  /** Appends what a person said in the thread. */
  hear(entry: MessageEntry): void {
    this.append(entry);
    this.heardFrom(entry);
  }

  /** What someone else has allowed must not serve these words. */
  heardFrom({ author: { id }, request }: Pick<MessageEntry, "author" | "request">): void {
    const record = this.#record;
    if (id !== this.#thread.task?.starter?.id)
      record.interjected = request ? (record.interjected ?? "request") : "context";
    if (request) {
      this.#thread.heard(id);
      record.unanswered = [...new Set([...(record.unanswered ?? []), id])];
      for (const grant of record.grants) grant.paused ||= grant.person !== id;
    } else {
      this.overhear(id);
    }
  }

  /** The model reads words of theirs that ask for nothing. No answer ever settles those, so others' grants end. */
  overhear(id: string): void {
    this.#record.bystanders = [...new Set([...(this.#record.bystanders ?? []), id])];
    this.#record.grants = this.#record.grants.filter(({ person }) => person === id);
  }

  /** Every request so far has had its answer. */
  answered(): void {
    this.#record.unanswered = undefined;
    this.#record.oneByOne = undefined;
    for (const grant of this.#record.grants) grant.paused = undefined;
  }

  save(): Promise<void> {
    return this.#thread.save();
  }

  forget(entries: number): void {
    this.#record.bystanders = this.#bystanders;
    this.history.splice(0, entries);
    this.#record.from += entries;
  }

  /** Takes the history anew from the store, after a change to what it held. */
  async reload(): Promise<void> {
    const stored = await readHistory(this.#db, this.#thread.id, this.offset);
    this.history.length = 0;
    for (const entry of stored) this.history.push(entry);
  }

  keepText(id: string, ...pieces: string[]): void {
    this.#thread.stageBlob(id, ...pieces);
  }

  readText(id: string, from?: number, to?: number): ReturnType<Session["readText"]> {
    return readText(this.#db, this.#thread.id, id, from, to);
  }

  /** The model starts afresh. The store keeps the history, and the thread's own servers keep running. */
  reset(): void {
    this.forget(this.history.length);
    this.#record.agent = { steps: 0, instances: this.state.instances };
    this.#record.grants = [];
    this.#record.bystanders = undefined;
    this.answered();
    this.#record.unreadBefore = undefined;
  }

  /** Gives `unreadBefore`, once. */
  takeUnreadBefore(): string | undefined {
    const { unreadBefore } = this.#record;
    this.#record.unreadBefore = undefined;
    return unreadBefore;
  }

  /** Words that came while its card was open count as if they came after it. */
  grant(pattern: string, person: string): void {
    const { interjected } = this.#record;
    if (interjected === "context") return;
    const kept = this.#record.grants.filter(({ until }) => until > Date.now());
    this.#record.grants = [
      ...kept,
      { pattern, person, until: Date.now() + LIMITS.grantMs, paused: interjected && true },
    ];
  }

  isGranted(pattern: string, person: string | undefined): boolean {
    const holds = ({ until, paused }: Grant): boolean => until > Date.now() && !paused;
    return this.#record.grants.some((grant) => grant.pattern === pattern && grant.person === person && holds(grant));
  }

  get oneByOne(): readonly string[] {
    return this.#record.oneByOne ?? [];
  }

  askOneByOne(callIds: string[]): void {
    this.#record.oneByOne = [...this.oneByOne, ...callIds];
  }

  /** Later turns should go to this replica or, without one, to any. */
  pinTo(replica: string | undefined): void {
    this.#record.pin = replica ? { replica, until: Date.now() + LIMITS.idleServerMs } : undefined;
  }
}
