// A wait is a stored question to people, shown as a card with buttons. Each kind of wait has a file in this folder,
// with its card, its answers, who may give them, and what they do. Waits and answers are stored as JSON.

import type { Form } from "../../agent/form.ts";
import type { ToolRule } from "../../agent/rules.ts";
import type { Person, Place } from "../../agent/scope.ts";
import { isListed } from "../../agent/scope.ts";
import type { FileData } from "../../agent/tool.ts";
import type { Language, Text } from "../../lib/language.ts";
import type { Access } from "../../port/host.ts";
import type { Button, FormEntries, Platform } from "../../port/platform.ts";
import type { Input } from "../../store/shapes/input.ts";
import type { Task } from "../../store/shapes/thread.ts";
import type { ThreadSession } from "../turn/session.ts";
import { WAIT } from "./phrases.ts";

/** Connects people's accounts to tool servers. */
export interface SignIns {
  /** A link that works once and expires. Its last page shows a code. */
  link(server: string, place: Place, person: Person): Promise<string>;
  /** Connects the account if this person asked for the link whose page showed this code. */
  confirm(server: string, place: Place, person: Person, code: string): Promise<boolean>;
}

/** What decides who may answer a task's wait. Access to the bot itself is checked before this. */
export interface Authority {
  task: Readonly<Task>;
  place: Place;
  access: Access;
  rules: readonly ToolRule[];
  platform?: Pick<Platform, "person">;
  signIns: SignIns;
  language: Language;
}

export type AuthorityOf = (place: Place, task: Readonly<Task>) => Authority;

export type Choice = Omit<Button, "action" | "label"> & { choice: string; label: Text };

export interface Card<Wait> {
  wait: Wait;
  text: Text;
  choices: Choice[];
  /** The ids of the people and groups whose tags in `text` notify them. */
  notify?: string[];
  /** The person whose name `text` may hold. */
  names?: Person;
  /** Posted before the card. */
  file?: FileData;
  /** Sent to one person after the card, which has a button for the same text. */
  private?: { to: Person; text(): Promise<Text> };
}

/** The result of a person's press, form or message. `note` is sent to that person. */
interface Response<Answer> {
  answer?: Answer;
  /** For the thread's inbox. The card stays open. */
  input?: Input;
  note?: Text;
}

/** The effect of an answer. `footer` goes under the card. With `ends`, the task is over. */
export interface Resolution {
  footer: Text;
  ends?: { outcome: string; why: Text };
}

export interface WaitKind<Wait, Answer> {
  /** The words that complete "waiting for …". */
  waitsFor: Text;
  /** The card's footer when a trigger takes the task's place. Without it, triggers queue behind the wait. */
  setAside?: Text;
  /** Why this person may not press that button, in words for them. By default anyone may. */
  objection?(wait: Wait, choice: string, person: Person, authority: Authority): Text | undefined;
  press(wait: Wait, choice: string, by: Person, authority: Authority): Promise<Response<Answer>>;
  /** For a button that opens a form. `entries` are kept until the form is whole and right. */
  form?: {
    of(wait: Wait, language: Language): Form | undefined;
    submit(
      wait: Wait,
      page: { entries: FormEntries; last: boolean },
      by: Person,
      authority: Authority,
    ): Promise<{ answer?: Answer; errors?: Record<string, string>; entries?: FormEntries }>;
  };
  /**
   * A message to the bot while it waits; `word` is as `wordOf` gives it. Unless it is `consumed`, the model reads it
   * afterwards. Undefined: its author may not answer this wait.
   */
  onMessage?(
    wait: Wait,
    word: string,
    by: Person,
    authority: Authority,
  ): Promise<(Response<Answer> & { consumed?: boolean }) | undefined>;
  resolve(wait: Wait, answer: Answer, session: ThreadSession): Resolution;
}

export const isStarter = ({ task }: Authority, person: Person): boolean => task.starter?.id === person.id;

/** The starter and the admins. Empty for a task that has no starter while there are no admins. */
export const ownersOf = ({ task, access }: Authority): string[] => [
  ...(task.starter ? [task.starter.id] : []),
  ...access.admins,
];

/** An empty list stands for anyone. */
export const isAmong = (list: string[], person: Person): boolean => !list.length || isListed(list, person);

export const unlessOwner = (authority: Authority, person: Person): Text | undefined =>
  isAmong(ownersOf(authority), person) ? undefined : WAIT.ownerAnswers();
