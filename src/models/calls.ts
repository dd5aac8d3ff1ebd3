import { randomInt } from "node:crypto";
import type { Call, JsonObject, ModelRequest } from "../agent/model.ts";
import { parseJson } from "../util/text.ts";
import { isObject, PLACEHOLDER } from "./schema.ts";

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

  add(delta: CallDelta): void {
    const index = delta.index ?? "";
    const id = String(delta.id ?? "");
    const name = String(delta.function?.name ?? "");
    const fragment = delta.function?.arguments ?? "";
    let draft = this.#latest.get(`${index}:${id}`);
    // Arguments without a name belong to the call under way, whatever they are labelled.
    if (!name && fragment) draft ??= this.#latest.get(`${index}:`) ?? this.#drafts.at(-1);
    if (!draft || this.#startsAnother(draft, name)) {
      draft = { id, name: "", json: "" };
      this.#drafts.push(draft);
    }
    for (const key of [`${index}:${id}`, `${index}:`, `:${id}`, ":"]) this.#latest.set(key, draft);
    if (name !== draft.name) draft.name += name;
    draft.json += typeof fragment === "string" ? fragment : JSON.stringify(fragment);
    if (delta.extra_content) draft.replay = { extra_content: delta.extra_content };
  }

  /** `truncated`: the output limit was reached, so the last call may lack arguments that were still to come. */
  finish(truncated: boolean): Call[] {
    const earlier = this.#request.messages.flatMap((message) => (message.role === "assistant" && message.calls) || []);
    const used = new Set(earlier.map((call) => call.id));
    const drafts = this.#drafts.filter((draft) => draft.name || draft.json);
    return drafts.flatMap((draft) =>
      readArguments(draft.json, truncated && draft === drafts.at(-1)).map((read, position) => {
        // A short id is a counter, which starts again once earlier turns are compacted away.
        const id = draft.id.length < ID_LENGTH || used.has(draft.id) ? newId() : draft.id;
        used.add(id);
        return { id, name: draft.name, ...read, ...(draft.replay && !position && { replay: draft.replay }) };
      }),
    );
  }

  /** A different name is the rest of a split one, unless arguments have begun or both are whole names. */
  #startsAnother(draft: Draft, name: string): boolean {
    if (!name || !draft.name || name === draft.name) return false;
    const isOffered = (candidate: string): boolean => this.#request.tools.some((tool) => tool.name === candidate);
    return draft.json !== "" || (isOffered(draft.name) && isOffered(name));
  }
}

/** The one shape that every provider takes. */
const newId = (): string =>
  Array.from({ length: ID_LENGTH }, () => ID_CHARACTERS[randomInt(ID_CHARACTERS.length)]).join("");

/** One entry for each call in the text: parallel calls that nothing told apart arrive as `{…}{…}`. */
function readArguments(json: string, cut: boolean): Pick<Call, "args" | "problem">[] {
  if (!cut && ["", "null"].includes(json.trim())) return [{ args: {} }];
  const whole = parseJson(json);
  const values = whole === undefined ? distinctObjects(json).map(parseJson) : [whole];
  if (values.length && values.every(isObject)) return values.map(({ [PLACEHOLDER]: _, ...args }) => ({ args }));
  const problem = cut ? "The output limit cut the arguments short." : "The arguments are not a valid JSON object.";
  return [{ args: {}, problem }];
}

/** Leaves out repeats and a leading `{}`, which some servers send around the real arguments. */
function distinctObjects(json: string): string[] {
  const parts = new Set<string>();
  let [start, depth, inString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === "\\") at++;
    else if (char === '"') inString = !inString;
    else if (!inString && char === "{") depth++;
    else if (!inString && char === "}" && --depth === 0) {
      parts.add(json.slice(start, at + 1).trim());
      start = at + 1;
    }
  }
  parts.add(json.slice(start).trim()).delete("");
  if (parts.size > 1) parts.delete("{}");
  return [...parts];
}
