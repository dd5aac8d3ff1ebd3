// Turns text and files into outbox messages. They are staged, so each is committed with the change that it reports.
import type { Person } from "../../agent/scope.ts";
import type { FileData } from "../../agent/tool.ts";
import { problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { literal } from "../../lib/text.ts";
import type { Platform } from "../../port/platform.ts";
import type { Change } from "../../store/changes.ts";
import type { Content, Part, Posted } from "../../store/shapes/message.ts";
import type { ReplyRecord } from "../../store/shapes/thread.ts";
import type { ThreadLease } from "../turn/lease.ts";
import type { TaskState } from "../turn/task-state.ts";
import type { Thread } from "../turn/thread.ts";
import type { UnitOfWork } from "../turn/unit-of-work.ts";
import { ANSWER_FILE, abridge, compose, format, type TextPost } from "./compose.ts";
import type { Outbox } from "./outbox.ts";

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "current">;
  work: Pick<UnitOfWork, "stageBlob" | "afterCommit">;
  lease: Pick<ThreadLease, "commit">;
  outbox: Pick<Outbox, "stageNew" | "stageEdit" | "stageDraftRemoval" | "deliver" | "startDelivery">;
  platform: Platform;
}

type Said = TextPost & Pick<Content, "reports"> & { isAnswer?: boolean };

export class Posts {
  readonly #record: Pick<ReplyRecord, "title">;
  readonly #deps: Dependencies;

  constructor(record: Pick<ReplyRecord, "title">, deps: Dependencies) {
    this.#record = record;
    this.#deps = deps;
  }

  /** Stages a post, and returns its last message. Its first message replaces the draft with the marker `draft`. */
  say({ text, reports, plan, isAnswer, ...post }: Said, draft?: string): Posted {
    const { platform, outbox } = this.#deps;
    const heading = this.#takeHeading();
    const body = abridge(text, this.#deps.thread.language);
    if (body !== text) this.uploadWholeAnswer(text);
    const top = heading ? `${heading}\n\n` : "";
    const headed = plan && body === text ? { ...plan, lead: top + plan.lead, end: top.length + plan.end } : undefined;
    const parts = compose(platform, { ...post, text: top + body, plan: headed });
    // An edit notifies nobody, so a post that notifies is always a new message.
    const marker = (!post.notify?.length && draft) || randomId();
    if (draft && marker !== draft) outbox.stageDraftRemoval(draft);
    const markers = parts.map((_, n) => (n ? randomId() : marker));
    const owed = this.#owed(isAnswer ? "answer" : post.buttons?.length ? "card" : "message");
    for (const [n, part] of parts.entries()) {
      outbox.stageNew(markers[n] ?? marker, {
        ...part,
        reports,
        owed,
        ...(n > 0 && !post.buttons && { stoppable: true }),
      });
    }
    return { marker: markers.at(-1) ?? marker, shown: parts.at(-1)?.text ?? "", notify: parts.at(-1)?.notify };
  }

  upload({ name, data }: FileData, { stoppable }: Pick<Content, "stoppable"> = {}): void {
    const heading = this.#takeHeading();
    if (heading) this.say({ text: heading });
    const blob = `file-${randomId()}`;
    this.#deps.work.stageBlob(blob, data);
    const file = { name, blob, bytes: data.length };
    this.#deps.outbox.stageNew(randomId(), { text: "", file, stoppable, owed: this.#owed("file") });
  }

  /** Stages the file that an abridged text refers to. */
  uploadWholeAnswer(text: string): void {
    this.upload({ name: ANSWER_FILE, data: Buffer.from(text) }, { stoppable: true });
  }

  /** Stages an edit that removes a message's buttons, and adds a line. */
  amend({ marker, shown, notify }: Posted, footer: string): void {
    this.#deps.outbox.stageEdit(marker, { text: `${shown}\n\n${format(this.#deps.platform, footer)}`, notify });
  }

  /** Stages an edit that gives the last message of a post a new text and buttons, if the text differs. */
  rewrite(posted: Posted, post: TextPost): string {
    const last = compose(this.#deps.platform, post).at(-1);
    if (last && last.text !== posted.shown) this.#deps.outbox.stageEdit(posted.marker, last);
    return last?.text ?? posted.shown;
  }

  /** Commits posts and one change by themselves, since the task may be in the middle of a step. */
  async sayNow(posts: TextPost[], change: Change): Promise<void> {
    const { platform, lease, outbox } = this.#deps;
    const messages = posts
      .flatMap((post) => compose(platform, post))
      .map((content): Change => ({ type: "put-message", marker: randomId(), content }));
    await lease.commit([...messages, change]);
    outbox.startDelivery();
  }

  /** Sends a private note after the messages that are staged now. It is not retried, so offer another way to get it. */
  sayPrivately(person: Person, text: () => Promise<string>): void {
    const { thread, work, outbox, platform } = this.#deps;
    async function send(): Promise<void> {
      await outbox.deliver();
      await platform.sendPrivate?.(thread.place, person.id, await text());
    }
    const warn = (error: unknown): void => thread.log.warn(problemOf(error), "A private note was not delivered");
    work.afterCommit(() => void send().catch(warn));
  }

  #owed(part: Part): Content["owed"] {
    const task = this.#deps.task.current;
    return task && { task: task.id, part };
  }

  #takeHeading(): string | undefined {
    const { title } = this.#record;
    this.#record.title = undefined;
    return title && `**${literal(title)}**`;
  }
}
