// A server without the right parser passes a model's tool calls on as text, in the syntax of its chat template.
import { isObject, isParseable } from "../agent/json.ts";
import type { ModelEvent } from "../agent/model.ts";
import { parseJson } from "../lib/text.ts";
import { compileMarks, MarkSplitter, OPENING_QUOTE } from "./marks.ts";

/** The tags that open a call, in lower case. */
const TAGS = [
  ...["<tool_call>", "<tool_calls>", "<toolcall>", "<tool_use>", "<minimax:tool_call>", "<seed:tool_call>"],
  ...["<function=", "<function_call>", "<function_calls>", "<start_function_call>", "<invoke name="],
  ...["[tool_calls]", "[tool_request]", "<|python_tag|>", "<|start_action|>", "<|tool_call", "<｜tool▁call"],
  ...["<｜dsml｜", "<|channel|>commentary", "<|channel|>analysis to=", "```tool_c"],
];
const FENCE = "```";
/** A call may also be plain JSON: from the start of a line or, at the start of the reply, in a fence too. */
const JSON_LINES = ["\n{", "\n[{"];
const JSON_START = /^(```(json)?\s*)?(\[\s*)?\{/;
const MAY_START_JSON = /^(`{0,3}|```(j|js|jso|json)?\s*)(\[\s*)?$/;
const START_CHARS = 80;
const MARKS = compileMarks([...TAGS, ...JSON_LINES, FENCE]);
const TAG = compileMarks(TAGS).whole;
/** What some models put before a call's JSON. An answer may begin the same way, so a wrapper alone proves no call. */
const WRAPPERS = ["<tools>", "```xml\n<tool", "functools["];
/** A name and then its arguments, in text that need not be valid JSON. */
const NAME_AND_ARGUMENTS =
  /["'](name|tool|function|action)["']:\s*["'][\w.-]+["'],\s*["'](arguments|parameters|args|(action_)?input)["']/;
/** Not JSON, so that a call with these arguments never runs. */
const UNREADABLE = "(unreadable)";

interface WrittenCall {
  name: string;
  arguments: unknown;
}

/** How a call begins in the syntaxes that put the tool's name first. */
const openingsFor = (name: string): string[] => [
  `${name}(`,
  `[${name}(`,
  `functions.${name}(`,
  `${name}{`,
  `${name}[ARGS]`,
];

/** Holds streamed text back from where a call may begin, until the reply's end shows whether it is a call. */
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
    this.#openings = [...WRAPPERS, ...toolNames.flatMap(openingsFor)];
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

  /** Returns the calls that were written as text. Held text that has no call is emitted. */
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
      const opens =
        (JSON_LINES.includes(part) || TAGS.includes(part.toLowerCase())) && !OPENING_QUOTE.test(this.#previous);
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

/**
 * Parses calls written as JSON. A call in any other syntax gets unreadable arguments, so it fails and the model
 * retries.
 */
function callsIn(text: string, names: string[]): WrittenCall[] {
  const isTagged = TAG.exec(text)?.index === 0;
  const read = isParseable(text) ? (isTagged ? taggedJson(text) : plainJson(text)).map(callOf) : [];
  // Without a tag, JSON may well be the answer.
  const isCall = (call?: WrittenCall): call is WrittenCall =>
    call !== undefined && (isTagged || (names.includes(call.name) && call.arguments !== undefined));
  if (read.length && read.every(isCall)) return read;
  const start = text.slice(0, 300);
  const name = start.match(/[\w-]+/g)?.find((word) => names.includes(word));
  const isNameFirst = name && openingsFor(name).some((one) => text.startsWith(one)) && /[)}]\]?$/.test(text.slice(-2));
  const isJson =
    (NAME_AND_ARGUMENTS.exec(start)?.[0].includes(`${name}`) && !start.includes('"description"')) ||
    (start.includes('"arguments"') && !read.some(Boolean));
  const isBroken = isTagged ? name || /^[^\s]*\s*[{<[]|^\S*$/.test(start.slice(1)) : name && (isNameFirst || isJson);
  return isBroken ? [{ name: name ?? "", arguments: UNREADABLE }] : [];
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

const KEYS = /^(name|tool|tool_name|type|id|arguments|parameters|args|input)$/;

function callOf(value: unknown): WrittenCall | undefined {
  const call = isObject(value) && isObject(value.function) ? value.function : value;
  // With a description, it is a tool's definition.
  if (!isObject(call) || call.description) return undefined;
  const name = call.name ?? call.tool ?? call.tool_name;
  const args = call.arguments ?? call.parameters ?? call.args ?? call.input;
  // Arguments under any other key would be lost, and the tool would run without them.
  const isWhole = args !== undefined || Object.keys(call).every((key) => KEYS.test(key));
  return typeof name === "string" && isWhole ? { name, arguments: args } : undefined;
}
