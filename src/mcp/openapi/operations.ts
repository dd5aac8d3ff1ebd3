// A document's operations, each as a tool and as the plan of its request.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js";
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { clip, oneLine } from "../../lib/text.ts";
import type { Api } from "../settings.ts";
import { type Body, bodyOf, isJson } from "./bodies.ts";
import { dereference, listOf, objectOf, textOf, Unsupported } from "./document.ts";
import { configuredNames, hasDotSegment, isReserved, type Location } from "./reserved.ts";
import { Schemas } from "./schemas.ts";
import { type Style, styleOf } from "./styles.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];
/** Of two parameters with one name, the earlier in this list keeps it. */
const LOCATIONS: Location[] = ["path", "query", "header", "cookie"];
const DESCRIPTION_CHARS = 1000;
const OPERATIONS_PER_TURN = 50;
export const PLACEHOLDER = /\{([^{}]+)\}/g;

export interface Parameter extends Style {
  /** Its name among the tool's arguments. */
  argument: string;
  name: string;
  location: Location;
  types: string[];
  isJson: boolean;
}

export interface Route {
  /** The tool's own name. */
  name: string;
  method: string;
  path: string;
}

export interface Operation extends Route {
  tool: ListedTool;
  /** Some documents write a fixed query after the path. */
  query: string;
  parameters: Parameter[];
  /** The names of its parameters that are not arguments. */
  withheld: string[];
  body?: Body;
  accept?: string;
}

export interface Operations {
  offered: Map<string, Operation>;
  /** Also of those that are not offered. */
  routes: Route[];
  /** A sentence for each that cannot be offered. */
  omitted: string[];
}

/** An operation as the document has it, with the parameters of its path. */
type Written = Route & { query: string; operation: JsonObject; shared: unknown[] };

export async function operationsOf(document: JsonObject, api: Api): Promise<Operations> {
  const omitted: string[] = [];
  function attempt<T>(name: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Unsupported || error instanceof RangeError)) throw error;
      omitted.push(`${name} ${error instanceof Unsupported ? error.message : "nests too deeply"}.`);
      return undefined;
    }
  }
  const written = Object.entries(objectOf(document.paths)).flatMap(([key, node]) => {
    const item = key.startsWith("x-") ? {} : (attempt(key, () => dereference(node, document)) ?? {});
    // A fragment only tells two operations of one path apart.
    const [path = "", query = ""] = key.replace(/#.*/s, "").replace(/^\/?/, "/").split("?");
    return Object.entries(item).flatMap(([method, operation]): Written[] => {
      if (!METHODS.includes(method) || !isObject(operation)) return [];
      // In rules and grants, * stands for any text.
      const name = textOf(operation.operationId).trim().replaceAll("*", "_");
      return [{ name, method: method.toUpperCase(), path, query, operation, shared: listOf(item.parameters) }];
    });
  });
  nameUniquely(written);

  const [schemas, configured] = [new Schemas(document), configuredNames(api)];
  const offered = new Map<string, Operation>();
  for (const [index, one] of written.filter(({ name }) => api.allowedTools?.includes(name) ?? true).entries()) {
    attempt(one.name, () => offered.set(one.name, planOf(one, document, schemas, configured)));
    if (index % OPERATIONS_PER_TURN === 0) await yieldTurn();
  }
  return { offered, omitted, routes: written.map(({ name, method, path }) => ({ name, method, path })) };
}

/** An operation with no id, or with an earlier one's, is named by its method and path. */
function nameUniquely(operations: Written[]): void {
  const taken = new Set<string>();
  const unnamed = operations.filter(({ name }) => !name || taken.has(name) || !taken.add(name));
  for (const one of unnamed) {
    const words = [one.name, one.method.toLowerCase(), ...one.path.split(/[^\p{L}\p{N}]+/u)];
    one.name = take(words.filter(Boolean).join("_"), taken);
  }
}

function take(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  taken.add(name);
  return name;
}

function planOf(
  written: Written,
  document: JsonObject,
  schemas: Schemas,
  configured: Record<Location, string[]>,
): Operation {
  const { name, method, path, query, operation } = written;
  const readOnly = method === "GET" || method === "HEAD";
  if (method === "TRACE") throw new Unsupported("uses TRACE, which would echo the keys");
  if (hasDotSegment(path)) throw new Unsupported("has . or .. in its path");
  const requestBody = dereference(operation.requestBody, document);
  if (readOnly && requestBody.required === true) throw new Unsupported(`needs a body, which ${method} cannot carry`);
  const body = readOnly ? undefined : bodyOf(requestBody, schemas);

  const fixed = { ...configured, query: [...configured.query, ...new URLSearchParams(query).keys()] };
  const declared = parametersOf(written, document);
  const withheld = declared.filter((one) => isReserved(one.name, one.location, fixed[one.location]));
  const taken = new Set(body ? ["body"] : []);
  const properties = new Map<string, JsonObject>();
  const required: string[] = [];
  const parameters = declared
    .filter((one) => !withheld.includes(one))
    .map(({ name, location, node }): Parameter => {
      const argument = take(taken.has(name) ? `${location}_${name}` : name, taken);
      const [type = "", media] = Object.entries(objectOf(node.content))[0] ?? [];
      const schema = node.schema ?? objectOf(media).schema;
      schemas.assertComplete(schema);
      const description = node.description ? { description: node.description } : {};
      // An address cannot hold a null, and a schema that is read-only in a body may be a parameter's too.
      properties.set(argument, { allOf: [schema], ...description, nullable: false, readOnly: false });
      if (location === "path" || node.required === true) required.push(argument);
      const style = styleOf(node, location === "query" || location === "cookie" ? "form" : "simple");
      return { argument, name, location, types: schemas.typesOf(schema), isJson: isJson(type), ...style };
    });
  if (body) properties.set("body", body.schema);
  if (body && requestBody.required === true) required.push("body");

  const summary = oneLine(textOf(operation.summary));
  const details = oneLine(textOf(operation.description));
  const words = [operation.deprecated === true && "Deprecated.", !details.startsWith(summary) && summary, details];
  const tool: ListedTool = {
    name,
    title: summary.replace(/[.。]$/, "") || undefined,
    description: `${clip(words.filter(Boolean).join("\n"), DESCRIPTION_CHARS)}\n${method} ${path}`.trim(),
    inputSchema: { ...schemas.render({ properties: Object.fromEntries(properties), required }), type: "object" },
    annotations: { readOnlyHint: readOnly },
  };
  const accept = acceptOf(operation, document);
  return { name, method, path, query, tool, parameters, body, accept, withheld: withheld.map((one) => one.name) };
}

type Declared = { name: string; location: Location; node: JsonObject };

/** An operation's own parameter replaces its path's. The path itself says which path parameters there are. */
function parametersOf({ path, operation, shared }: Written, document: JsonObject): Declared[] {
  const inPath = [...path.matchAll(PLACEHOLDER)].map(([, name]) => name);
  const implied = inPath.map((name) => ({ name, in: "path", schema: { type: "string" } }));
  const byKey = new Map<string, Declared>();
  for (const written of [...implied, ...shared, ...listOf(operation.parameters)]) {
    const node = dereference(written, document);
    const [name, location] = [textOf(node.name), LOCATIONS.find((one) => one === node.in)];
    if (!name || !location) throw new Unsupported("has a parameter with no name, or in no known place");
    if (location === "path" && !inPath.includes(name)) continue;
    byKey.set(`${location} ${location === "header" ? name.toLowerCase() : name}`, { name, location, node });
  }
  return [...byKey.values()].sort((a, b) => LOCATIONS.indexOf(a.location) - LOCATIONS.indexOf(b.location));
}

/** The JSON type of its answer, since some APIs send XML or HTML unless they are asked. */
function acceptOf({ responses }: JsonObject, document: JsonObject): string | undefined {
  const [, success] = Object.entries(objectOf(responses)).find(([status]) => status.startsWith("2")) ?? [];
  try {
    return Object.keys(objectOf(dereference(success, document).content)).find(isJson);
  } catch {
    // A call does not need its answer's description.
    return undefined;
  }
}
