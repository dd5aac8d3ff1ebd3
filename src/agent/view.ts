// The history as the model is sent it. One step's long results are cut to share the room, and old results are set
// aside, which leaves only their start. The stored entries stay whole, for erasing, the audit and a larger model.
import { clip, head } from "../lib/text.ts";
import { tokensIn, tokensOf } from "./compaction.ts";
import { idOfResult } from "./excerpts.ts";
import { type Entry, type Readable, stepsOf } from "./history.ts";
import type { Session } from "./session.ts";

/** A result that is set aside keeps `LEAD_CHARS`. A result of up to `SHORT_CHARS` always stays whole. */
const LEAD_CHARS = 100;
const SHORT_CHARS = 400;
/** Kept free for the note under a result that is cut. */
const NOTE_TOKENS = 50;
/**
 * Shares of the history's room. One step's results may take `step`. Setting results aside aims to shrink the history to
 * `left`, and must free at least `freed`.
 */
const SHARES = { step: 1 / 2, left: 1 / 3, freed: 1 / 8 };
const LABEL_CHARS = 80;

type NumberedHistory = Pick<Session, "history" | "offset">;

/** `room` is the tokens that the history may take. The results before the entry number `setAsideBefore` are set aside. */
export interface Limits {
  room: number;
  setAsideBefore: number;
}

export const setAsideIn = ({ history, offset = 0 }: NumberedHistory, before = 0): Set<Entry> =>
  new Set(
    history
      .slice(0, Math.max(0, before - offset))
      .filter((entry) => entry.kind === "result" && entry.text.length > SHORT_CHARS),
  );

/** One entry for each of the history's. With equal limits, a longer history gives a view that extends this one. */
export function viewOf(session: NumberedHistory, { room, setAsideBefore }: Limits): Entry[] {
  const { history, offset = 0 } = session;
  const setAside = setAsideIn(session, setAsideBefore);
  const shares = new Map(stepsOf(history).flatMap(({ after }) => cutsOf(after, room * SHARES.step)));
  return history.map((entry, index) => {
    const tokens = shares.get(entry);
    if (entry.kind !== "result" || (tokens === undefined && !setAside.has(entry))) return entry;
    const id = idOfResult(entry, offset + index);
    if (tokens === undefined || setAside.has(entry)) {
      return {
        ...entry,
        text: `${head(entry.text, LEAD_CHARS)}\n[Set aside. Call read_more with id "${id}" for all of it.]`,
      };
    }
    const start = leadOf(entry.text, tokens - NOTE_TOKENS);
    return {
      ...entry,
      text: `${start}\n[Cut. Call read_more with id "${id}" and offset ${start.length}, or with a search.]`,
    };
  });
}

/**
 * The results that exceed an equal share of `tokens`, each with its share. A short result leaves more for the others.
 */
function cutsOf(entries: Entry[], tokens: number): [Entry, number][] {
  const sized = entries.flatMap((entry) => (entry.kind === "result" ? { entry, size: tokensIn(entry.text) } : []));
  sized.sort((a, b) => a.size - b.size);
  return sized.flatMap(({ entry, size }, index): [Entry, number][] => {
    const share = tokens / (sized.length - index);
    // Cutting a result that is only a little over would leave less room than its note takes.
    const fits = size <= share + NOTE_TOKENS || entry.text.length <= SHORT_CHARS;
    tokens -= fits ? size : share;
    return fits ? [] : [[entry, share]];
  });
}

function leadOf(text: string, tokens: number): string {
  let start = text;
  while (tokensIn(start) > tokens && start.length > LEAD_CHARS) {
    start = head(start, Math.max(LEAD_CHARS, Math.floor((start.length * tokens) / tokensIn(start))));
  }
  return start;
}

/**
 * The next value of `setAsideBefore`, if that makes the history fit. Each change invalidates the provider's cache, so a
 * batch frees much room at once. The newest step's results always stay, since the model has not seen them yet.
 */
export function nextBatch(session: NumberedHistory, limits: Limits): number | undefined {
  const { history, offset = 0 } = session;
  const newest = history.findLastIndex(({ kind }) => kind === "reply");
  const [now, then] = [viewOf(session, limits), viewOf(session, { ...limits, setAsideBefore: offset + newest })];
  const before = tokensOf(now);
  let [tokens, index] = [before, 0];
  for (; index < newest && tokens > limits.room * SHARES.left; index++) {
    tokens -= tokensOf(now.slice(index, index + 1)) - tokensOf(then.slice(index, index + 1));
  }
  return tokens <= limits.room && before - tokens >= limits.room * SHARES.freed ? offset + index : undefined;
}

/** What `read_more` can still read once a summary replaces the first entries: the newest that fit in `tokens`. */
export function readableIn({ history, offset = 0 }: NumberedHistory, replaces: number, tokens: number): Readable[] {
  const labels = new Map<string, string>();
  const all = history.slice(0, replaces).flatMap((entry, index): Readable[] => {
    const seq = offset + index;
    if (entry.kind === "reply") {
      for (const { id, name, args } of entry.calls) labels.set(id, `${name} ${JSON.stringify(args)}`);
    }
    if (entry.kind === "result" && entry.text.length > SHORT_CHARS) {
      return [{ id: idOfResult(entry, seq), seq, label: clip(labels.get(entry.callId) ?? "a result", LABEL_CHARS) }];
    }
    const parts = entry.kind === "message" ? [entry, ...(entry.quotes ?? []), ...(entry.files ?? [])] : [];
    return parts.flatMap((part) =>
      part.kept ? { id: part.kept, seq, label: clip("name" in part ? part.name : part.text, LABEL_CHARS) } : [],
    );
  });
  const earlier = history.findLast((entry) => entry.kind === "summary")?.readable ?? [];
  const listed = [...earlier, ...all];
  const tooOld = listed.findLastIndex((one) => {
    tokens -= tokensIn(lineOf(one));
    return tokens < 0;
  });
  return listed.slice(tooOld + 1);
}

const lineOf = ({ id, label }: Readable): string => `\n${id}: ${label}`;

/** The ids are added to the summary here, since the model that wrote it may drop or garble them. */
export const withReadable = (entry: Entry): Entry =>
  entry.kind === "summary" && entry.readable?.length
    ? { ...entry, text: `${entry.text}\n\nIds for read_more:${entry.readable.map(lineOf).join("")}` }
    : entry;
