import type { ModelEvent } from "../agent/model.ts";

const OPEN = "<think>";
const CLOSE = "</think>";
const MARKS = /(<\/?think>|```)/;
const OPENING_QUOTE = /(^|[\s([{=,:*])[`"']$/;

/**
 * Takes `<think>` reasoning out of streamed text. Some chat templates write the opening tag themselves, so that only
 * the closing one arrives; until it does, such reasoning looks like an answer.
 */
export class ThinkFilter {
  /** The answer so far, as emitted. */
  text = "";
  /** Reasoning was closed that had not been opened. */
  sawUnopened = false;
  /** False once the reasoning is accounted for: a later closing tag is then part of the answer. */
  mayClose = true;
  #state: "start" | "thinking" | "unsure" | "answer" = "start";
  #holds: boolean;
  #held = "";
  /** The end of the input, where it may be the start of a mark. */
  #pending = "";
  #previous = "";
  #inFence = false;
  /** The text that this push has brought so far. It goes out as one event, however many marks it holds. */
  #fresh: string[] = [];

  /** `expectUnopened`: hold text back until a closing tag, or the end, shows what it is. */
  constructor(expectUnopened: boolean) {
    this.#holds = expectUnopened;
  }

  *push(text: string): Generator<ModelEvent> {
    if (this.#state === "answer") {
      yield* this.#emit(this.#pending + text);
      this.#pending = "";
      return;
    }
    const hadText = this.text !== "";
    const parts = (this.#pending + text).split(MARKS);
    const last = parts.pop() ?? "";
    const partial = partialMarkAt(last);
    this.#pending = last.slice(partial);
    for (const part of [...parts, last.slice(0, partial)]) if (part) this.#take(part);
    if (hadText && !this.text) yield { type: "retract" };
    const fresh = this.#fresh.splice(0).join("");
    if (this.#holds && this.#state === "unsure") this.#held += fresh;
    else yield* this.#emit(fresh);
  }

  /** Held text was the answer after all, unless the output limit ended it before a tag could. */
  *end(truncated: boolean): Generator<ModelEvent> {
    if (this.#state === "thinking" || (truncated && this.#held)) return;
    const rest = this.#held + this.#pending;
    yield* this.#emit(this.text ? rest : rest.trimStart());
  }

  #take(part: string): void {
    if (this.#state === "answer") this.#fresh.push(part);
    else if (this.#state === "unsure") this.#takeUnsure(part);
    else if (part === CLOSE) this.#closed();
    else if (part === OPEN) this.#state = "thinking";
    else if (this.#state === "start" && part.trim()) {
      this.#state = this.mayClose ? "unsure" : "answer";
      this.#take(part.trimStart());
    }
  }

  #takeUnsure(part: string): void {
    if (part === CLOSE && !OPENING_QUOTE.test(this.#previous) && (this.#holds || !this.#inFence)) {
      this.text = "";
      this.#fresh = [];
      this.sawUnopened = true;
      this.#closed();
      return;
    }
    if (part === "```") this.#inFence = !this.#inFence;
    // An answer that names the opening tag goes on to name the closing one.
    if (part === OPEN && !this.#holds) this.#state = "answer";
    this.#previous = (this.#previous + part).slice(-2);
    this.#fresh.push(part);
  }

  #closed(): void {
    this.#state = "start";
    this.mayClose = false;
    this.#held = "";
  }

  *#emit(text: string): Generator<ModelEvent> {
    this.text += text;
    if (text) yield { type: "text", text };
  }
}

/** Where an unfinished mark begins at the end of the text, or else its length. */
function partialMarkAt(text: string): number {
  for (let at = Math.max(0, text.length - CLOSE.length); at < text.length; at++) {
    const tail = text.slice(at);
    if (OPEN.startsWith(tail) || CLOSE.startsWith(tail) || "```".startsWith(tail)) return at;
  }
  return text.length;
}
