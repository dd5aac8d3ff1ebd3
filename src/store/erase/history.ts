// Plans what a removal changes in a thread's history. Copies of the target are removed whole. Later entries lose only
// the words that they took from a copy, since the rest is other people's work.
import { sql } from "kysely";
import { idOfResult } from "../../agent/excerpts.ts";
import type { Entry, MessageEntry, ResultEntry } from "../../agent/history.ts";
import { workspaceOfAnyFile } from "../../agent/sources.ts";
import { asPattern } from "../../lib/text.ts";
import { partsOf } from "../blobs.ts";
import type { Change } from "../changes.ts";
import { rowsOf } from "../pages.ts";
import { type Db, parse } from "../schema.ts";
import { PROMPT_SEQ } from "../sources.ts";
import { findEntries, findSummariesAndResets } from "./holders.ts";
import { blobsIn, type Part, partsIn, pathsIn, readWhole, stringsIn } from "./parts.ts";
import { isCopyOf, isQuoteOf, isTarget, type Removal } from "./removal.ts";
import { MARKS, type Wording } from "./wording.ts";

/** How many entries before the first copy are read. A phrase that one of them has comes from elsewhere, and stays. */
const EARLIER_ENTRIES = 30;
/** An entry may stay in the model's view past one summary, but not past this many. */
const SUMMARIES_UNTIL_FORGOTTEN = 2;

export class HistoryPlan {
  readonly entries = new Map<number, Entry>();
  readonly blobChanges: Change[] = [];
  /** The attachments to delete, by their paths from the workspace. */
  readonly paths: string[] = [];
  /** The ids of the messages that had those attachments. */
  readonly attachmentMessages: string[] = [];
  /** The numbers of the entries that lose text, in order. */
  readonly touched: number[] = [];
  /** The calls that have no result yet, and whose arguments lose text. */
  readonly spoiledCalls = new Set<string>();
  /** Whether any call's arguments lose text. */
  cutsCall = false;
  /** Where a summary is dropped, the model reads again from this entry on, so that others lose nothing. */
  rewindTo = Number.POSITIVE_INFINITY;

  readonly #db: Db;
  readonly #thread: string;
  readonly #removal: Removal;
  readonly #wording: Wording;
  readonly #lostBlobs = new Set<string>();
  /** The calls that named a lost file or blob. */
  readonly #readers = new Set<string>();

  constructor(db: Db, thread: string, removal: Removal, wording: Wording) {
    this.#db = db;
    this.#thread = thread;
    this.#removal = removal;
    this.#wording = wording;
  }

  /**
   * Reads on from each entry that holds the text, for as long as the model had that entry in view. `promptHolds`: the
   * prompt has the text, so the whole history is read.
   */
  async make(promptHolds: boolean): Promise<void> {
    const holders = [
      ...(promptHolds ? [PROMPT_SEQ] : []),
      ...(await findEntries(this.#db, this.#thread, this.#removal)),
    ];
    if (holders[0] === undefined) return;
    const boundaries = await findSummariesAndResets(this.#db, this.#thread);
    const isHolder = new Set(holders);
    for await (const { entry } of this.#read(holders[0] - EARLIER_ENTRIES, holders[0])) this.#keep(partsIn(entry));

    // An earlier removal may have brought the text back into view, so the newest entries are always read.
    const newest = boundaries.at(-1)?.kind === "summary" ? boundaries.at(-1)?.seq : undefined;
    const starts = newest !== undefined && newest > holders[0] ? [...holders, newest].sort((a, b) => a - b) : holders;
    let next = PROMPT_SEQ;
    for (const start of starts) {
      if (start < next) continue;
      let summaries = 0;
      for await (const { seq, entry } of this.#read(start)) {
        next = seq + 1;
        if ((await this.#visit(seq, entry)) || isHolder.has(seq)) summaries = 0;
        // The model can still read what a summary lists.
        const listed = entry.kind === "summary" ? entry.readable : undefined;
        if (listed?.some((text) => this.touched.includes(text.seq))) summaries = 0;
        if (isHolder.has(PROMPT_SEQ)) continue;
        if (entry.kind === "reset") break;
        if (entry.kind === "summary" && ++summaries >= SUMMARIES_UNTIL_FORGOTTEN && seq !== newest) break;
      }
    }
    await this.#dropSummaries(boundaries);
    for (const id of this.#lostBlobs) this.blobChanges.push({ type: "remove-blob", id });
  }

  async *#read(from: number, to = Number.MAX_SAFE_INTEGER): AsyncGenerator<{ seq: number; entry: Entry }> {
    const range = sql<boolean>`thread = ${this.#thread} and seq >= ${from} and seq < ${to}`;
    for await (const { seq, data } of rowsOf(this.#db, "history", range, ["seq"])) yield { seq, entry: parse(data) };
  }

  /** Resolves with whether the entry loses text. */
  async #visit(seq: number, entry: Entry): Promise<boolean> {
    const blobChanges = this.blobChanges.length;
    const cut = await this.#rewrite(entry, seq);
    const before = JSON.stringify(entry);
    const isTouched = JSON.stringify(cut) !== before || this.blobChanges.length > blobChanges;
    if (isTouched) this.touched.push(seq);
    const rewritten = this.#withoutReasoning(this.#removal.replaceName?.(cut) ?? cut, isTouched);
    if (JSON.stringify(rewritten) !== before) this.entries.set(seq, rewritten);

    const [blobs, paths] = [blobsIn(cut), pathsIn(cut)];
    for (const id of blobsIn(entry)) if (!blobs.includes(id)) this.#lostBlobs.add(id);
    this.paths.push(...pathsIn(entry).filter((path) => !paths.includes(path)));
    if (entry.kind === "message" && entry.id && pathsIn(entry).length > paths.length)
      this.attachmentMessages.push(entry.id);
    return isTouched;
  }

  /**
   * Drops a reply's reasoning, which restates what the model read. It cannot be cut: providers refuse changed
   * reasoning.
   */
  #withoutReasoning(entry: Entry, isTouched: boolean): Entry {
    if (entry.kind !== "reply" || !entry.replay || !this.touched.length) return entry;
    const stays =
      this.#removal.mark === MARKS.edited && !isTouched && !this.#wording.isIn(JSON.stringify(entry.replay));
    return stays ? entry : { ...entry, replay: undefined };
  }

  async #rewrite(entry: Entry, seq: number): Promise<Entry> {
    const wording = this.#wording;
    switch (entry.kind) {
      case "message":
        return this.#rewriteMessage(entry);
      case "result":
        this.spoiledCalls.delete(entry.callId);
        return this.#rewriteResult(entry, seq);
      case "reply": {
        const calls = entry.calls.map((call) => {
          const args = wording.cutAll(call.args);
          if (this.#namesLost(call.args)) this.#readers.add(call.id);
          if (JSON.stringify(args) !== JSON.stringify(call.args)) this.spoiledCalls.add(call.id);
          return { ...call, args };
        });
        this.cutsCall ||= this.spoiledCalls.size > 0;
        return { ...entry, text: wording.cut(entry.text), calls };
      }
      case "inner":
        return this.#rewriteInner(entry);
      case "ended": {
        this.spoiledCalls.clear();
        const { said, error, stopped } = entry;
        return {
          ...entry,
          said: wording.cutAll(said),
          error: error && { ...error, message: wording.cut(error.message) },
          stopped: stopped && { ...stopped, partial: wording.cut(stopped.partial) },
        };
      }
      default:
        return entry;
    }
  }

  /**
   * An inner call stores only the start of its result, in which no line can be traced, so that text is replaced whole.
   */
  async #rewriteInner(entry: Extract<Entry, { kind: "inner" }>): Promise<Entry> {
    const { target, mark } = this.#removal;
    const { callId, args, text, sources = [] } = entry;
    if (this.#namesLost(args)) this.#readers.add(callId);
    if (text && sources.some(({ seen }) => seen && workspaceOfAnyFile(seen.thread))) await this.#wording.complete();
    const isCopy = sources.some((source) => isCopyOf(target, source));
    const isLost = text && (isCopy || this.#readers.has(callId) || this.#wording.cut(text) !== text);
    return { ...entry, args: this.#wording.cutAll(args), ...(isLost && { text: mark }) };
  }

  async #rewriteMessage(entry: MessageEntry): Promise<MessageEntry> {
    const { target } = this.#removal;
    const quotes = entry.quotes?.map((quote) => (isQuoteOf(target, quote) ? this.#removal.replaceQuote(quote) : quote));
    const own = isTarget(target, entry.id, entry.author.id);
    const after = own ? await this.#removal.replaceMessage({ ...entry, quotes }) : { ...entry, quotes };
    const left = partsIn(after);
    for (const part of partsIn(entry)) {
      if (!left.some(({ text }) => text === part.text)) await this.#trace(part);
    }
    // A model wrote a button's label, a schedule's prompt, and a post that came from another thread.
    if (!own && (entry.pressed || entry.sources?.some(({ seen }) => seen))) {
      return this.#cutPart(after);
    }
    this.#keep(left);
    return after;
  }

  async #rewriteResult(entry: ResultEntry, seq: number): Promise<ResultEntry> {
    const { target, mark, remaining, keptFiles } = this.#removal;
    const copies = (entry.sources ?? []).filter((source) => isCopyOf(target, source));
    const isWholeCopy = copies.some(({ line, file }) => (file ? !keptFiles?.includes(file) : line === undefined));
    // The message's id is dropped, so that no recheck after an outage asks the platform about that message again.
    const sources = entry.sources?.map((one) =>
      copies.includes(one) && (isWholeCopy || !remaining) ? { ...one, message: undefined } : one,
    );
    if (isWholeCopy || this.#readers.has(entry.callId)) {
      await this.#trace(entry);
      this.#lostBlobs.add(idOfResult(entry, seq));
      return { ...entry, sources, text: mark, kept: undefined, images: undefined };
    }
    if (entry.sources?.some(({ seen }) => seen && workspaceOfAnyFile(seen.thread))) await this.#wording.complete();
    if (!entry.sources?.some(({ line }) => line !== undefined)) return this.#cutPart(entry);

    // Each line copies one chat message. Lines of other messages stay, even if they repeat the removed words.
    const gone = new Set(copies.map(({ line }) => line));
    const whole = await readWhole(this.#db, this.#thread, entry);
    // A line with one of the bot's stored answers loses the words that it took, as the answer itself does.
    const written = new Set(entry.sources.flatMap(({ seen, line }) => (seen ? [line] : [])));
    // A source without a channel marks a reply that quotes the message. That line's other words are not the target's.
    const own = copies.filter(({ channel }) => channel);
    const replacement = own.length > 0 && this.#removal.line;
    const traced = new Set((own.length ? own : copies).map(({ line }) => line));
    for (const [n, line] of whole.split("\n").entries()) {
      if (traced.has(n)) this.#wording.add(line);
      else if (!gone.has(n) && !written.has(n)) this.#wording.keep(line);
    }
    return this.#mapPart({ ...entry, sources }, (text) =>
      text
        .split("\n")
        .map((line, n) => {
          if (gone.has(n)) return (traced.has(n) && replacement) || mark;
          return written.has(n) ? this.#wording.cut(line) : line;
        })
        .join("\n"),
    );
  }

  /** Whether the arguments name a removed file or blob. Only whole paths match, since one name may contain another. */
  #namesLost(args: unknown): boolean {
    const paths = this.paths.map((path) => new RegExp(`(?<![\\w-])${asPattern(path)}(?![\\w-]|\\.\\w)`));
    return stringsIn(args).some((text) => this.#lostBlobs.has(text) || paths.some((path) => path.test(text)));
  }

  async #trace(part: Part): Promise<void> {
    this.#wording.addLong(await readWhole(this.#db, this.#thread, part));
  }

  #keep(parts: Part[]): void {
    for (const { text } of parts) this.#wording.keep(text);
  }

  async #cutPart<T extends Part>(part: T): Promise<T> {
    return this.#wording.isEmpty ? part : this.#mapPart(part, (text) => this.#wording.cut(text));
  }

  /** Changes a text and, for an excerpt, the whole text too. An excerpt's last line says how to read on, and stays. */
  async #mapPart<T extends Part>(part: T, change: (text: string) => string): Promise<T> {
    if (!part.kept) return { ...part, text: change(part.text) };
    const whole = await readWhole(this.#db, this.#thread, part);
    const changed = change(whole);
    if (changed === whole) return part;
    this.blobChanges.push({ type: "remove-blob", id: part.kept });
    for (const one of partsOf(part.kept, changed)) this.blobChanges.push({ type: "add-blob-part", part: one });
    const end = Math.max(0, part.text.lastIndexOf("\n"));
    return { ...part, text: change(part.text.slice(0, end)) + part.text.slice(end) };
  }

  /** Empties each summary that covers a changed entry. A summary paraphrases, so cutting words would not clear it. */
  async #dropSummaries(boundaries: Awaited<ReturnType<typeof findSummariesAndResets>>): Promise<void> {
    let start = 0;
    for (const { seq, kind, erased } of boundaries) {
      if (kind === "reset") [start, this.rewindTo] = [seq + 1, Number.POSITIVE_INFINITY];
      if (kind === "reset" || erased || !this.touched.some((touched) => touched >= start && touched < seq)) continue;
      this.rewindTo = start;
      for await (const { entry } of this.#read(seq, seq + 1)) {
        if (entry.kind === "summary")
          this.entries.set(seq, { ...entry, text: MARKS.erased, requests: [], readable: undefined, erased: true });
      }
    }
  }
}
