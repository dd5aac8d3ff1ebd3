import { randomInt } from "node:crypto";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { isObject, objectEnds } from "../agent/json.ts";
import { type Call, earlierCalls, type JsonObject, type ModelRequest } from "../agent/model.ts";
import { parseJson } from "../lib/text.ts";
import { Interrupted, MAX_CALLS } from "./failure.ts";
import { PLACEHOLDER } from "./schema.ts";

export interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: unknown;
}

interface Draft {
  id: string;
  name: string;
  json: string;
  replay?: JsonObject;
}

/** Such as `<|channel|>`, `</tool_call>`, `[TOOL_CALLS]`, and the `to=` of gpt-oss. */
const CONTROL_TOKEN = /<[^>]*>?|\[[A-Z_]+\]|\bto=/;
const ID_LENGTH = 9;
const ID_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/** Puts tool calls together from their fragments. Providers omit, repeat and reuse both `index` and `id`. */
export class CallCollector {
  readonly #request: ModelRequest;
  readonly #drafts: Draft[] = [];
  /** The latest call under each index and id that was seen, and under each pair of them. */
  readonly #latest = new Map<string, Draft>();

  constructor(request: ModelRequest) {
    this.#request = request;
  }

  get isEmpty(): boolean {
    return !this.#drafts.length;
  }

  add(delta: CallDelta): void {
    const index = delta.index ?? "";
    const id = String(delta.id ?? "");
    const name = String(delta.function?.name ?? "");
    const fragment = delta.function?.arguments ?? "";
    let draft = this.#latest.get(`${index}:${id}`);
    // A fragment without a name continues the current call, whatever its index or id.
    if (!name && fragment) draft ??= this.#latest.get(`${index}:`) ?? this.#drafts.at(-1);
    if (!draft || this.#startsAnother(draft, name)) {
      draft = { id, name: "", json: "" };
      if (this.#drafts.push(draft) > MAX_CALLS) throw new Interrupted("too-many-calls");
    }
    for (const key of [`${index}:${id}`, `${index}:`, `:${id}`, ":"]) this.#latest.set(key, draft);
    if (name !== draft.name) draft.name += name;
    draft.json += typeof fragment === "string" ? fragment : JSON.stringify(fragment);
    if (delta.extra_content) draft.replay = { extra_content: delta.extra_content };
  }

  /** `truncated`: the output limit was reached, so the last call may lack arguments that were still to come. */
  async finish(truncated: boolean): Promise<Call[]> {
    const used = new Set(earlierCalls(this.#request).map((call) => call.id));
    const drafts = this.#drafts.filter((draft) => draft.name || draft.json);
    const calls: Call[] = [];
    for (const draft of drafts) {
      const reads = await readArguments(draft.json, truncated && draft === drafts.at(-1));
      for (const [position, read] of reads.entries()) {
        // A short id is a counter, which starts again once earlier turns are compacted away.
        const id = draft.id.length < ID_LENGTH || used.has(draft.id) ? newCallId() : draft.id;
        used.add(id);
        calls.push({
          id,
          name: this.#nameIn(draft.name),
          ...read,
          ...(draft.replay && !position && { replay: draft.replay }),
        });
      }
      if (calls.length > MAX_CALLS) throw new Interrupted("too-many-calls");
      await yieldTurn();
    }
    return calls;
  }

  /** Strips what a server may leave on a tool's name: a control token, or its chat template's namespace. */
  #nameIn(written: string): string {
    const parts = written
      .split(CONTROL_TOKEN)
      .map((part) => part.trim())
      .filter(Boolean);
    const bare = parts.map((part) => part.replace(/^(functions|tools|default_api)[.:]|:\d+$/g, ""));
    return bare.find((name) => this.#isOffered(name)) ?? parts[0] ?? "";
  }

  #isOffered(name: string): boolean {
    return this.#request.tools.some((tool) => tool.name === name);
  }

  /**
   * A different name continues a name that came in parts, unless arguments have begun or both names are offered tools.
   */
  #startsAnother(draft: Draft, name: string): boolean {
    if (!name || !draft.name || name === draft.name) return false;
    return draft.json !== "" || (this.#isOffered(draft.name) && this.#isOffered(name));
  }
}

/** Nine letters and digits, the only form of id that every provider takes. */
export const newCallId = (): string =>
  Array.from({ length: ID_LENGTH }, () => ID_CHARACTERS[randomInt(ID_CHARACTERS.length)]).join("");

/** One entry for each call in the text. Parallel calls without distinct indexes or ids arrive as `{…}{…}`. */
async function readArguments(json: string, cut: boolean): Promise<Pick<Call, "args" | "problem">[]> {
  if (!cut && ["", "null"].includes(json.trim())) return [{ args: {} }];
  const ends = await objectEnds(json);
  if (!ends) return [{ args: {}, problem: "The arguments are nested too deeply, or hold too many values." }];
  const values = distinctObjects(json, ends).map(parseJson);
  if (values.length && values.every(isObject)) return values.map(({ [PLACEHOLDER]: _, ...args }) => ({ args }));
  const problem = cut
    ? "The output limit cut the arguments short."
    : "The arguments are not a valid JSON object. Make a proper tool call, and do not write it as text.";
  return [{ args: {}, problem }];
}

/** Leaves out repeats and a leading `{}`, which some servers send around the real arguments. */
function distinctObjects(json: string, ends: number[]): string[] {
  const parts = new Set([0, ...ends].map((start, index) => json.slice(start, ends[index]).trim()));
  parts.delete("");
  if (parts.size > 1) parts.delete("{}");
  return [...parts];
}
