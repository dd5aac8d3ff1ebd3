// Where a text comes from: who wrote it, and whether everyone may see it. These records alone decide whether an outward
// call asks, and whether a grant applies.
import type { Entry, MessageEntry, Quote } from "./history.ts";
import { trackPauses } from "./paused.ts";
import type { Session, SessionState } from "./session.ts";

export interface Source {
  /** The id of the person or bot who wrote it, or the trigger that brought it. */
  author?: string;
  /** The chat message that the text copies, and where that message is. */
  message?: string;
  channel?: string;
  thread?: string;
  /** The line of a result's whole text that holds the copy, from 0. */
  line?: number;
  /** The id of the message's file that has the text. */
  file?: string;
  /** Not everyone may see it. */
  private?: true;
  /** No admitted person typed it, so it may carry a stranger's instructions. */
  outside?: true;
  /** The text is not a copy: the model wrote it while it could see this source, in `thread` before entry `seq`. */
  seen?: { thread: string; seq: number };
}

/** A text for the prompt that people or tools wrote, unlike one from the settings. */
export interface Sourced {
  text: string;
  sources: Source[];
}

/**
 * An author or a mark (`private` or `outside`) among the sources of a conversation. `at` is the `SessionState.clock` of
 * the author's newest text, or of the mark's first occurrence.
 */
export type Held = Pick<Source, "author" | "private" | "outside"> & { at: number };

/** Stands for an author whose id is not known. It is nobody's id, so it differs from every starter's. */
export const UNKNOWN_AUTHOR = "unknown";

/** Prefixes for a `Source.seen.thread` that names a workspace or a message. No thread's id starts with either. */
const [ANY_FILE, ATTACHED] = ["/", "#"];

/** The `seen` of a text that may come from any file that the workspace had at that time. */
export const anyFileIn = (workspace: string, at = Date.now()): Seen => ({ thread: ANY_FILE + workspace, seq: at });

export const workspaceOfAnyFile = (thread: string | null): string | undefined =>
  thread?.startsWith(ANY_FILE) ? thread.slice(1) : undefined;

/** The `seen` of a file that a call made from a message's attachment, which the model need not have read. */
export const attachedTo = (message: string, seq = 1): Seen => ({ thread: ATTACHED + message, seq });

type Seen = NonNullable<Source["seen"]>;
type Holder = Pick<SessionState, "sources" | "clock">;

export const isPrivate = (sources: readonly Source[] = []): boolean => sources.some((source) => source.private);
export const isTainted = (sources: readonly Source[] = []): boolean => sources.some((source) => source.outside);

/** Whether anyone but `person` has words in the conversation that came at the clock `since` or later. */
export const holdsOthersWords = ({ sources = [] }: Holder, person: string, since = Number.NEGATIVE_INFINITY): boolean =>
  sources.some(({ author, at }) => author !== undefined && author !== person && at >= since);

function sourcesOfQuote({ kind, of }: Quote): Source[] {
  // Such a quote repeats the bot's own answer in this conversation.
  if (kind === "reply-to-you") return [];
  if (of) return [{ author: of.author, message: of.id }];
  return kind === "forward" ? [{ author: UNKNOWN_AUTHOR }] : [];
}

function sourcesOfMessage(entry: MessageEntry): Source[] {
  const { id, author, configured, untrusted, quotes = [], files, sources = [] } = entry;
  const own: Source[] = configured ? [] : [{ author: author.id, message: id }];
  const outside: Source[] =
    untrusted || quotes.length || files?.some(({ spoken }) => !spoken) ? [{ outside: true }] : [];
  return [...own, ...outside, ...quotes.flatMap(sourcesOfQuote), ...sources];
}

/** The sources that an entry adds. A reply or a summary adds none, since it is made from earlier entries. */
export function sourcesOf(entry: Entry): Source[] {
  if (entry.kind === "message") return sourcesOfMessage(entry);
  return ("sources" in entry && entry.sources) || [];
}

/** Records that the model can now read text with these sources, in the thread with this id. */
export function hold(state: Holder, sources: readonly Source[], thread?: string): void {
  if (!sources.length) return;
  const [held, at] = [state.sources ?? [], state.clock ?? 0];
  const authors = new Map(held.map((one) => [one.author, one]));
  for (const { author, seen } of sources) {
    if (author === undefined) continue;
    const known = authors.get(author);
    if (!known) {
      const added = { author, at };
      held.push(added);
      authors.set(author, added);
    } else if (!seen || seen.thread !== thread) {
      // Text that this conversation wrote itself does not count as new text by that author.
      known.at = at;
    }
  }
  if (isPrivate(sources) && !isPrivate(held)) held.push({ private: true, at });
  if (isTainted(sources) && !isTainted(held)) held.push({ outside: true, at });
  state.sources = held;
}

/** Like `hold`, for a text in the prompt, which has no history entry. */
export function holdInPrompt(session: Session, sources: readonly Source[]): void {
  hold(session.state, sources, session.scope.thread);
  session.indexPrompt?.(sources);
}

/** Updates the pauses, the clock and the sources for a new entry. Each `Session.append` must call this. */
export function holdEntry(
  state: Holder & Pick<SessionState, "paused" | "wakings">,
  entry: Entry,
  thread?: string,
): void {
  trackPauses(state, entry);
  if (entry.kind === "reply") state.clock = (state.clock ?? 0) + 1;
  hold(state, sourcesOf(entry), thread);
}

/** Whether the conversation's first private text came after the model's newest reply. */
export const turnedPrivateInStep = ({ sources = [], clock = 0 }: Holder): boolean =>
  sources.some((held) => held.private && held.at === clock);

export const holdsPrivate = async (session: Session): Promise<boolean> =>
  isPrivate(session.state.sources) || ((await session.isPlacePrivate?.()) ?? false);

/**
 * The sources of a text that the model writes now: one for each author in the conversation. A private place makes the
 * text private only if it `leavesPlace`, since a conversation at the same place is private anyway.
 */
export async function inheritedSources(session: Session, leavesPlace = false): Promise<Source[]> {
  const { state, scope, history, offset = 0 } = session;
  const seen = { thread: scope.thread, seq: offset + history.length };
  const authors = (state.sources ?? []).flatMap(({ author }): Source[] =>
    author === undefined ? [] : [{ author: author || UNKNOWN_AUTHOR, seen }],
  );
  const isMarked = leavesPlace ? await holdsPrivate(session) : isPrivate(state.sources);
  return isMarked ? [...authors, { private: true, seen }] : authors;
}

/** Equal sources get equal keys, whatever the order of their fields. */
export const keyOf = ({ author, message, line, file, private: isMarked, outside, seen }: Source): string =>
  JSON.stringify([author, message, line, file, isMarked, outside, seen?.thread, seen?.seq]);

export const distinct = (sources: readonly Source[]): Source[] => [
  ...new Map(sources.map((source) => [keyOf(source), source])).values(),
];
