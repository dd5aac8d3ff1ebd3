// The person and place of a task. The loop only passes the scope on to tools. All of it is plain JSON.
import { ThreadlingError } from "../lib/errors.ts";

export interface Person {
  id: string;
  name: string;
  /**
   * - `member`: a full member of the team
   * - `guest`: a guest, or someone from another organisation
   * - `unvetted`: a member of a server that anyone could have added the bot to
   * - `outsider`: a deactivated account, or someone who is not in the team
   * - `bot`: another bot, or a schedule or webhook that acts for no person
   */
  standing: "member" | "guest" | "unvetted" | "outsider" | "bot";
  /** Their roles or user groups, which lists of people may name. */
  groups: string[];
  /** Where a platform has several servers: the place's own or, in a DM, those that they share with the bot. */
  guilds?: string[];
  timezone?: string;
}

export interface Place {
  platform: string;
  /** The channel or DM whose rules apply. */
  channel: string;
  /** The thread in it, or the channel's own id where there are no threads. Absent: the top of the channel. */
  thread?: string;
  guild?: string;
  direct?: boolean;
  /** A private thread. It has its channel's rules, but a workspace and notes of its own. */
  private?: boolean;
  /** A name for the thread, where the platform shows one. */
  title?: string;
}

export interface Scope {
  /** The conversation's id. */
  thread: string;
  /** In a sub-task: the id of the conversation that delegated it. People's replies reach only that one. */
  parent?: string;
  place: Place;
  /** Who started the task. */
  person: Person;
  /** The named agent that serves the task, if one does. */
  agent?: string;
  /** The only tool servers that this agent has. Absent: all. */
  servers?: string[];
  /** The folder for the task's files, shared by its channel. It may not exist yet. */
  workspace: string;
  /** The folder in `workspace` that is this conversation's alone. It may not exist yet. */
  threadWorkspace: string;
  /** A schedule or webhook started the task, so nobody is watching. */
  unattended: boolean;
  /** The conversation holds text from outside, such as a tool's result, which may carry someone else's instructions. */
  tainted: boolean;
  /** The conversation holds words of someone other than `person`, so the model may be following those. */
  steered: boolean;
}

/** The task's starter, unless that is a schedule or webhook which acts for no person. */
export const humanIn = ({ person }: Pick<Scope, "person">): Person | undefined =>
  person.standing === "bot" ? undefined : person;

/** The person whom the task acts for. `why` says why one is needed. */
export function requirePerson(scope: Scope, why: string): Person {
  const person = humanIn(scope);
  if (person) return person;
  const cause = `${why}, and this task acts for no person.`;
  throw new ThreadlingError("no-person", cause, "Someone has to ask for it in chat.");
}

/** Identifies the channel, DM or private thread that shares a workspace, notes and schedules. This key is stored. */
export const channelKey = (place: Place): string => `${place.platform}:${place.private ? place.thread : place.channel}`;

/** Whether a list of ids from the settings names the person, or one of their Discord roles or Slack user groups. */
export const isListed = (list: readonly string[], person: Person): boolean =>
  list.includes(person.id) || person.groups.some((group) => list.includes(group));
