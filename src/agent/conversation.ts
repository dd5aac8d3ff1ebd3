// The view of a conversation that `Tool.policyFor` gets. Unlike the history's entries, these types are public.
import type { Entry, Outcome } from "./history.ts";
import type { JsonObject } from "./model.ts";
import type { Session } from "./session.ts";

export type ConversationItem =
  /** What an admitted person typed, as last edited, or a trigger's prompt. Never a quote, a file or a pressed option. */
  | { kind: "message"; read(): Promise<string> }
  /** A call that the model or a script asked for, whether or not it ran. */
  | { kind: "call"; args: JsonObject }
  /** The result of one of the model's calls that started. `tool` is the id that rules use. */
  | { kind: "result"; tool: string; outcome: Outcome; read(): Promise<string> };

/** In order, since the last reset. Of a part that was summarised, only the first and the newest request remain. */
export type Conversation = readonly ConversationItem[];

/**
 * A sub-task's conversation begins with its parent's. So text that a person typed in the parent counts as typed, while
 * the sub-task's prompt, which the model wrote, does not.
 */
export const loadConversation = async (session: Session): Promise<Conversation> => [
  ...(await session.loadParentConversation()),
  ...viewConversation(session),
];

export function viewConversation(session: Pick<Session, "history" | "readText">): Conversation {
  /** The tool ids of the newest reply's calls that have started, by call id. */
  const started = new Map<string, string>();

  /** Gives the whole text, and never an excerpt, whose last word may be cut in two. */
  const reader = (text: string, kept?: string) => async (): Promise<string> =>
    kept ? ((await session.readText(kept))?.text ?? "") : text;

  function toItems(entry: Entry): ConversationItem[] {
    switch (entry.kind) {
      case "message":
        if (entry.untrusted || entry.pressed || entry.delegated) return [];
        return [{ kind: "message", read: reader(entry.edited ?? entry.text, entry.kept) }];
      case "summary":
        return entry.requests.flatMap(toItems);
      case "reply":
        started.clear();
        return entry.calls.map(({ args }) => ({ kind: "call", args }));
      case "inner":
        return [{ kind: "call", args: entry.args }];
      case "started":
        started.set(entry.callId, entry.tool);
        return [];
      case "result": {
        const tool = started.get(entry.callId);
        return tool ? [{ kind: "result", tool, outcome: entry.outcome, read: reader(entry.text, entry.kept) }] : [];
      }
      default:
        return [];
    }
  }
  return session.history.flatMap(toItems);
}
