// Moves what people and triggers sent from the inbox into the history, with its files.
import { excerpt, excerptChars } from "../../agent/excerpts.ts";
import type { MessageEntry, Quote } from "../../agent/history.ts";
import type { AgentConfig } from "../../agent/loop.ts";
import type { Access } from "../../config/settings.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import { explain } from "../../util/errors.ts";
import { clip } from "../../util/text.ts";
import { refusalOf } from "../access.ts";
import type { Message, Platform } from "../platform.ts";
import type { Reply } from "../reply/reply.ts";
import { readAttachments } from "./attachments.ts";
import { messageFrom, type ThreadSession } from "./session.ts";
import type { Thread } from "./thread.ts";

/** Of a thread's past: how much of each message, and how many of the newest files. */
const EARLIER = { chars: 6000, files: 10 };
const UNATTENDED =
  "Nobody is waiting for this run. If there is nothing to report, call task_complete with no summary and no text.";

interface Dependencies {
  platform: Pick<Platform, "earlier" | "download">;
  agent: Pick<AgentConfig, "vision" | "contextTokens">;
  access: Access;
}

/** Everything that it does is staged, for the turn to save. */
export class Reader {
  readonly #thread: Thread;
  readonly #session: ThreadSession;
  readonly #reply: Pick<Reply, "say">;
  readonly #deps: Dependencies;

  constructor(thread: Thread, session: ThreadSession, reply: Pick<Reply, "say">, deps: Dependencies) {
    this.#thread = thread;
    this.#session = session;
    this.#reply = reply;
    this.#deps = deps;
  }

  /** Fetches no more files once `stopped`. The sender of a request is told of each that the model does not get. */
  async read(inputs: Unread[], stopped: () => boolean): Promise<void> {
    for (const input of inputs) {
      const problems = await this.#move(input, () => !stopped());
      if (problems.length) this.#reply.say({ text: problems.join("\n") });
    }
  }

  /** For messages that were stopped before they were read: their files are not fetched. */
  async skim(inputs: Unread[]): Promise<void> {
    for (const input of inputs) await this.#move(input, () => false);
  }

  /** Reads the thread that the bot was called into, the first time that it works there. */
  async readEarlier(stopped: () => boolean): Promise<void> {
    const before = this.#session.takeUnreadBefore();
    const { platform, access } = this.#deps;
    if (!before || !platform.earlier) return;
    const { messages, gap } = await platform.earlier(this.#thread.place, before).catch((error: unknown) => {
      this.#session.append({ kind: "notice", text: "The earlier messages of this thread could not be read." });
      this.#reply.say({ text: `I could not read the earlier messages here. ${explain(error)}` });
      return { messages: [], gap: false };
    });

    let filesAhead = messages.reduce((sum, { files }) => sum + files.length, 0);
    for (const [n, message] of messages.entries()) {
      filesAhead -= message.files.length;
      const opens = n === 0;
      const most = opens ? EARLIER.files : EARLIER.files - filesAhead;
      const text = opens ? this.#excerpt(message.text) : clip(message.text, EARLIER.chars);
      const admitted = !refusalOf(access, message.author, this.#thread.place);
      await this.#append({ ...message, text }, false, admitted, (file) => file < most && !stopped());
      if (opens && gap) this.#session.append({ kind: "notice", text: "The thread is long: its middle is left out." });
    }
  }

  /** Resolves with the problems that its sender should hear of. */
  async #move(input: Unread, shouldFetch: () => boolean): Promise<string[]> {
    let problems: string[] = [];
    if (input.kind === "message") {
      problems = await this.#append(input.message, input.request, input.admitted, shouldFetch);
    } else if (input.kind === "trigger") {
      const { source, owner, at, prompt, payload } = input;
      const author = { id: owner?.id ?? source, name: source, timezone: owner?.timezone };
      const quotes = payload ? [{ text: this.#excerpt(payload) }] : undefined;
      this.#session.append({ ...messageFrom(author, at), request: true, text: prompt, quotes });
      this.#session.append({ kind: "notice", text: UNATTENDED });
    }
    this.#thread.stage((trx) => removeInput(trx, input.id));
    return problems;
  }

  async #append(
    { id, author, at, text, quotes, files: attachments }: Message,
    request: boolean,
    admitted: boolean,
    shouldFetch: (file: number) => boolean,
  ): Promise<string[]> {
    const { platform, agent } = this.#deps;
    const { files, images, problems } = await readAttachments(attachments, {
      platform,
      folders: this.#session.scope,
      vision: agent.vision,
      shouldFetch,
    });
    const entry: MessageEntry = {
      ...messageFrom(author, at),
      id,
      request,
      text,
      ...(!admitted && { untrusted: true }),
      ...(quotes?.length && { quotes: this.#excerpts(quotes) }),
      ...(files.length && { files: files.map((file) => ({ ...file, text: this.#excerpt(file.text) })) }),
      ...(images.length && { images }),
    };
    this.#session.hear(entry);
    return request ? problems : [];
  }

  #excerpt(text: string): string {
    return excerpt(this.#session, text, this.#deps.agent.contextTokens);
  }

  /** A message's quotes share one excerpt, however many there are. */
  #excerpts(quotes: Quote[]): Quote[] {
    const whole = quotes.map(({ author, text }) => (author ? `${author}:\n${text}` : text)).join("\n\n");
    return whole.length <= excerptChars(this.#deps.agent.contextTokens) ? quotes : [{ text: this.#excerpt(whole) }];
  }
}
