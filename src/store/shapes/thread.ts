// The JSON columns of `threads`: `state`, `session` and `reply`. A change needs a migration.
import type { Person } from "../../agent/scope.ts";
import type { SessionState } from "../../agent/session.ts";
import { isPrivate } from "../../agent/sources.ts";
import type { Spend } from "../usage.ts";

/** From a request to its final answer, across waits. */
export interface Task {
  id: string;
  /** The person whom the task acts for. Absent for a schedule or webhook from the settings. */
  starter?: Person;
  /** The schedule, webhook or other trigger that started it. */
  source?: string;
  /** Without a starter: the person whose message fired the trigger. Their budget is charged, but it does not act for them. */
  asker?: string;
  /** Everyone who addressed the bot in it. */
  speakers: string[];
  /** No person has addressed the bot in the task, so it may end without an answer. */
  unheard?: boolean;
  /** The named agent that a trigger chose, in place of the channel's. */
  agent?: string;
  /** The platform's id for the message that asked for it. */
  request?: string;
  /** The task follows an earlier answer and has not waited yet, so its request may be only thanks. */
  followUp?: boolean;
  /** When the starter was last known to be in the thread. Absent: they are not waiting for an answer. */
  starterSeenAt?: number;
  /** The next answer or card notifies the starter however soon it comes, as a reminder should. */
  notifyStarter?: true;
  spent?: Spend;
  /** For a sub-task: the task that delegated it with its `agent`, the call that gets the result, and its clock then. */
  parent?: { task: string; agent?: string; resumeKey: string; clock: number };
}

export type ThreadState =
  | { status: "idle" }
  | { status: "working"; task: Task }
  /** `wait` is the id of a row in `waits`. */
  | { status: "waiting"; task: Task; wait: string };

export const taskIn = (state: ThreadState): Task | undefined => (state.status === "idle" ? undefined : state.task);

/** What **Allow in this thread** gave. `pattern` is a tool's `grant`, or else its id. */
export interface Grant {
  pattern: string;
  person: string;
  until: number;
  /** The `SessionState.clock` of the call for which it was given. Anyone else's words from then on end it. */
  since: number;
}

/** All that a conversation remembers beside its history. */
export interface SessionRecord {
  /** The number of the first entry that the model still sees. */
  from: number;
  agent: SessionState;
  grants: Grant[];
  /** The conversation held something private before a `reset`, and the stored history still has that text. */
  heldPrivate?: true;
  /** The origins of the notes in the thread's prompts that `sources` already has rows for. */
  promptFrom?: { thread: string; seq: number }[];
  /** The bot has yet to read what its thread held before this message, or before the `FIRST_REQUEST`. */
  unreadBefore?: string;
  /** The named agent of the trigger that opened the thread. It serves the follow-ups too. */
  openedBy?: string;
  /** Calls of the open step that people want to approve one by one. */
  oneByOne?: string[];
  /** The calls of the open step that wait for a sub-task, each with that sub-task's thread. */
  subtasks?: { callId: string; thread: string }[];
  /** The replica that runs this thread's own tool servers, such as its browser, and when they stop if unused. */
  pin?: { replica: string; until: number };
}

/** Whether the thread's stored history holds anything private, also from before a `reset`. */
export const holdsPrivate = ({ agent, heldPrivate }: SessionRecord): boolean => heldPrivate ?? isPrivate(agent.sources);

export interface ReplyRecord {
  /** The number of the first history entry that no final message has reported. */
  from: number;
  /** Heads the first message of a thread that the bot opens itself. */
  title?: string;
  /** How often the status indicator could not be cleared. */
  statusTries?: number;
}
