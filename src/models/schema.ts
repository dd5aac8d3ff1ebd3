import { isObject, MAX_JSON_DEPTH, resolveRef } from "../agent/json.ts";
import type { JsonObject } from "../agent/model.ts";

const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const COMBINATIONS = ["allOf", "anyOf", "oneOf"];
const SCHEMA_MAPS = ["properties", "patternProperties", "$defs", "definitions"];
const SUBSCHEMAS = [...COMBINATIONS, "items", "prefixItems", "additionalProperties", "propertyNames", "not"];
const MAX_DEPTH = 32;

/** The parameter given to a tool that has none, for servers that refuse an empty list. */
export const PLACEHOLDER = "_unused";

const normalised = new WeakMap<JsonObject, JsonObject>();

/**
 * A tool's schema in the form that every provider takes, since one refused schema fails the whole request.
 * It may allow more than the original: the tool's server checks the arguments anyway.
 */
export function normalise(schema: JsonObject): JsonObject {
  const result = normalised.get(schema) ?? repair(asPlainObject(schema), schema, 0);
  normalised.set(schema, result);
  return result;
}

export function withPlaceholder(schema: JsonObject): JsonObject {
  if (Object.keys(schema.properties ?? {}).length) return schema;
  return { ...schema, properties: { [PLACEHOLDER]: { type: "string", description: "Leave this out." } } };
}

/** The top level must be an object with its own properties: no reference, and no choice between shapes. */
function asPlainObject(root: JsonObject): JsonObject {
  const { $ref, allOf, anyOf, oneOf, not, enum: _, ...own } = { ...resolveRef(root.$ref, root), ...root };
  const propertiesOf = (shape: unknown): unknown =>
    isObject(shape) && (shape.properties ?? resolveRef(shape.$ref, root)?.properties);
  // A set, since many references to one large shape would otherwise copy it many times.
  const shapes = [...new Set([allOf, anyOf, oneOf, own].flat().map(propertiesOf))];
  const properties: JsonObject = {};
  for (const [name, schema] of shapes.filter(isObject).flatMap(Object.entries)) {
    properties[name] = Object.hasOwn(properties, name) ? { anyOf: [properties[name], schema] } : schema;
  }
  return { ...own, type: "object", properties };
}

const nestsPast = (value: unknown, depth: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (!depth || Object.values(value).some((one) => nestsPast(one, depth - 1)));

function repair(node: unknown, root: JsonObject, depth: number): JsonObject {
  if (!isObject(node) || depth > MAX_DEPTH) return {};
  const inner = (child: unknown): JsonObject => repair(child, root, depth + 1);
  const { $schema, pattern, ...schema } = node;
  for (const [key, value] of Object.entries(schema)) {
    if (SCHEMA_MAPS.includes(key)) {
      const allowed = Object.entries(isObject(value) ? value : {}).filter(([, child]) => child !== false);
      schema[key] = Object.fromEntries(allowed.map(([name, child]) => [name, inner(child)]));
    } else if (SUBSCHEMAS.includes(key) && !(key === "additionalProperties" && typeof value === "boolean")) {
      schema[key] = Array.isArray(value) ? value.map(inner) : inner(value);
    } else if (nestsPast(value, MAX_JSON_DEPTH)) delete schema[key];
  }
  // llama.cpp compiles a `pattern` into a grammar, and fails on most. So the pattern moves into the description.
  if (typeof pattern === "string") schema.description = `${schema.description ?? ""} Pattern: ${pattern}`.trim();
  if (!resolveRef(schema.$ref, root)) delete schema.$ref;
  // Groq refuses an empty list.
  if (!Array.isArray(schema.required) || !schema.required.length) delete schema.required;
  const types = [schema.type].flat();
  if (!types.every((type) => TYPES.includes(type))) delete schema.type;
  if (types.includes("array")) schema.items ??= {};
  if (types.includes("object") && !schema.properties) {
    schema.properties = {};
    // A grammar would take empty `properties` to mean that no property is allowed.
    schema.additionalProperties ??= true;
  }
  return schema;
}
