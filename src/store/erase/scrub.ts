// Removes one person's id and name from each stored shape. Other people's data passes through unchanged.

import { type Entry, type Named, named } from "../../agent/history.ts";
import type { Person } from "../../agent/scope.ts";
import type { Source } from "../../agent/sources.ts";
import { asPattern, shownName } from "../../lib/text.ts";
import type { Posted } from "../shapes/message.ts";
import type { ThreadState } from "../shapes/thread.ts";
import type { Answer, Wait } from "../shapes/wait.ts";
import { type Removal, wholeRemoval } from "./removal.ts";
import { MARKS } from "./wording.ts";

export interface Subject {
  platform: string;
  id: string;
  /** Every name under which the person is stored. */
  names: string[];
}

export const NOBODY: Person = { id: "erased", name: "(erased)", standing: "outsider", groups: [] };

/** An entry that was upgraded from format 2 may have only the person's name, as the chat showed it. */
const isSubject = ({ id, name }: Named, subject: Subject): boolean =>
  id ? id === subject.id : subject.names.some((known) => shownName(known) === shownName(name));

/** Replaces a name in one of the bot's own sentences that is known to contain it. */
function withoutName(text: string, name: string): string {
  const spellings = [name, shownName(name)].filter(Boolean).map(asPattern).join("|");
  return text.replace(new RegExp(`(?<=\\s)(?:${spellings})(?=[\\s.,:]|$)`, "g"), NOBODY.name);
}

/** The removal of a person's messages, and of their name in other entries. */
export const erasureOf = (subject: Subject): Removal => ({
  ...wholeRemoval({ person: subject.id }, MARKS.erased, named(NOBODY)),
  replaceName: (entry) => withoutAuthor(scrubEntry(entry, subject), subject.id),
});

/** Replaces an author's id in sources. Each source keeps its other fields, so that what was private stays private. */
export function withoutAuthor<T extends object>(
  holder: T & { sources?: readonly Pick<Source, "author">[] },
  id: string,
): T {
  const sources = holder.sources?.map((one) => (one.author === id ? { ...one, author: NOBODY.id } : one));
  return { ...holder, sources };
}

function scrubEntry(entry: Entry, subject: Subject): Entry {
  const nobody = named(NOBODY);
  switch (entry.kind) {
    case "message":
      return { ...entry, tagged: entry.tagged?.filter(({ id }) => id !== subject.id) };
    case "feedback":
      return entry.by.id === subject.id ? { ...entry, by: nobody } : entry;
    case "decision":
      return entry.by.id === subject.id ? { ...entry, by: NOBODY } : entry;
    case "reset":
      return entry.by === subject.id ? { ...entry, by: NOBODY.id } : entry;
    case "result":
      if (!entry.by || !isSubject(entry.by, subject)) return entry;
      return { ...entry, by: nobody, text: withoutName(entry.text, entry.by.name) };
    case "ended":
      if (!entry.stopped || !isSubject(entry.stopped.by, subject)) return entry;
      return { ...entry, stopped: { ...entry.stopped, by: nobody } };
    default:
      return entry;
  }
}

/** In someone else's open task the person's id stays in `speakers`, since a rule may bar speakers from approving. */
export function scrubState(state: ThreadState, { id }: Subject): ThreadState {
  if (state.status === "idle") return state;
  if (state.task.asker === id) return { ...state, task: { ...state.task, asker: NOBODY.id } };
  if (state.task.starter?.id !== id) return state;
  const speakers = state.task.speakers.filter((one) => one !== id);
  return { ...state, task: { ...state.task, starter: NOBODY, speakers } };
}

export function scrubWait(wait: Wait & Posted, subject: Subject): Wait & Posted {
  const person = wait.named?.find(({ id }) => id === subject.id);
  return {
    ...wait,
    ...(person && { shown: withoutName(wait.shown, person.name), named: wait.named?.filter((one) => one !== person) }),
    ...(wait.kind === "form" && { entries: undefined }),
  };
}

export const scrubAnswer = (answer: Answer, { id }: Subject): Answer =>
  answer.by?.id === id ? { ...answer, by: NOBODY, ...("content" in answer && { content: undefined }) } : answer;
