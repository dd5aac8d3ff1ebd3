// Small models send a list or a number as a string. Arguments are coerced to the tool's schema before they enter the
// history, so that rules, approvers and the tool all see the same call. The tool itself refuses what cannot be coerced.
import { SECOND } from "../lib/limits.ts";
import { parseJson } from "../lib/text.ts";
import { unlessAborted, withTimeout } from "../lib/time.ts";
import { isObject, isParseable, resolveRef } from "./json.ts";
import type { Call, JsonObject, ToolDefinition } from "./model.ts";
import type { Tool } from "./tool.ts";

const PIN_MS = 30 * SECOND;
const MAX_DEPTH = 16;
/** Bounds the work that a schema's references and alternatives can cause. */
const MAX_SHAPES = 32;

/** A tool that a reply may call. The exit tools have no `id`. `pinned` is `Tool.pin`, bound to this task's scope. */
export type Callable = ToolDefinition &
  Pick<Tool, "title" | "mainArgument" | "quiet"> & {
    id?: string;
    pinned?(args: JsonObject): JsonObject | Promise<JsonObject>;
  };

export function fitCall(call: Call, tools: readonly Callable[]): Call {
  const schema = tools.find(({ name }) => name === call.name)?.parameters;
  if (!schema) return call;
  const known = new Map<unknown, JsonObject[]>();

  /** The alternatives that a schema allows, with references and unions resolved. */
  function shapesOf(node: unknown): JsonObject[] {
    if (!known.has(node)) known.set(node, alternativesOf(node, schema as JsonObject));
    return known.get(node) ?? [];
  }

  function fit(given: unknown, node: unknown, depth: number): unknown {
    const shapes = depth < MAX_DEPTH ? shapesOf(node) : [];
    for (const value of readingsOf(given)) {
      const [shape, ...others] = shapes.filter((one) => takes(one, value));
      if (!shape) continue;
      if (others.length) return value;
      if (Array.isArray(value)) return value.map((item) => fit(item, shape.items, depth + 1));
      return isObject(value) ? fitProperties(value, shape, depth + 1) : value;
    }
    return given;
  }

  function fitProperties(value: JsonObject, shape: JsonObject, depth: number): JsonObject {
    const { properties, additionalProperties, required } = shape;
    const entries = Object.entries(value).flatMap(([key, item]) => {
      const node = isObject(properties) && Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
      // Models send null for what they mean to leave out.
      const isLeftOut =
        item === null && ![required].flat().includes(key) && !shapesOf(node).some((one) => takes(one, null));
      return isLeftOut ? [] : [[key, fit(item, node, depth)]];
    });
    return Object.fromEntries(entries);
  }

  return { ...call, args: fitProperties(call.args, schema, 0) };
}

export async function pinCall(call: Call, tools: readonly Callable[], stop: AbortSignal): Promise<Call> {
  const pinned = tools.find(({ name }) => name === call.name)?.pinned;
  if (!pinned) return call;
  try {
    const signal = withTimeout(PIN_MS, stop);
    return { ...call, args: (await unlessAborted(signal, Promise.resolve(pinned(call.args)))) ?? call.args };
  } catch {
    // The tool validates the unchanged arguments when it runs.
    return call;
  }
}

function alternativesOf(node: unknown, root: JsonObject): JsonObject[] {
  const [open, shapes]: [unknown[], JsonObject[]] = [[node], []];
  for (let looked = 0; open.length; looked++) {
    const next = open.pop();
    if (!isObject(next) || looked > MAX_SHAPES) return [{}];
    // Pydantic wraps a reference in an `allOf` of one, to give it a description.
    const wrapped = Array.isArray(next.allOf) && next.allOf.length === 1 ? next.allOf : undefined;
    const inner = next.type ? undefined : (resolveRef(next.$ref, root) ?? next.anyOf ?? next.oneOf ?? wrapped);
    if (inner) open.push(...[inner].flat().slice(0, MAX_SHAPES + 1));
    else shapes.push(next);
  }
  return shapes;
}

const typeOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

function takes({ type, nullable, enum: choices }: JsonObject, value: unknown): boolean {
  const types = type || (Array.isArray(choices) && choices.map(typeOf));
  if (!types || (nullable === true && value === null)) return true;
  return [types].flat().some((one) => one === typeOf(value) || (one === "integer" && Number.isInteger(value)));
}

/** The possible readings of a value, likeliest first. A number is never read as text: 1.10 would become "1.1". */
function* readingsOf(value: unknown): Generator<unknown> {
  yield value;
  if (value === null || Array.isArray(value)) return;
  if (typeof value === "string") {
    const json = asJson(value);
    const parsed = isParseable(json) ? parseJson(json) : undefined;
    if (parsed !== undefined && keepsDigits(parsed)) yield parsed;
    // A malformed list, an empty string and "null" must not be wrapped as a list of one item.
    if (/^\s*(\[|(null)?$)/.test(value)) return;
  }
  yield [value];
}

/** Models also write as Python does: `True`, or `['a', 'b']`. */
function asJson(text: string): string {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase();
  return /^[[{]/.test(text) && !/["\\]/.test(text) ? text.replaceAll("'", '"') : text;
}

/** Parsing a long numeric id would round its last digits. */
const keepsDigits = (value: unknown): boolean =>
  typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER;
