// A document's schemas as a model takes them: plain JSON Schema of a bounded size, with no reference.
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { listOf, objectOf, targetOf, textOf } from "./document.ts";

/** The size budget of one tool's schema. Nested values beyond the budget keep their type, and accept any content. */
const TOOL_CHARS = 10_000;
const MAX_DEPTH = 8;
const DESCRIPTION_CHARS = 300;
const ENUM_CHARS = 2000;
/** llama.cpp turns a length into a grammar, and refuses a long one. */
const LONGEST_STATED = 1000;
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const LENGTHS = ["minLength", "maxLength", "minItems", "maxItems"];
const SUBSCHEMAS = ["allOf", "anyOf", "oneOf", "items", "additionalProperties"];

/** One level of a schema. */
interface Level {
  /** Its own keywords, without its description and the schemas inside it. */
  bare: JsonObject;
  described: JsonObject;
  chars: Record<Detail, number>;
}
type Detail = "described" | "bare";
/** A schema inside another: a property, which has a name, or the items, a map's values or an alternative. */
type Child = { keyword: string; name: string; schema: JsonObject; chars: Level["chars"] };

const isScalar = (value: unknown): boolean => value === null || /^(string|number|boolean)$/.test(typeof value);
const typesIn = ({ type }: JsonObject): string[] => (Array.isArray(type) ? type : [type]).map(textOf).filter(Boolean);

/** Caches `make` by schema. A schema that depends on itself is treated as empty where it recurs. */
function memoised<Value>(make: (node: JsonObject) => Value): (node: unknown) => Value {
  const known = new WeakMap<JsonObject, Value>();
  const underWay = new Set<unknown>();
  return (node) => {
    if (!isObject(node) || underWay.has(node)) return make({});
    underWay.add(node);
    try {
      if (!known.has(node)) known.set(node, make(node));
      return known.get(node) as Value;
    } finally {
      underWay.delete(node);
    }
  };
}

/** Converts each schema once, however many operations share it. */
export class Schemas {
  readonly #document: JsonObject;
  /** The schemas whose references are all known to resolve. */
  readonly #complete = new Set<unknown>();

  constructor(document: JsonObject) {
    this.#document = document;
  }

  /** Throws `Unsupported` for a reference, at any depth, that cannot be followed. */
  assertComplete(schema: unknown): void {
    const reached = new Set([schema]);
    for (const node of reached) {
      if (!isObject(node) || this.#complete.has(node)) continue;
      if (typeof node.$ref === "string") reached.add(targetOf(node.$ref, this.#document));
      for (const inner of SUBSCHEMAS.flatMap((keyword) => node[keyword] ?? [])) reached.add(inner);
      for (const inner of Object.values(objectOf(node.properties))) reached.add(inner);
    }
    for (const node of reached) this.#complete.add(node);
  }

  /**
   * The schema with its `$ref` and `allOf` merged in, and its alternatives under `anyOf`. Inner schemas stay as they
   * are.
   */
  flatten(node: unknown): JsonObject {
    return this.#chosen(this.#merged(node));
  }

  /** The types that the schema or any of its alternatives names. */
  typesOf(node: unknown): string[] {
    const shapes = new Set([this.flatten(node)]);
    for (const { anyOf } of shapes) for (const one of listOf(anyOf)) shapes.add(this.flatten(one));
    return [...shapes].flatMap(typesIn);
  }

  /** Builds a tool's input schema breadth first, so that the deepest levels are dropped when the budget runs out. */
  render(root: JsonObject): JsonObject {
    const result = { type: "object", properties: {} };
    const queue: { schema: JsonObject; into: JsonObject; parents: JsonObject[] }[] = [
      { schema: root, into: result, parents: [] },
    ];
    let left = TOOL_CHARS;
    for (const { schema, into, parents } of queue) {
      if (parents.length > MAX_DEPTH || parents.includes(schema)) continue;
      const { children, chars } = this.#inside(schema);
      // Descriptions must leave room for the names further in.
      const detail = chars.described <= left * 0.8 ? "described" : "bare";
      // Every argument is named, and as many of a body's fields as fit. A deeper object lists all its fields or none.
      if (chars[detail] > left && (parents.length > 1 || schema.anyOf)) continue;
      const required = new Set(listOf(schema.required));
      const properties = new Map<string, JsonObject>();
      for (const { keyword, name, schema: child, chars } of children) {
        if (chars[detail] > left && schema !== root && !required.has(name)) {
          if (keyword === "properties") into.additionalProperties = true;
          continue;
        }
        left -= chars[detail];
        const copy = { ...this.#level(child)[detail] };
        if (keyword === "properties") properties.set(name, copy);
        else into[keyword] = keyword === "anyOf" ? [...listOf(into.anyOf), copy] : copy;
        queue.push({ schema: child, into: copy, parents: [...parents, schema] });
      }
      if (properties.size) into.properties = Object.fromEntries(properties);
      const needed = [...required].filter((name) => properties.has(name as string));
      if (needed.length) into.required = needed;
    }
    return result;
  }

  readonly #merged: (node: unknown) => JsonObject = memoised((node) => {
    const { $ref, allOf, oneOf, ...own } = node;
    const target = (ref: unknown): unknown[] => (typeof ref === "string" ? [targetOf(ref, this.#document)] : []);
    if (oneOf) own.anyOf = oneOf;
    if (own.properties || own.items) own.type ??= own.properties ? "object" : "array";
    const parts = [...target($ref), ...listOf(allOf)].map((one) => {
      const part = this.#merged(one);
      // A base schema may list the schemas that extend it. They do not inherit that choice.
      const listsThis = listOf(part.anyOf).some((choice) => target(objectOf(choice).$ref).includes(node));
      return listsThis ? { ...part, anyOf: undefined } : part;
    });
    // A bare reference is its target itself, which is how `render` finds a cycle.
    return [...parts, ...(Object.keys(own).length || !parts.length ? [own] : [])].reduce(merge);
  });

  readonly #chosen: (merged: JsonObject) => JsonObject = memoised(({ anyOf, ...own }) => {
    const alternatives = listOf(anyOf).map((one) => this.#merged(one));
    // Pydantic writes an optional value as a choice between its schema and null.
    const choices = alternatives.filter(({ type }) => type !== "null");
    if (choices.length < alternatives.length) own.nullable ??= true;
    if (choices.length === 1) return merge(this.flatten(choices[0]), own);
    // Alternatives that only say which properties are required are left to the API.
    const isShape = (one: JsonObject): boolean => Boolean(one.type ?? one.enum ?? one.anyOf) || "const" in one;
    return choices.length && choices.every(isShape) ? { ...own, anyOf: choices } : own;
  });

  readonly #level = memoised((schema): Level => {
    const bare = keywordsOf(schema);
    const format = typesIn(schema).includes("string") && textOf(schema.format);
    const words = clip(oneLine(textOf(schema.description)), DESCRIPTION_CHARS);
    // Gemini refuses most formats as a keyword.
    const description = `${words} ${format ? `Format: ${clip(format, 40)}.` : ""}`.trim();
    const described = description ? { ...bare, description } : bare;
    return {
      bare,
      described,
      chars: { bare: JSON.stringify(bare).length, described: JSON.stringify(described).length },
    };
  });

  readonly #inside = memoised((schema): { children: Child[]; chars: Level["chars"] } => {
    const child = (keyword: string, node: unknown, name = ""): Child => {
      const inner = this.flatten(node);
      const { bare, described } = this.#level(inner).chars;
      // The name counts twice, since `required` may repeat it.
      const around = 2 * name.length + 20;
      return { keyword, name, schema: inner, chars: { bare: bare + around, described: described + around } };
    };
    const alternatives = listOf(schema.anyOf);
    const children = [
      ...Object.entries(objectOf(schema.properties))
        .map(([name, node]) => child("properties", node, name))
        .filter((property) => property.schema.readOnly !== true),
      ...["items", "additionalProperties"].filter((key) => isObject(schema[key])).map((key) => child(key, schema[key])),
      ...alternatives.map((node) => child("anyOf", node)),
      ...(alternatives.length && schema.nullable === true ? [child("anyOf", { type: "null" })] : []),
    ];
    const sum = (detail: Detail): number => children.reduce((total, { chars }) => total + chars[detail], 0);
    return { children, chars: { bare: sum("bare"), described: sum("described") } };
  });
}

function merge(first: JsonObject, second: JsonObject): JsonObject {
  const properties = new Map(Object.entries(objectOf(first.properties)));
  for (const [name, schema] of Object.entries(objectOf(second.properties))) {
    const earlier = properties.get(name);
    properties.set(name, earlier && earlier !== schema ? { allOf: [earlier, schema] } : schema);
  }
  const required = [...new Set([...listOf(first.required), ...listOf(second.required)])];
  return { ...first, ...second, required, properties: Object.fromEntries(properties) };
}

/** OpenAPI 3.0's own spellings become JSON Schema's, and what a model does not need is left out. */
function keywordsOf(schema: JsonObject): JsonObject {
  const types = [...new Set(typesIn(schema))].filter((type) => type !== "null" || schema.nullable !== false);
  if (types.length && schema.nullable === true && !types.includes("null")) types.push("null");
  const kept: JsonObject = types.length ? { type: types.length > 1 ? types : types[0] } : {};
  const values = "const" in schema ? [schema.const] : listOf(schema.enum);
  const fits = values.length > 0 && values.length < ENUM_CHARS && values.every(isScalar);
  if (fits && values.reduce((chars: number, value) => chars + String(value).length + 3, 0) <= ENUM_CHARS) {
    kept.enum = [...new Set(types.includes("null") ? [...values, null] : values)];
  }
  for (const key of ["default", "pattern"]) {
    const value = schema[key] ?? undefined;
    if (isScalar(value) && String(value).length <= DESCRIPTION_CHARS) kept[key] = value;
  }
  for (const key of [...BOUNDS, ...LENGTHS]) {
    const limit = BOUNDS.includes(key) ? Number.MAX_SAFE_INTEGER : LONGEST_STATED;
    if (typeof schema[key] === "number" && Math.abs(schema[key]) <= limit) kept[key] = schema[key];
  }
  for (const [bound, exclusive] of Object.entries({ minimum: "exclusiveMinimum", maximum: "exclusiveMaximum" })) {
    if (schema[exclusive] !== true || !(bound in kept)) continue;
    kept[exclusive] = kept[bound];
    delete kept[bound];
  }
  if (schema.additionalProperties === true) kept.additionalProperties = true;
  return kept;
}
