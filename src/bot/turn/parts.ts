// The parts of one turn, and how they are connected. Each part's `Dependencies` lists what it uses of the others.

import { languageAt } from "../../config/languages.ts";
import type { Settings } from "../../config/settings.ts";
import type { Log } from "../../lib/log.ts";
import type { Host } from "../../port/host.ts";
import type { Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Db } from "../../store/schema.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import type { StoredThread } from "../../store/threads.ts";
import type { Agents } from "../agents.ts";
import type { Commands } from "../commands.ts";
import type { IsWaking } from "../freeze.ts";
import type { Reports } from "../health/reports.ts";
import { TurnHealth } from "../health/turn.ts";
import type { Wake } from "../inbox/input.ts";
import type { Metrics } from "../metrics.ts";
import type { DraftAllowance } from "../reply/draft.ts";
import { Outbox } from "../reply/outbox.ts";
import { Posts } from "../reply/posts.ts";
import { Reply } from "../reply/reply.ts";
import { Status } from "../reply/status.ts";
import type { AuthorityOf } from "../waits/kind.ts";
import { cancelPausedCalls } from "../waits/paused-calls.ts";
import { Waits } from "../waits/waits.ts";
import { TurnInbox } from "./inbox.ts";
import { ThreadLease } from "./lease.ts";
import { Reader } from "./reader.ts";
import { transcribeInTurn } from "./run-task.ts";
import { type LoadedHistory, ThreadSession } from "./session.ts";
import { Signals } from "./signals.ts";
import { Subtasks } from "./subtasks.ts";
import { TaskState } from "./task-state.ts";
import type { Thread } from "./thread.ts";
import { UnitOfWork } from "./unit-of-work.ts";

/** What all turns of a process share. */
export interface TurnDependencies {
  db: Db;
  settings: Settings;
  agents: Agents;
  commands: Commands;
  authorityOf: AuthorityOf;
  plugins: readonly Plugin[];
  notify: Host["notify"];
  wake: Wake;
  metrics: Metrics;
  health: Reports;
  /** Whether the platform is connected, and the messages of its last outage have been read. */
  isCaughtUp(platform: Platform): boolean;
  log: Log;
  /** This process's id. `replica` and `isWaking` are set only where other processes share the store. */
  replica?: string;
  isWaking?: IsWaking;
}

export interface PlatformDependencies {
  platform: Platform;
  drafts: DraftAllowance;
}

export interface TurnParts extends TurnDependencies, PlatformDependencies {
  thread: Thread;
  signals: Signals;
  lease: ThreadLease;
  work: UnitOfWork;
  task: TaskState;
  inbox: TurnInbox;
  subtasks: Subtasks;
  session: ThreadSession;
  outbox: Outbox;
  posts: Posts;
  reply: Reply;
  status: Status;
  reader: Reader;
  waits: Waits;
}

/** `row` stays in memory for the turn. Each of its JSON columns has one owner, and `work` commits them all. */
export function createParts(
  row: StoredThread,
  history: LoadedHistory,
  deps: TurnDependencies & PlatformDependencies,
): TurnParts {
  const { db, settings, agents, plugins, platform, drafts, metrics, notify, authorityOf, wake } = deps;
  const thread: Thread = {
    id: row.id,
    parent: row.parent,
    createdAt: row.createdAt,
    place: row.place,
    get language() {
      return languageAt(settings, row.place);
    },
    get log() {
      return deps.log.child({ thread: row.id, task: taskIn(row.state)?.id });
    },
  };
  const health = new TurnHealth({ db, health: deps.health, plugins, thread });
  const signals = new Signals();
  const lease = new ThreadLease(row, deps);
  const work = new UnitOfWork(row, lease);
  const task: TaskState = new TaskState(row, {
    thread,
    work,
    metrics,
    health,
    onEnd: (...end) => subtasks.report(session, ...end),
  });
  const subtasks = new Subtasks(row.session, { thread, task, work, db, settings, wake });
  const inbox = new TurnInbox(db, row.id, work);
  const session = new ThreadSession(row.session, history, {
    thread,
    task,
    subtasks,
    work,
    lease,
    db,
    platform,
    settings,
    authorityOf,
    replica: deps.replica,
  });
  const outbox = new Outbox({ thread, lease, work, signals, db, platform, metrics, health, notify });
  const posts = new Posts(row.reply, { work, lease, outbox, thread, task, platform });
  const reply = new Reply(row.reply, { thread, task, session, posts, outbox, platform, drafts, settings });
  const status = new Status(row, { thread, task, lease, work, platform });
  const reader: Reader = new Reader({
    thread,
    task,
    session,
    inbox,
    work,
    posts,
    platform,
    agents,
    plugins,
    settings,
    transcribe: (...args) => transcribeInTurn(parts, ...args),
  });
  const waits = new Waits({
    thread,
    task,
    session,
    inbox,
    work,
    lease,
    posts,
    reply,
    db,
    settings,
    cancelPausedCalls: () => cancelPausedCalls(parts),
  });
  const parts: TurnParts = {
    ...deps,
    thread,
    signals,
    lease,
    work,
    task,
    inbox,
    subtasks,
    session,
    outbox,
    posts,
    reply,
    status,
    reader,
    waits,
  };
  return parts;
}
