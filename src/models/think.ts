import type { ModelEvent } from "../agent/model.ts";
import { compileMarks, MarkSplitter, OPENING_QUOTE } from "./marks.ts";

/** Each opening tag with its closing one, in lower case. */
const TAGS = new Map([
  ...["think", "thinking", "thought", "thoughts", "reasoning", "scratchpad", "seed:think", "mm:think"].map(
    (name) => [`<${name}>`, `</${name}>`] as const,
  ),
  ["[think]", "[/think]"],
  ["◁think▷", "◁/think▷"],
  ["<|start_thinking|>", "<|end_thinking|>"],
  ["<|begin_of_thought|>", "<|end_of_thought|>"],
  ["<|channel>thought", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|end|>"],
]);
const CLOSERS = new Set(TAGS.values());
/** What gpt-oss puts between its reasoning and its answer. */
const FILLERS = ["<|start|>assistant", "<|channel|>final<|message|>"];
const MARKS = compileMarks([...TAGS.keys(), ...CLOSERS, ...FILLERS, "```"]);

/**
 * Removes reasoning in tags such as `<think>` from streamed text. Some chat templates write the opening tag themselves,
 * so only the closing tag arrives. Until it does, such reasoning looks like an answer.
 */
export class ThinkFilter {
  /** The answer so far, as emitted. */
  text = "";
  /** Reasoning was closed that had not been opened. */
  sawUnopened = false;
  /** False once the reasoning has ended or come in its own field. A later closing tag is then part of the answer. */
  mayClose = true;
  #state: "start" | "thinking" | "unsure" | "answer" = "start";
  #holds: boolean;
  #held = "";
  readonly #splitter = new MarkSplitter(MARKS);
  /** The tag that ends the reasoning under way. */
  #closer?: string;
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
      yield* this.#emit(this.#splitter.pending + text);
      this.#splitter.pending = "";
      return;
    }
    const hadText = this.text !== "";
    for (const part of this.#splitter.split(text)) this.#take(part);
    if (hadText && !this.text) yield { type: "retract" };
    const fresh = this.#fresh.splice(0).join("");
    if (this.#holds && this.#state === "unsure") this.#held += fresh;
    else yield* this.#emit(fresh);
  }

  /** Held text was the answer after all, unless the output limit ended it before a tag could. */
  *end(truncated: boolean): Generator<ModelEvent> {
    if (this.#state === "thinking" || (truncated && this.#held)) return;
    const rest = this.#held + this.#splitter.pending;
    yield* this.#emit(this.text ? rest : rest.trimStart());
  }

  #take(part: string): void {
    const mark = part.toLowerCase();
    if (this.#state === "answer") this.#fresh.push(part);
    else if (this.#state === "unsure") this.#takeUnsure(part, mark);
    else if (this.#state === "thinking") {
      if (mark === this.#closer) this.#closed();
    } else if (CLOSERS.has(mark) || FILLERS.includes(mark)) this.#closed();
    else if (TAGS.has(mark)) [this.#state, this.#closer] = ["thinking", TAGS.get(mark)];
    else if (part.trim()) {
      this.#state = this.mayClose ? "unsure" : "answer";
      this.#take(part.trimStart());
    }
  }

  #takeUnsure(part: string, mark: string): void {
    if (
      CLOSERS.has(mark) &&
      mark !== "<|end|>" &&
      !OPENING_QUOTE.test(this.#previous) &&
      (this.#holds || !this.#inFence)
    ) {
      this.text = "";
      this.#fresh = [];
      this.sawUnopened = true;
      this.#closed();
      return;
    }
    if (part === "```") this.#inFence = !this.#inFence;
    // An answer that mentions an opening tag may also mention the closing tag, which must then stay in the text.
    if (TAGS.has(mark) && !this.#holds) this.#state = "answer";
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
