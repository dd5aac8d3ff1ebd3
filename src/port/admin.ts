// What the console reads and does. Experimental: all of it may change in any release.
import type { Outcome, Quote } from "../agent/history.ts";
import type { JsonObject, Usage } from "../agent/model.ts";
import type { Policy, ToolRule } from "../agent/rules.ts";
import type { Person, Place } from "../agent/scope.ts";
import type { Automation } from "./automation.ts";

/**
 * Queries over the whole bot. The secrets of the settings are masked in what they return, but no access is checked:
 * the caller decides who may see what was said in a private place. Times are milliseconds since 1970, and days are UTC
 * dates such as `2027-01-29`.
 */
export interface Admin {
  /** Newest first. */
  listTasks(filter: TaskFilter, limit: number): Promise<TaskRecord[]>;
  /** One page, newest first. It reads for about 50 ms, and then says where it stopped. */
  searchTasks(search: TaskSearch, limit: number): Promise<TaskPage>;
  /** Adds each task's request and feedback. */
  describeTasks(tasks: TaskRecord[]): Promise<DescribedTask[]>;
  /** A task's history, for `limit` model steps after the first `skip`. */
  readSteps(task: string, skip: number, limit: number): Promise<TaskSteps>;
  /** How many tasks run and wait now, and how many started on each of these days. */
  countTasks(days: string[]): Promise<TaskCounts>;
  /** What tasks wait for: by `OpenWait.group`, and the oldest first. With `task`, only that one and its sub-tasks. */
  listWaits(skip: number, limit: number, task?: string): Promise<WaitPage>;
  /** The names under which these people last started a task, by id. */
  findNames(ids: string[]): Promise<Map<string, string>>;

  /** What was spent from that day on, up to and including `until`. */
  sumUsage(by: UsageDimension, since: string, until?: string): Promise<UsageShare[]>;
  /** Today's spending against each budget that is set. */
  listBudgets(): Promise<Budget[]>;

  /** The health record, which all replicas share. It tries the tool servers first, and costs no model request. */
  readHealth(): Promise<PartHealth[]>;
  /** Hides all that `host.mask` does, and every value from the environment, whatever it is called. */
  mask(text: string): string;
  readSettings(): Promise<SettingsInForce>;
  /** An agent's tools, denied ones too. By default those of a channel that has no settings of its own. */
  listTools(viewer: Person, where?: { channel?: string; agent?: string }): Promise<ToolInForce[]>;

  /** Every plug-in's schedules, watches and webhooks. Their texts are not masked. */
  automations(): Promise<Automation[]>;
  /** Asks for this task to be stopped. It has no effect on a task that is over, or on the thread's next one. */
  stopTask(task: Pick<TaskRecord, "id" | "thread">, by: Person): Promise<void>;
  /** Reloads the settings on every replica. Resolves with the changes that need a restart. */
  reload(): Promise<string[]>;
}

export interface Spending {
  tokens: number;
  /** Those of `tokens` that had no price. */
  unpriced: number;
  /** The cost of the priced tokens. Null if there are none. */
  cost: number | null;
}

/** Holds nothing that was said in the task. */
export interface TaskRecord extends Spending {
  id: string;
  thread: string;
  place: Place;
  /** The id of the person whom it acts for, or else `source`. */
  person?: string;
  /** The source of the trigger that started it. */
  source?: string;
  agent?: string;
  /** For a sub-task: the id of the task that delegated it, whose spending includes this one's. */
  parent?: string;
  startedAt: number;
  /** For a failed task, the time of the failure, though **Retry** may open the task again. */
  endedAt?: number;
  /** How it ended, or what it waits for. Absent while it runs. */
  outcome?: string;
  /** When it last failed, even if it was retried since. */
  failedAt?: number;
  /** Its messages that have not reached the thread, oldest first. */
  undelivered?: Undelivered[];
  /** Oldest first. */
  subtasks?: TaskRecord[];
}

export interface Undelivered {
  /** A `card` has buttons. */
  part: "answer" | "file" | "card" | "message";
  /** False while the bot is still trying. */
  givenUp: boolean;
  at: number;
}

export interface TaskFilter {
  id?: string;
  thread?: string;
  /** Only the sub-tasks of the task with this id or, with null, only tasks that are no sub-task. */
  parent?: string | null;
  /** `PLATFORM:ID`. */
  channel?: string;
  /** As in `TaskRecord`. */
  person?: string;
  /** Null stands for the default agent. */
  agent?: string | null;
  /** `running`, `waiting`, `retried` (after a failure), `undelivered`, or a task's `outcome`. */
  outcome?: string;
  /** Started at or after `from`, and before `until`. */
  from?: number;
  until?: number;
  /** Only tasks that come after this one in the list. */
  olderThan?: Pick<TaskRecord, "startedAt" | "id">;
}

export interface TaskSearch extends TaskFilter {
  /** Each word must occur in the task's events, in any letter case. Words in quotes must stand together. */
  words?: string;
  /** Part of the id of a tool that the task called, or of its name as the model calls it. `*` stands for any text. */
  tool?: string;
  /** `up` or `down`. */
  vote?: string;
  /** Whether `words` may be looked for in the tasks of a place. The history of any other task is not read. */
  mayRead(place: Place): Promise<boolean>;
  /** Where a thread holds something private, `words` are also looked for in what was not posted there. */
  readsUnposted?: boolean;
}

export interface TaskSteps {
  events: TaskEvent[];
  /** The number of steps in the whole task. */
  steps: number;
  /** The steps before this page. A `skip` past the end gives the last page. */
  skip: number;
  /** The task's last failure, on whichever page that is. */
  failure?: TaskEvent & { kind: "failed" };
  /** `problem` is the platform's refusal. */
  undelivered: (Undelivered & { problem?: string })[];
  /** Its thread holds something private, which any event that is not `posted` may repeat. */
  holdsPrivate: boolean;
}

export interface TaskPage {
  tasks: TaskRecord[];
  /** The `olderThan` of the next page, if older tasks remain. */
  next?: TaskRecord;
  /** Time ran out before the page was full. */
  cutShort?: boolean;
}

export interface DescribedTask extends TaskRecord {
  /** Absent until it is stored. */
  request?: TaskMessage;
  /** The thumbs that were not taken back, oldest first. */
  feedback: Feedback[];
}

export interface Feedback {
  kind: "feedback";
  at: number;
  /** A person's name. */
  by: string;
  vote: "up" | "down";
}

export interface TaskMessage {
  author: { id: string; name: string };
  /** It addresses the bot. Any other message is context. */
  request: boolean;
  /** As it reads now. */
  text: string;
  /** As it was first sent, if it was edited. */
  original?: string;
  quotes: Pick<Quote, "kind" | "author" | "text">[];
  /** `text` is the file as the model read it. */
  files: { name: string; text: string }[];
  pictures: number;
  /** It has a private source, as the prompt of a schedule does that was made after a private result. */
  private: boolean;
}

export interface TaskStep {
  text: string;
  calls: TaskCall[];
  /** It is the model's answer to the people in the thread. */
  isAnswer: boolean;
  /** The model's id. */
  model?: string;
  ms?: number;
  usage: Usage;
  /** It was cut off at the model's output limit. */
  truncated?: boolean;
}

export interface TaskCall {
  /** The tool's name as the model wrote it. */
  name: string;
  args: JsonObject;
  /** Why the arguments could not be read. */
  problem?: string;
  /** `by` is a person's name. */
  decisions: { by: string; approved: boolean }[];
  /** Absent if the call never started. `granted`: the task's starter had chosen **Allow in this thread**. */
  started?: { tool: string; granted?: true };
  /** It has started, and waits for its result. */
  paused?: true;
  /** The calls that the tool made itself, as a script does. `text` is the start of the result. */
  inner: { tool: string; args: JsonObject; outcome: Outcome; text?: string; ms: number; granted?: true }[];
  /** `private`: it has a private source. */
  result?: { outcome: Outcome; text: string; ms?: number; private?: boolean };
}

/** `posted`: everyone in the thread can read it there. */
export type TaskEvent = { at: number; posted: boolean } & (
  | ({ kind: "message" } & TaskMessage)
  | ({ kind: "step" } & TaskStep)
  /** A notice is told to the model, and a warning to people. `ended` is what people were told in place of an answer. */
  | { kind: "notice" | "warning" | "ended"; text: string }
  | { kind: "summary"; text: string; usage: Usage }
  | { kind: "failed"; text: string; code: string }
);

export interface TaskCounts {
  running: number;
  waiting: number;
  days: { day: string; tasks: number; failed: number }[];
}

export interface WaitPage {
  waits: OpenWait[];
  /** The waits before this page. A `skip` past the end gives the last page. */
  skip: number;
  total: number;
}

export interface OpenWait {
  task: TaskRecord;
  /** `approval`, `sign-in`, `form`, `restored`, `poll`, `paused`, `question` or `limit`. */
  kind: string;
  /**
   * `held`: a call or a task waits for someone's decision. `asked`: the bot has asked a question, and anyone may reply.
   */
  group: "held" | "paused" | "asked";
  at: number;
  /** What is asked, or what each paused call waits for, with the time at which that ends at the latest. */
  subjects: { text: string; until?: number }[];
  /** The thread holds something private, and the subjects may say more than was posted there. */
  private: boolean;
  /** `otherCalls` counts the further calls on the card. */
  approval?: { tool: string; otherCalls: number; lapsesAt: number };
  /** How many people have answered. `asked` is absent where everyone may. */
  poll?: { answered: number; asked?: number };
  /** Who can settle it, by the rules in force. Absent where nobody need act. */
  settlers?: Settlers;
}

export interface Settlers {
  /** Anyone who is in the thread and may use the bot. */
  anyone: boolean;
  /** The names of people, and of roles or groups. An id stands in where the platform did not answer. */
  people: string[];
  groups: string[];
  /** Limits `anyone` and `groups` to people who took no part in the task. */
  needsSecondPerson: boolean;
}

export type UsageDimension = "channel" | "person" | "agent" | "model" | "day";

export interface UsageShare extends Spending {
  /** `PLATFORM:ID` for a channel or a person. Empty for the default agent, and for a model that was not recorded. */
  key: string;
  /** Those of `tokens` that were read from a cache. */
  cached: number;
}

export interface Budget {
  /** `PLATFORM:ID`. Absent for a budget of the whole bot. */
  channel?: string;
  unit: "cost" | "tokens";
  limit: number;
  spent: Spending;
  /** Set where the limit holds for each person: what each one spent, the most first. */
  people?: UsageShare[];
}

/** What a part last reported. One that has neither a success nor a failure has not reported yet. */
export interface PartHealth {
  /** `platform`, `channel`, `model`, `server`, `budget`, `knowledge`, `automation`, `settings`, or a plug-in's own. */
  kind: string;
  name: string;
  /** The channel that it is about. */
  place?: Place;
  success?: { at: number; detail: string };
  failure?: { at: number; status: "warning" | "fault"; detail: string; remedy: string };
  /**
   * Set while `failure` is current. `isOngoing`: a running replica still sees it. Otherwise it dates from the part's
   * last use.
   */
  problem?: { since: number; isOngoing: boolean };
}

export interface SettingsInForce {
  /** The default model's id. */
  model: string;
  store: "SQLite" | "PostgreSQL";
  maxSteps: number;
  retentionDays: number | null;
  prompt: string;
  /** The ids of the channels that have settings of their own. */
  channels: string[];
  /** Every other setting by its key, with each built-in plug-in's options under its name. */
  values: Record<string, unknown>;
}

export interface RuleInForce extends ToolRule {
  /** Its place in agent.json, such as `channels.C012.tools[0]`. */
  writtenAt: string;
}

export interface ToolInForce {
  id: string;
  description: string;
  /** The rules for certain arguments, which are tried first, each with what holds for a call that fits it. */
  conditionalRules: { rule: RuleInForce; policy: Policy }[];
  /** The rule for every other call. Absent where the tool's own default holds, or it is withheld. */
  rule?: RuleInForce;
  /** What holds for every other call. */
  policy: Policy;
  /** The setting in agent.json that keeps it from a named agent, such as `agents.support.servers`. */
  withheldBy?: string;
  /** `always` is false where a mark holds only for some arguments. Without `writtenAt`, it is the tool's own. */
  marks: { mark: "private" | "outward"; always: boolean; writtenAt?: string }[];
  /** It ends a run, so a rule can take it away but not make it ask. */
  neverAsks: boolean;
  /** No rule decides, and the tool's own default depends on the conversation. */
  varies: boolean;
  /** No rule lets it run unasked. */
  alwaysAsks: boolean;
}
