// A document's operations, each with its tool definition and the data needed to build its request.
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js";
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Body, bodyOf, isJson } from "./bodies.ts";
import { dereference, listOf, objectOf, textOf, Unsupported } from "./document.ts";
import { hasDotSegment, isReserved, type Location } from "./reserved.ts";
import { Schemas } from "./schemas.ts";
import { type Style, styleOf } from "./styles.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];
/** If two parameters have the same name, the one whose location comes first here keeps that name. */
const LOCATIONS: Location[] = ["path", "query", "header", "cookie"];
const DESCRIPTION_CHARS = 1000;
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
  readOnly: boolean;
  /** Some documents write a fixed query after the path. */
  query: string;
  parameters: Parameter[];
  /** The parameters that no argument may set, such as a configured header. */
  withheld: string[];
  body?: Body;
  accept?: string;
}

export interface Operations {
  offered: Operation[];
  /** The routes of all operations, offered or not. */
  routes: Route[];
  /** Why each unsupported operation is not offered, as sentences. */
  omitted: string[];
}

/** What the settings say about the operations. */
export interface Selection {
  allowedTools?: string[];
  /** The parameters to which the settings give a value. */
  configured: Record<Location, string[]>;
}

/** An operation as the document has it. `shared` holds the parameters of its path item. */
type Written = Route & { query: string; operation: JsonObject; shared: unknown[] };

export function operationsOf(document: JsonObject, { allowedTools, configured }: Selection): Operations {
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

  const schemas = new Schemas(document);
  const offered: Operation[] = [];
  for (const one of written.filter(({ name }) => allowedTools?.includes(name) ?? true)) {
    attempt(one.name, () => offered.push(toOperation(one, document, schemas, configured)));
    // One operation more than the limit lets the catalog report that the list was cut.
    if (offered.length > LIMITS.toolsPerServer) break;
  }
  return { offered, omitted, routes: written.map(({ name, method, path }) => ({ name, method, path })) };
}

/** An operation with no id, or with an earlier one's, is named by its method and path. */
function nameUniquely(operations: Written[]): void {
  const taken = new Set<string>();
  const unnamed = operations.filter(({ name }) => !name || taken.has(name) || !taken.add(name));
  for (const one of unnamed) {
    const words = [one.name, one.method.toLowerCase(), ...one.path.split(/[^\p{L}\p{N}]+/u)];
    one.name = claimName(words.filter(Boolean).join("_"), taken);
  }
}

function claimName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  taken.add(name);
  return name;
}

function toOperation(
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
  const { body, schema: bodySchema } = (!readOnly && bodyOf(requestBody, schemas)) || {};

  const fixed = { ...configured, query: [...configured.query, ...new URLSearchParams(query).keys()] };
  const declared = parametersOf(written, document);
  const withheld = declared.filter((one) => isReserved(one.name, one.location, fixed[one.location]));
  const taken = new Set(body ? ["body"] : []);
  const properties = new Map<string, JsonObject>();
  const required: string[] = [];
  const parameters = declared
    .filter((one) => !withheld.includes(one))
    .map(({ name, location, node }): Parameter => {
      const argument = claimName(taken.has(name) ? `${location}_${name}` : name, taken);
      const [type = "", media] = Object.entries(objectOf(node.content))[0] ?? [];
      const schema = node.schema ?? objectOf(media).schema;
      schemas.assertComplete(schema);
      const description = node.description ? { description: node.description } : {};
      // A URL cannot express null, and a parameter may reuse a schema that is marked `readOnly` for bodies.
      properties.set(argument, { allOf: [schema], ...description, nullable: false, readOnly: false });
      if (location === "path" || node.required === true) required.push(argument);
      const style = styleOf(node, location === "query" || location === "cookie" ? "form" : "simple");
      return { argument, name, location, types: schemas.typesOf(schema), isJson: isJson(type), ...style };
    });
  if (bodySchema) properties.set("body", bodySchema);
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
  return {
    name,
    method,
    path,
    query,
    tool,
    readOnly,
    parameters,
    body,
    accept,
    withheld: withheld.map((one) => one.name),
  };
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

/** The success response's JSON media type. Some APIs send XML or HTML unless `Accept` asks for JSON. */
function acceptOf({ responses }: JsonObject, document: JsonObject): string | undefined {
  const [, success] = Object.entries(objectOf(responses)).find(([status]) => status.startsWith("2")) ?? [];
  try {
    return Object.keys(objectOf(dereference(success, document).content)).find(isJson);
  } catch {
    // A broken reference in the response's description does not prevent the call.
    return undefined;
  }
}
