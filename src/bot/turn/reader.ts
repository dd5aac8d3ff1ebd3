// Moves what people and triggers sent from the inbox into the history, with its files.

import { basename } from "node:path";
import { type Excerpt, excerpt, excerptChars } from "../../agent/excerpts.ts";
import type { Picture, Quote } from "../../agent/history.ts";
import type { AgentConfig } from "../../agent/loop.ts";
import { keepPictures } from "../../agent/pictures.ts";
import type { Settings } from "../../config/settings.ts";
import { explanation } from "../../lib/errors.ts";
import { joined, type Text } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import type { Attachment, Message, Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Unread } from "../../store/inbox.ts";
import { type MessageInput, messageIdOf } from "../../store/shapes/input.ts";
import { refusalOf } from "../access.ts";
import type { Agents } from "../agents.ts";
import { withoutBlocked } from "../blocked.ts";
import { FILES } from "../file-phrases.ts";
import { FIRST_REQUEST } from "../inbox/input.ts";
import { limitLargeFiles } from "../large-files.ts";
import { type Reading, readersOf, type Transcribe } from "../read-file.ts";
import type { Posts } from "../reply/posts.ts";
import { withSpeech } from "../speech.ts";
import { readAttachment } from "./attachments.ts";
import { fileIdOf } from "./edit.ts";
import type { TurnInbox } from "./inbox.ts";
import { messageFrom, type ThreadSession } from "./session.ts";
import type { TaskState } from "./task-state.ts";
import type { Thread } from "./thread.ts";
import type { UnitOfWork } from "./unit-of-work.ts";

/** Limits for messages that did not address the bot: the characters of each earlier message, and the files in all. */
const EARLIER = { chars: 6000, files: 10 };
const UNATTENDED =
  "Nobody is waiting for this run. If there is nothing to report, call task_complete with no summary and no text.";
const POSTED =
  "A person posted the quoted message, and will read your answer. If it needs none, call task_complete with no summary and no text.";
const SPOKEN = "A voice message. Its transcript follows, in which a word may be misheard.";

/** An aborted signal, with which `read` fetches no files. */
export const NOT_FETCHED = AbortSignal.abort();

const newestFiles = (messages: Message[]): Set<Attachment> =>
  new Set(messages.flatMap(({ files }) => files).slice(-EARLIER.files));

type Incoming = Omit<Message, "author"> &
  Excerpt &
  Pick<MessageInput, "sources"> & { author: Parameters<typeof messageFrom>[0] };

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "current">;
  session: ThreadSession;
  inbox: Pick<TurnInbox, "take">;
  work: Pick<UnitOfWork, "writeLargeBlobs" | "stage">;
  posts: Pick<Posts, "say">;
  platform: Pick<Platform, "earlier" | "download" | "person">;
  agents: Pick<Agents, "at">;
  plugins: readonly Pick<Plugin, "readFile">[];
  settings: Pick<Settings, "access">;
  transcribe: Transcribe;
}

/** Only stages its changes. The turn commits them. */
export class Reader {
  readonly #session: ThreadSession;
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#session = deps.session;
    this.#deps = deps;
  }

  get #agent(): Pick<AgentConfig, "vision" | "contextTokens"> {
    const { agents, thread, task } = this.#deps;
    return agents.at(thread.place, task.current?.agent);
  }

  /** The sender of a request is told of each file that the model does not get. After `stop`, no more are fetched. */
  async read(inputs: Unread[], stop: AbortSignal): Promise<void> {
    const context = inputs.flatMap((input) => (input.kind === "message" && !input.request ? input.message : []));
    if (context.length >= LIMITS.earlierMessages)
      this.#notice("Many messages came meanwhile: the oldest are left out.");
    const wanted = newestFiles(context);
    for (const input of inputs) {
      if (input.kind === "message") {
        const { request, admitted, sources } = input;
        const message = request ? input.message : { ...input.message, ...this.excerpt(input.message.text), sources };
        const problems = await this.#append(
          message,
          request,
          admitted,
          request ? new Set(message.files) : wanted,
          stop,
        );
        if (request && problems.length && !stop.aborted) this.#say(joined(problems, "\n"));
      } else if (input.kind === "trigger") {
        const {
          source,
          owner,
          at,
          prompt,
          payload,
          quoted,
          byPerson,
          sources = [],
          files = [],
          timezone = owner?.timezone,
        } = input;
        const copies = files.map((file) => ({ ...file, of: quoted }));
        await this.#appendCopies(copies, at, timezone, new Set(copies.slice(0, EARLIER.files)), stop);
        const author = { id: owner?.id ?? source, name: source, timezone };
        const quotes = payload ? [{ ...this.excerpt(payload), of: quoted }] : undefined;
        const all = payload ? [...sources, { author: source }] : sources;
        const origin = { ...(!owner && { configured: true as const }), ...(all.length && { sources: all }) };
        this.#session.append({ ...messageFrom(author, at), request: true, text: prompt, quotes, ...origin });
        this.#notice(byPerson ? POSTED : UNATTENDED);
      }
      this.#deps.inbox.take(input.id);
    }
  }

  /** Reads the thread that the bot was called into, the first time that it works there, except for the messages in `inputs`. */
  async readEarlier(inputs: Unread[], stop: AbortSignal): Promise<void> {
    const unread = this.#session.takeUnreadBefore();
    const before = unread === FIRST_REQUEST ? this.#deps.task.current?.request : unread;
    const { thread, platform, settings } = this.#deps;
    if (!before || !platform.earlier) return;
    const { messages: all, gap } = await platform.earlier(thread.place, before).catch((error: unknown) => {
      this.#notice("The earlier messages of this thread could not be read.");
      this.#say(FILES.earlierUnread({ why: explanation(error) }));
      return { messages: [], gap: false };
    });
    const heard = await Promise.all(all.map((one) => withoutBlocked(settings.access, platform, thread.place, one)));
    const messages = heard.filter((message) => message !== undefined);

    const wanted = new Set([...newestFiles(messages), ...(messages[0]?.files.slice(0, EARLIER.files) ?? [])]);
    for (const [n, message] of messages.entries()) {
      if (inputs.some((input) => messageIdOf(input) === message.id)) continue;
      const shown = n === 0 ? this.excerpt(message.text) : { text: clip(message.text, EARLIER.chars) };
      await this.#append(
        { ...message, ...shown },
        false,
        !refusalOf(settings.access, message.author, thread.place),
        wanted,
        stop,
      );
      if (n === 0 && gap) this.#notice("The thread is long: its middle is left out.");
    }
  }

  /** Appends one message, and resolves with the problems of its files. Only the `wanted` files are downloaded. */
  async #append(
    { id, author, at, text, kept, tagged, quotes, sources, files: attachments }: Incoming,
    request: boolean,
    admitted: boolean,
    wanted: ReadonlySet<Attachment>,
    stop: AbortSignal,
  ): Promise<Text[]> {
    const copies = attachments.filter(({ of }) => of && of.id !== id);
    const problems = await this.#appendCopies(copies, at, author.timezone, wanted, stop);
    const readings = [];
    for (const file of attachments.filter((file) => !copies.includes(file)))
      readings.push({
        id: fileIdOf(file),
        isCopy: Boolean(file.of),
        ...(await this.#readFile(file, wanted.has(file) ? stop : NOT_FETCHED)),
      });
    for (const { id: file, isCopy, path, inner = [] } of readings) {
      if (!path) continue;
      const { workspace, place } = this.#session.scope;
      const source = {
        author: author.id,
        message: id,
        channel: place.channel,
        thread: isCopy ? undefined : place.thread,
        file,
      };
      this.#deps.work.stage({
        type: "add-attachments",
        platform: place.platform,
        workspace: basename(workspace),
        paths: [path, ...inner],
        source,
      });
    }
    const images = readings.flatMap((reading) => reading.images);
    const files = readings.map(({ id, name, path, inner, isCopy, isVoice, images, ...content }) => ({
      ...{ id, name, path, inner, text: content.text, kept: content.kept },
      ...(images.length && { images: images.map((image) => image.id) }),
      // What is too long to show whole stays a file, which the model can page through.
      ...(isVoice && !isCopy && !kept && !content.kept && { text: SPOKEN, spoken: content.text }),
    }));
    this.#session.appendUserMessage({
      ...messageFrom(author, at),
      id,
      request,
      text: withSpeech(text, files),
      kept,
      ...(sources && { sources }),
      ...(tagged?.length && { tagged }),
      ...(!admitted && { untrusted: true }),
      ...(quotes?.length && { quotes: this.excerptQuotes(quotes) }),
      ...(files.length && { files }),
      ...(images.length && { images }),
    });
    return [...problems, ...readings.flatMap(({ problem }) => problem ?? [])];
  }

  /** Another message's files go under its id and author, so that deleting that message, or erasing its author, removes them. */
  async #appendCopies(
    files: Attachment[],
    at: number,
    timezone: string | undefined,
    wanted: ReadonlySet<Attachment>,
    stop: AbortSignal,
  ): Promise<Text[]> {
    const of = files[0]?.of;
    if (!of?.id) return [];
    const author = { id: of.author, name: of.author, timezone };
    return this.#append({ id: of.id, author, at, text: "", files }, false, false, wanted, stop);
  }

  /** A file is in the store before the next is fetched, so that a message's files are never in memory together. */
  #readFile(
    file: Attachment,
    signal: AbortSignal,
  ): Promise<Omit<Reading, "pictures"> & Excerpt & { images: Picture[] }> {
    const { platform, plugins, work, transcribe } = this.#deps;
    const readers = readersOf(plugins);
    return limitLargeFiles(signal.aborted ? 0 : file.bytes, async () => {
      const options = {
        platform,
        folders: this.#session.scope,
        vision: this.#agent.vision,
        readers,
        transcribe,
        signal,
      };
      const { text, rest, leadChars, pictures, ...reading } = await readAttachment(file, options);
      const kept = { ...this.excerpt(text, rest, leadChars), images: keepPictures(this.#session, pictures) };
      await work.writeLargeBlobs();
      return { ...reading, ...kept };
    });
  }

  #say(text: Text): void {
    const { posts, thread } = this.#deps;
    posts.say({ text: thread.language.say(text) });
  }

  #notice(text: string): void {
    this.#session.append({ kind: "notice", text });
  }

  /** As much of a text as the model should see at once. */
  excerpt(text: string, rest?: string[], leadChars?: number): Excerpt {
    return excerpt(this.#session, text, this.#agent.contextTokens, rest, leadChars);
  }

  /** A message's quotes share one excerpt, however many there are. */
  excerptQuotes(quotes: Quote[]): Quote[] {
    const whole = quotes.map(({ author, text }) => (author ? `${author}:\n${text}` : text)).join("\n\n");
    return whole.length <= excerptChars(this.#agent.contextTokens)
      ? quotes
      : [{ ...this.excerpt(whole), of: quotes.find(({ of }) => of)?.of }];
  }
}
