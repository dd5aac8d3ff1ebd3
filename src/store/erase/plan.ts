// All that a removal changes in one thread, as data. Nothing is written here.
import type { Entry, Origin } from "../../agent/history.ts";
import type { SessionState } from "../../agent/session.ts";
import { attachedTo } from "../../agent/sources.ts";
import { partsOf, readBytes } from "../blobs.ts";
import type { Change } from "../changes.ts";
import { type Unread, unreadInputs } from "../inbox.ts";
import { type Db, parseOptional } from "../schema.ts";
import type { Edited, Taken } from "../shapes/input.ts";
import type { Content } from "../shapes/message.ts";
import type { StoredThread } from "../threads.ts";
import { waitsOf } from "../waits.ts";
import { HistoryPlan } from "./history.ts";
import { isCopyOf, isQuoteOf, isTarget, type Removal } from "./removal.ts";
import { NOBODY } from "./scrub.ts";
import { isMadeOf, Wording } from "./wording.ts";

export interface Plan {
  /** Every change except those to `entries`. */
  changes: Change[];
  entries: Map<number, Entry>;
  removal: Removal;
  /** The attachments to delete, by the paths at which they were saved. */
  files: string[];
  /** The text was in an attachment or in a call's arguments, so it may have reached any workspace file. */
  reachedFiles: boolean;
  /** The model's view must begin at this entry or earlier, since a summary was dropped. */
  rewindTo: number;
  /** A call that is yet to run loses part of its arguments, so its task must end. */
  spoilsCall: boolean;
  /** A thread's title repeats the message that opened it. */
  losesTitle: boolean;
  /** The fixed part of the prompt repeats the text, as a note would. */
  promptHolds: boolean;
  wording: Wording;
  /** Where to look for what was made from the text. Absent if the model never had the text in view. */
  origin?: Omit<Taken, "pieces">;
}

type Thread = Pick<StoredThread, "id" | "place"> & { session: { agent: Pick<SessionState, "prompt"> } };

export async function planRemoval(db: Db, { id, place, session }: Thread, removal: Removal): Promise<Plan> {
  const { target, mark, remaining, taken } = removal;
  const spared = remaining ? [textOf(remaining), remaining.by.name, remaining.by.id].join("\n") : (taken?.spared ?? "");
  const wording = new Wording(mark, spared);
  wording.addPieces(taken?.pieces ?? []);
  wording.addHashes(taken?.hashes ?? []);
  const notes = session.agent.prompt?.context ?? "";
  const history = new HistoryPlan(db, id, removal, wording);
  await history.make(wording.isIn(notes));

  const changes = [...history.blobChanges];
  const inputs = (await unreadInputs(db, id)).flatMap((input) => planInput(input, removal, wording));
  changes.push(...inputs);
  if (!wording.isEmpty) changes.push(...(await planWaits(db, id, wording)), ...(await planOutbox(db, id, wording)));
  const [seq] = history.touched;
  const attached = history.attachmentMessages.map((message) => attachedTo(message, 0));
  const isTheirs = target?.person !== undefined && (seq !== undefined || inputs.length > 0);
  const isOpener = target?.message === place.thread && (!remaining || !isMadeOf(place.title ?? "", spared));
  return {
    changes,
    entries: history.entries,
    removal,
    files: history.paths,
    reachedFiles: history.paths.length > 0 || history.cutsCall,
    rewindTo: history.rewindTo,
    spoilsCall: history.spoiledCalls.size > 0,
    losesTitle: place.title !== undefined && (isTheirs || isOpener),
    promptHolds: wording.isIn(notes),
    wording,
    origin:
      seq === undefined || wording.isEmpty ? undefined : { after: [{ thread: id, seq }, ...attached], mark, spared },
  };
}

/** A message's text with its quotes. */
export const textOf = ({ text, quotes = [] }: Edited): string =>
  [text, ...quotes.map((quote) => quote.text)].filter(Boolean).join("\n");

/** The quotes or files that a message copies from another message. */
export const copiesIn = <T extends { of?: Origin }>(parts: T[] = []): T[] => parts.filter(({ of }) => of);

function planInput(input: Unread, removal: Removal, wording: Wording): Change[] {
  const after = rewriteInput(input, removal, wording);
  if (!after) return [{ type: "remove-input", id: input.id }];
  return JSON.stringify(after) === JSON.stringify(input) ? [] : [{ type: "replace-input", input: after }];
}

function rewriteInput(input: Unread, removal: Removal, wording: Wording): Unread | undefined {
  const { target, remaining } = removal;
  if (input.kind === "edit") return !remaining && isTarget(target, input.message, input.by.id) ? undefined : input;
  if (input.kind === "trigger") {
    if (!isQuoteOf(target, { of: input.quoted })) return input;
    return (
      remaining && {
        ...input,
        payload: removal.replaceQuote({ text: input.payload ?? "" }).text,
        files: remaining.files,
      }
    );
  }
  if (input.kind === "vote") return { ...input, option: wording.cut(input.option) };
  if (input.kind === "resume") {
    const { text, sources } = input.result;
    const copies = sources?.some((source) => isCopyOf(target, source));
    const marks = sources?.map((one) =>
      one.author === target?.person ? { ...one, author: one.author && NOBODY.id } : one,
    );
    return { ...input, result: { ...input.result, text: copies ? removal.mark : wording.cut(text), sources: marks } };
  }
  if (input.kind !== "message") return input;

  const { message } = input;
  if (isTarget(target, message.id, message.author.id)) {
    if (!remaining) return undefined;
    const { text, tagged, quotes = [], files, admitted } = remaining;
    const copies = { quotes: [...quotes, ...copiesIn(message.quotes)], files: [...files, ...copiesIn(message.files)] };
    return { ...input, admitted, request: input.request && admitted, message: { ...message, text, tagged, ...copies } };
  }
  const quotes = message.quotes?.map((quote) => (isQuoteOf(target, quote) ? removal.replaceQuote(quote) : quote));
  const files = message.files.filter(
    (file) => !isQuoteOf(target, file) || remaining?.files.some(({ name }) => name === file.name),
  );
  const text = input.sources?.some(({ seen }) => seen) ? wording.cut(message.text) : message.text;
  return { ...input, message: { ...message, text, quotes, files } };
}

/** The fields of a wait that a model or a person wrote. */
const WRITTEN = new Set(["shown", "args", "options", "entries"]);

async function planWaits(db: Db, thread: string, wording: Wording): Promise<Change[]> {
  return (await waitsOf(db, thread)).flatMap((wait): Change[] => {
    const cut = JSON.stringify(wait, (key, value) => (WRITTEN.has(key) ? wording.cutAll(value) : value));
    return cut === JSON.stringify(wait) ? [] : [{ type: "update-wait", wait: JSON.parse(cut) }];
  });
}

/** Cuts the unsent messages. A post that was tried keeps its `attempt`, by which it is found and not posted twice. */
async function planOutbox(db: Db, thread: string, wording: Wording): Promise<Change[]> {
  const unsent = db.selectFrom("outbox").select(["marker", "state", "content"]).where("thread", "=", thread);
  const changes: Change[] = [];
  for (const row of await unsent.where("content", "is not", null).execute()) {
    const content = parseOptional<Content>(row.content);
    if (!content) continue;
    const { marker, state } = row;
    // The content's `plan` repeats part of its text, so a post that is cut is sent without one.
    const cut = { ...content, text: wording.cut(content.text), plan: undefined };
    const data = content.file && (await wording.cutFile(await readBytes(db, thread, content.file.blob)));
    if (cut.file && data) {
      cut.file = { ...cut.file, bytes: data.length };
      changes.push({ type: "remove-blob", id: cut.file.blob });
      for (const part of partsOf(cut.file.blob, data)) changes.push({ type: "add-blob-part", part });
    }
    if (cut.text === content.text && !data) continue;
    changes.push(
      state === "pending" ? { type: "put-message", marker, content: cut } : { type: "forget-message", marker },
    );
  }
  return changes;
}
