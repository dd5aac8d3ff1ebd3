import { setImmediate as yieldTurn } from "node:timers/promises";
import type { JsonObject, ModelEvent, ModelRequest, Reply, Usage } from "../agent/model.ts";
import { head } from "../lib/text.ts";
import { CallCollector } from "./calls.ts";
import { Interrupted } from "./failure.ts";
import type { Quirk, Quirks } from "./quirks.ts";
import { TextCallFilter } from "./text-calls.ts";
import { ThinkFilter } from "./think.ts";
import type { Piece } from "./wire.ts";

const CHARS_PER_TURN = 64 * 1024;
const CHARS_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1000;

/** Assembles one reply from its pieces. Text passes two filters: for reasoning, and for calls written as text. */
export class ReplyReader {
  readonly #request: ModelRequest;
  readonly #think: ThinkFilter;
  readonly #answer: TextCallFilter;
  readonly #calls: CallCollector;
  #replay: JsonObject = {};
  #usage: Partial<Usage> = {};
  #outputChars = 0;
  #finish: Piece["finish"];

  constructor(request: ModelRequest, quirks: Quirks) {
    this.#request = request;
    this.#think = new ThinkFilter(quirks.has("unopened-think"));
    this.#answer = new TextCallFilter(request.tools.map(({ name }) => name));
    this.#calls = new CallCollector(request);
  }

  get hasShownText(): boolean {
    return this.#answer.text !== "";
  }

  /** The usage of a reply whose stream finished, even if the reply is unusable. */
  get billed(): Usage | undefined {
    return this.#finish && this.#countUsage();
  }

  /** What this reply showed about its model. */
  get quirks(): Quirk[] {
    return this.#think.sawUnopened ? ["unopened-think"] : [];
  }

  async *read(pieces: AsyncIterable<Piece>): AsyncGenerator<ModelEvent, Reply> {
    for await (const piece of pieces) {
      for (let rest = this.#take(piece); rest; ) {
        const text = rest.length > CHARS_PER_TURN ? head(rest, CHARS_PER_TURN) : rest;
        for (const event of this.#answer.filter(this.#think.push(text))) yield event;
        rest = rest.slice(text.length);
        if (rest) await yieldTurn();
      }
    }
    if (!this.#finish || this.#finish === "error") throw new Interrupted("cut");
    if (this.#finish === "filtered" || this.#finish === "overflow") throw new Interrupted(this.#finish);
    const truncated = this.#finish === "length";
    yield* this.#answer.filter(this.#think.end(truncated));
    const written = yield* this.#answer.end();
    // Calls written as text count only if the server parsed none, since a server may send both forms.
    if (this.#calls.isEmpty) for (const [index, call] of written.entries()) this.#calls.add({ index, function: call });
    return {
      text: written.length ? this.#answer.text.trimEnd() : this.#answer.text,
      calls: await this.#calls.finish(truncated),
      usage: this.#countUsage(),
      ...(truncated && { truncated }),
      ...(Object.keys(this.#replay).length > 0 && { replay: this.#replay }),
    };
  }

  /** Returns the piece's text, and records its other fields. */
  #take({ text = "", reasoning = "", calls = [], usage, finish, replay }: Piece): string {
    this.#usage = usage ?? this.#usage;
    this.#finish = finish ?? this.#finish;
    this.#replay = replay ?? this.#replay;
    if (reasoning) this.#think.mayClose = false;
    for (const call of calls) {
      this.#calls.add(call);
      this.#outputChars += `${call.function?.name ?? ""}${call.function?.arguments ?? ""}`.length;
    }
    this.#outputChars += text.length + reasoning.length;
    return text;
  }

  #countUsage(): Usage {
    const { input, output } = this.#usage;
    if (input && output !== undefined) {
      const cached = Math.min(this.#usage.cached ?? 0, input);
      const cacheWrite = Math.min(this.#usage.cacheWrite ?? 0, input - cached);
      return { input, output, ...(cached && { cached }), ...(cacheWrite && { cacheWrite }) };
    }
    return {
      input: input || estimateInput(this.#request),
      output: output || Math.ceil(this.#outputChars / CHARS_PER_TOKEN),
      estimated: true,
    };
  }
}

function estimateInput({ messages, tools }: ModelRequest): number {
  const images = messages.flatMap((message) => (message.role === "user" && message.images) || []);
  const text = JSON.stringify([messages.map((message) => ({ ...message, images: undefined })), tools]);
  return Math.ceil(text.length / CHARS_PER_TOKEN) + images.length * TOKENS_PER_IMAGE;
}
