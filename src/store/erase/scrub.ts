// What each stored shape becomes without one person. Every function leaves alone what is not theirs.

import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Person } from "../../agent/scope.ts";
import { asPattern, shownName } from "../../lib/text.ts";
import type { Posted } from "../shapes/message.ts";
import type { ThreadState } from "../shapes/thread.ts";
import type { Answer, Wait } from "../shapes/wait.ts";

export interface Subject {
  platform: string;
  id: string;
  /** Each name that they are stored under. */
  names: string[];
}

export const NOBODY: Person = { id: "erased", name: "(erased)", standing: "outsider", groups: [] };

/** For the bot's own sentences, such as "Stopped by NAME.", which have a name and no id. */
function unnamed(text: string, { names }: Subject): string {
  const spellings = names.filter(Boolean).flatMap((name) => [name, shownName(name)]);
  return spellings.reduce(
    (rest, name) => rest.replace(new RegExp(`(?<=\\s)${asPattern(name)}(?=[\\s.,:]|$)`, "g"), NOBODY.name),
    text,
  );
}

/** The message keeps its place, so that turns still alternate. */
export const emptied = ({ request }: MessageEntry, author: MessageEntry["author"], text: string): MessageEntry => ({
  kind: "message",
  author,
  sent: "",
  request,
  text,
});

export function scrubEntry(entry: Entry, subject: Subject): Entry {
  const nobody = { id: NOBODY.id, name: NOBODY.name };
  switch (entry.kind) {
    case "message":
      if (entry.author.id === subject.id) return emptied(entry, nobody, "(erased)");
      return { ...entry, tagged: entry.tagged?.filter(({ id }) => id !== subject.id) };
    case "feedback":
      return entry.by.id === subject.id ? { ...entry, by: nobody } : entry;
    case "decision":
      return entry.by.id === subject.id ? { ...entry, by: NOBODY } : entry;
    case "reset":
      return entry.by === subject.id ? { ...entry, by: NOBODY.id } : entry;
    case "result":
      return ["denied", "not-run"].includes(entry.outcome) ? { ...entry, text: unnamed(entry.text, subject) } : entry;
    case "ended":
      return { ...entry, said: entry.said && unnamed(entry.said, subject) };
    default:
      return entry;
  }
}

/** In someone else's open task their id stays among the speakers, who may be barred from approving it. */
export function scrubState(state: ThreadState, { id }: Subject): ThreadState {
  if (state.status === "idle" || state.task.starter?.id !== id) return state;
  const speakers = state.task.speakers.filter((one) => one !== id);
  return { ...state, task: { ...state.task, starter: NOBODY, speakers } };
}

export const scrubWait = (wait: Wait & Posted, subject: Subject): Wait & Posted => ({
  ...wait,
  shown: unnamed(wait.shown, subject),
  ...(wait.kind === "form" && { entries: undefined }),
});

export const scrubAnswer = (answer: Answer, { id }: Subject): Answer =>
  answer.by?.id === id ? { ...answer, by: NOBODY, ...("content" in answer && { content: undefined }) } : answer;
