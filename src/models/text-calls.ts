// A server without the right parser passes a model's tool calls on as text, in the syntax of its chat template.
import { isObject, isParseable } from "../agent/json.ts";
import type { ModelEvent } from "../agent/model.ts";
import { parseJson } from "../util/text.ts";
import { MarkSplitter, marksOf, OPENING_QUOTE } from "./marks.ts";

/** In lower case. */
const TAGS = [
  ...["<tool_call>", "<tool_calls>", "<toolcall>", "<tool_use>", "<minimax:tool_call>", "<seed:tool_call>"],
  ...["<function=", "<function_call>", "<function_calls>", "<start_function_call>", "<invoke name="],
  ...["[tool_calls]", "[tool_request]", "<|python_tag|>", "<|start_action|>", "<|tool_call", "<｜tool▁call"],
  ...["<｜dsml｜", "<|channel|>commentary", "<|channel|>analysis to=", "```tool_c"],
];
const FENCE = "```";
/** A call may also be plain JSON: from the start of a line or, at the start of the reply, in a list or a fence too. */
const JSON_LINE = "\n{";
const JSON_START = /^(```(json)?\s*)?(\[\s*)?\{/;
const MAY_START_JSON = /^(`{0,3}|```(j|js|jso|json)?\s*)(\[\s*)?$/;
const START_CHARS = 80;
const MARKS = marksOf([...TAGS.filter((tag) => !tag.startsWith(FENCE)), JSON_LINE, FENCE]);
const TAG = marksOf(TAGS).whole;

/** `arguments` is an object or, where it could not be read, the text. */
interface WrittenCall {
  name: string;
  arguments: unknown;
}

/** Holds text back from where a call may begin, until its end shows what it is. */
export class TextCallFilter {
  /** The answer so far, as emitted. */
  text = "";
  readonly #names: string[];
  /** The other ways in which a reply that is only a call begins. */
  readonly #openings: string[];
  #splitter = new MarkSplitter(MARKS);
  /** The reply's first characters, until they show whether it is JSON. */
  #start?: string = "";
  #held = "";
  #inFence = false;
  #previous = "";

  constructor(toolNames: string[]) {
    this.#names = toolNames;
    this.#openings = ["```tool_c", ...toolNames.flatMap((name) => [`[${name}(`, `${name}(`])];
  }

  *filter(events: Iterable<ModelEvent>): Generator<ModelEvent> {
    for (const event of events) {
      if (event.type === "text") {
        yield* this.#emit(this.#names.length ? this.#pass(event.text) : event.text);
        continue;
      }
      [this.text, this.#start, this.#held, this.#inFence] = ["", "", "", false];
      this.#splitter = new MarkSplitter(MARKS);
      yield event;
    }
  }

  /** Returns the calls that were written. Text that held none is let go. */
  *end(): Generator<ModelEvent, WrittenCall[]> {
    const rest = (this.#start ?? "") + this.#held + this.#splitter.pending;
    const calls = this.#held ? callsIn(rest.trim(), this.#names) : [];
    if (!calls.length) yield* this.#emit(rest);
    return calls;
  }

  /** The part of the text that can be shown. */
  #pass(text: string): string {
    if (this.#held) {
      this.#held += this.#splitter.pending + text;
      this.#splitter.pending = "";
      return "";
    }
    if (this.#start !== undefined) {
      const start = this.#start + text;
      const isOpen =
        start.length < START_CHARS &&
        (MAY_START_JSON.test(start) || this.#openings.some((one) => one.startsWith(start)));
      this.#start = isOpen ? start : undefined;
      if (isOpen) return "";
      const mayBeCall =
        JSON_START.test(start.slice(0, START_CHARS)) || this.#openings.some((one) => start.startsWith(one));
      if (!mayBeCall) return this.#pass(start);
      this.#held = start;
      return "";
    }
    let shown = "";
    for (const part of this.#splitter.split(text)) {
      const opens = (part === JSON_LINE || TAGS.includes(part.toLowerCase())) && !OPENING_QUOTE.test(this.#previous);
      if (this.#held || (opens && !this.#inFence)) this.#held += part;
      else shown += part;
      if (part === FENCE) this.#inFence = !this.#inFence;
      this.#previous = (this.#previous + part).slice(-2);
    }
    return shown;
  }

  *#emit(text: string): Generator<ModelEvent> {
    this.text += text;
    if (text) yield { type: "text", text };
  }
}

/** JSON is read. A call in any other syntax keeps its text as its arguments, so it fails and the model tries again. */
function callsIn(text: string, names: string[]): WrittenCall[] {
  const isTagged = TAG.exec(text)?.index === 0;
  const read = isParseable(text) ? (isTagged ? taggedJson(text) : plainJson(text)).map(callOf) : [];
  // Without a tag, JSON may well be the answer.
  const isCall = (call?: WrittenCall): call is WrittenCall =>
    call !== undefined && (isTagged || (names.includes(call.name) && call.arguments !== undefined));
  if (read.length && read.every(isCall)) return read;
  const start = text.slice(0, 300);
  const name = start.match(/[\w-]+/g)?.find((word) => names.includes(word));
  const isPython = /^\[?[\w-]+\(/.test(start) && /\)\]?$/.test(text.slice(-2));
  const isBroken = isTagged
    ? name || /^[^\s]*\s*[{<[]|^\S*$/.test(start.slice(1))
    : name && (isPython || (/"arguments"/.test(start) && !read.some(Boolean)));
  return isBroken ? [{ name: name ?? "", arguments: start }] : [];
}

function plainJson(text: string): unknown[] {
  const json = text.replace(/^```(json)?|```$/g, "").trim();
  return [parseJson(json) ?? json.split("\n").filter(Boolean).map(parseJson)].flat();
}

/** The JSON after each tag. */
const taggedJson = (text: string): unknown[] =>
  text
    .split(TAG)
    .filter((part, n) => n % 2 === 0 && part.trim())
    .flatMap((part) => {
      const json = part.slice(0, Math.max(part.lastIndexOf("}"), part.lastIndexOf("]")) + 1);
      return [parseJson(json)].flat();
    });

function callOf(value: unknown): WrittenCall | undefined {
  const call = isObject(value) && isObject(value.function) ? value.function : value;
  // With a description, it is a tool's definition.
  if (!isObject(call) || call.description) return undefined;
  const name = call.name ?? call.tool ?? call.tool_name;
  return typeof name === "string"
    ? { name, arguments: call.arguments ?? call.parameters ?? call.args ?? call.input }
    : undefined;
}
