// Upgrades the entries of a format 2 store, and of a format 1 library history. Those releases kept some facts only
// inside an entry's text, so this file parses their sentences once, into today's fields. It imports nothing, because
// the old shapes and sentences must not change with the rest of the code.

interface Text {
  text: string;
}

interface Message extends Text {
  kind: "message";
  id?: string;
  request: boolean;
  sent: string;
  edited?: string;
  quotes?: Text[];
  files?: Text[];
}

interface Result extends Text {
  kind: "result";
  callId: string;
  outcome: string;
  private?: boolean;
}

type Args = { options?: unknown };

export type OldEntry =
  | Message
  | Result
  | { kind: "reply"; calls: { id: string; name: string; args: Args }[] }
  | { kind: "inner"; args: Args }
  | { kind: "summary"; text: string; requests: Message[] }
  | { kind: "started" | "unsent"; callId: string }
  | { kind: "ended"; said?: string; error?: object };

const BUILTIN_TOOLS = new Set([
  ..."task_complete ask_question read_more find_tools open_tools share_file remember".split(" "),
  ..."playbook_read playbook_save schedule_create schedule_list schedule_change schedule_delete".split(" "),
]);

const EXCERPT_END = /\n\[Cut at \d+ of \d+ characters\. Call read_more with id "(\w+)"[^\n]*\]$/;
const NAMES_A_PERSON = [
  /^This call was not run: the user (.+) denied (?:the call|an earlier call of this step)\.$/s,
  /^This call was not run: it was withdrawn, because (.+) sent a new message\.$/s,
  /^This call was not run: (.+) stopped the task\.$/s,
];
const REFUSALS = [
  { sentence: "there is no tool named", refused: "missing" },
  { sentence: "a rule denies it", refused: "deny" },
];
const STOPPED = /^(?:(.*)\n)?\(Stopped by ([^\n]+)\.\)$/s;

function withKept<Part extends Text>(part: Part, text = part.text): Part {
  const kept = EXCERPT_END.exec(text)?.[1];
  return kept ? { ...part, kept } : part;
}

/** The old sentences have no person's id. `erase` matches such a person by name. */
const personNamed = (name: string): object => ({ id: "", name });

const toolId = (name: string): string =>
  name.includes("__") ? name.replace("__", "/") : `${BUILTIN_TOOLS.has(name) ? "builtin" : "local"}/${name}`;

/** Only a `local/` tool's id cannot be derived from its name later, so other replies need no rewriting. */
function withToolIds(reply: OldEntry & { kind: "reply" }): object {
  const ids = reply.calls.map(({ name }) => [name, toolId(name)] as const);
  return ids.some(([, id]) => id.startsWith("local/")) ? { toolIds: Object.fromEntries(ids), ...reply } : reply;
}

function upgradeEnd({ said, ...entry }: OldEntry & { kind: "ended" }): object {
  const [, partial = "", name] = STOPPED.exec(said ?? "") ?? [];
  if (name) return { ...entry, stopped: { by: personNamed(name.replace(/\\(.)/g, "$1")), partial } };
  if (said !== "(error)" || entry.error) return { ...entry, said };
  return { ...entry, said, error: { code: "unknown", message: "The cause was not stored." } };
}

/** What a session kept beside its history. */
export interface OldState {
  prompt?: unknown;
  tainted?: boolean;
  private?: boolean;
}

/**
 * Drops the prompt, so that it is rebuilt. `at: 0` dates a mark to the current step, so an outward call that was
 * approved without the warning about private text asks again.
 */
export function upgradeState(
  { prompt: _, tainted, private: isPrivate, ...state }: OldState,
  authors: object[] = [],
): object {
  const marks = [...(tainted ? [{ outside: true, at: 0 }] : []), ...(isPrivate ? [{ private: true, at: 0 }] : [])];
  return { ...state, sources: [...authors, ...marks] };
}

/** Upgrades the entries of one conversation, which it must be given in order. */
export class HistoryUpgrade {
  readonly #options = new Set<string>();
  /** The tool names of the newest reply's calls, by call id. */
  #calls = new Map<string, string>();
  readonly #started = new Set<string>();
  #mayFollowLostQuestion: boolean;

  /** `truncated`: a summary has replaced the conversation's first entries. */
  constructor({ truncated = false } = {}) {
    this.#mayFollowLostQuestion = truncated;
  }

  upgrade(entry: OldEntry): object {
    switch (entry.kind) {
      case "message":
        return this.#upgradeMessage(entry, this.#mayFollowLostQuestion);
      case "summary": {
        // A summary's copies of requests may be cut short, so only the first is known not to be a pressed option.
        const requests = entry.requests.map((request, n) => this.#upgradeMessage(request, n > 0));
        return { ...entry, requests, ...(entry.text === "(erased)" && { erased: true }) };
      }
      case "result":
        return this.#upgradeResult(entry);
      case "ended":
        return upgradeEnd(entry);
      case "reply":
        this.#mayFollowLostQuestion = false;
        this.#calls = new Map(entry.calls.map(({ id, name }) => [id, name]));
        this.#started.clear();
        for (const { args } of entry.calls) this.#addOptions(args);
        return withToolIds(entry);
      case "inner":
        this.#addOptions(entry.args);
        break;
      case "started":
        this.#started.add(entry.callId);
        break;
      case "unsent":
        this.#started.delete(entry.callId);
    }
    return entry;
  }

  #addOptions(args: Args | undefined): void {
    for (const option of [args?.options ?? []].flat()) {
      this.#options.add(typeof option === "string" ? option.trim() : JSON.stringify(option));
    }
  }

  /**
   * A pressed option never had a platform id. A doubtful message counts as pressed, which gives its text less trust.
   */
  #upgradeMessage(message: Message, isDoubtful: boolean): object {
    const { id, request, sent, text, edited, quotes, files } = message;
    const erased = sent === "" && (text === "(erased)" || text === "(deleted)");
    const pressed = request && !id && !erased && (isDoubtful || this.#options.has(text));
    return {
      // Requests were never cut, so a cut note at the end of a request was typed by its author.
      ...(request ? message : withKept(message, edited ?? text)),
      ...(quotes && { quotes: quotes.map((quote) => withKept(quote)) }),
      ...(files && { files: files.map((file) => withKept(file)) }),
      ...(pressed && { pressed }),
      ...(erased && { erased }),
    };
  }

  #upgradeResult({ private: isPrivate, ...result }: Result): object {
    const { callId, outcome, text } = result;
    const name = this.#started.has(callId) ? undefined : this.#calls.get(callId);
    const sentences = outcome === "denied" || outcome === "not-run" ? NAMES_A_PERSON : [];
    const person = sentences.map((sentence) => sentence.exec(text)?.[1]).find(Boolean);
    const refused = name && REFUSALS.find(({ sentence }) => text.includes(sentence))?.refused;
    return {
      ...withKept(result),
      // Format 2 had one outcome for a read that was cut off and for a call that never started.
      ...(outcome === "not-run" &&
        this.#started.has(callId) && {
          outcome: "stopped",
          text: text.replace("was not run", "was stopped before it finished"),
        }),
      ...(name && refused !== "missing" && { tool: toolId(name) }),
      ...(refused && { refused }),
      ...(isPrivate && { sources: [{ private: true }] }),
      ...(person && { by: personNamed(person) }),
    };
  }
}
