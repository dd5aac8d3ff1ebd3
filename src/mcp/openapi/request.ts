// A call's arguments as an HTTP request. No argument can move the request off its operation's path below `url`.
import { unescape as percentDecode } from "node:querystring";
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { glob } from "../../lib/when.ts";
import type { Api } from "../settings.ts";
import { encodeBody } from "./bodies.ts";
import { type Operation, type Parameter, PLACEHOLDER, type Route } from "./operations.ts";
import { configuredNames, fold, hasDotSegment, invalid, isWithin, type Location } from "./reserved.ts";
import { joinPairs, pairsOf, percentEncode, spell, textFor } from "./styles.ts";

export type ApiRequest = RequestInit & { url: string };
type Given = Parameter & { value: unknown };

/** Throws `Refused` for arguments that cannot be sent. */
export function requestOf(api: Api, operation: Operation, args: JsonObject, routes: Route[]): ApiRequest {
  const { method, parameters, body, accept } = operation;
  const configured = configuredNames(api);
  const values = new Map(Object.entries(args).filter(([, value]) => value !== null && value !== undefined));
  checkNames(operation, [...values.keys()], Object.values(configured).flat());
  const given = parameters.flatMap((one) => (values.has(one.argument) ? fitted(one, values.get(one.argument)) : []));
  const at = (location: Location): Given[] => given.filter((one) => one.location === location);

  /**
   * An object argument's keys become query or cookie keys, so they must not override a fixed key or another parameter.
   */
  function pairsAt(location: Location, fixed: string[]): string[] {
    return at(location).flatMap((one) => {
      const pairs = pairsOf(one.name, one.value, one);
      const others = parameters.filter((other) => other.location === location && other.name !== one.name);
      for (const [key] of pairs) {
        const isFixed = fixed.some((name) => isWithin(key, name) || isWithin(name, key));
        const isOthers =
          isObject(one.value) && others.some(({ name }) => isWithin(key, name) && !isWithin(one.name, name));
        if (isFixed || isOthers) invalid(`${one.argument} cannot set ${key}. Leave that out.`);
      }
      return joinPairs(pairs);
    });
  }

  const url = new URL(api.url);
  const fixedQuery = [...new URLSearchParams(operation.query)].filter(
    ([key]) => !configured.query.some((name) => isWithin(key, name)),
  );
  const query = pairsAt("query", [...configured.query, ...fixedQuery.map(([key]) => key)]);
  url.pathname = url.pathname.replace(/\/+$/, "") + pathOf(operation, at("path"), routes);
  url.search = [url.search.slice(1), String(new URLSearchParams(fixedQuery)), ...query].filter(Boolean).join("&");

  const headers = new Headers(api.headers);
  for (const one of at("header")) {
    const text = textFor(one.name, one.value, one, String);
    if (!/^[\t -~]*$/.test(text)) invalid(`${one.argument} goes in a header, so it must be one line of ASCII.`);
    headers.set(one.name, text);
  }
  const cookies = pairsAt("cookie", configured.cookie);
  if (cookies.length) headers.set("cookie", [headers.get("cookie"), ...cookies].filter(Boolean).join("; "));
  if (accept && !headers.has("accept")) headers.set("accept", accept);
  if (!body || !values.has("body")) return { url: url.href, method, headers };
  // `fetch` writes the type of a multipart form, with its boundary.
  if (body.kind !== "multipart" && !headers.has("content-type")) headers.set("content-type", body.type);
  return { url: url.href, method, headers, body: encodeBody(body, values.get("body")) };
}

/**
 * Refuses unknown arguments: ignoring a misspelt filter or `dry_run` would run a different call from the intended one.
 */
function checkNames({ tool, withheld }: Operation, names: string[], configured: string[]): void {
  const { properties = {}, required = [] } = tool.inputSchema;
  const known = Object.keys(properties);
  const settled = [...withheld, ...configured].map(fold);
  const unknown = names.filter((name) => !known.includes(name) && !settled.includes(fold(name)));
  const missing = required.filter((name) => !names.includes(name));
  if (!unknown.length && !missing.length) return;
  const faults = [
    ...(unknown.length ? [`there is no argument ${unknown.join(", ")}`] : []),
    ...(missing.length ? [`${missing.join(", ")} must be given`] : []),
  ];
  const inBody = unknown.length && known.includes("body") ? " The request's fields go inside body." : "";
  invalid(`${faults.join(", and ")}. Call it again with these arguments: ${known.join(", ") || "none"}.${inBody}`);
}

/**
 * The API checks the values. Only a list or an object in place of a single value would change what the request says.
 */
function fitted(parameter: Parameter, value: unknown): Given {
  const { argument, types, style, isJson } = parameter;
  if (isJson) return { ...parameter, value: JSON.stringify(value) };
  const type = Array.isArray(value) ? "array" : typeof value;
  const fits = types.length ? types.includes(type) : type === "array" || style === "deepObject";
  if (typeof value === "object" && !fits) invalid(`${argument} must be of type ${types[0] ?? "string"}, not ${type}.`);
  return { ...parameter, value };
}

function pathOf(operation: Operation, given: Given[], routes: Route[]): string {
  const names = given.map(({ argument }) => argument).join(" or ");
  const path = operation.path.replace(PLACEHOLDER, (_, name: string) => {
    const one = given.find((parameter) => parameter.name === name) as Given;
    if (/^[\s/\\]*$|^(\[\]|\{\})$/.test(spell(one.value))) invalid(`${one.argument} is empty. Give it a value.`);
    return textFor(name, one.value, one, percentEncode) || invalid(`${one.argument} is empty. Give it a value.`);
  });
  if (hasDotSegment(path)) invalid(`${names} cannot be or hold "." or ".." as a part of a path. Give a plain value.`);
  const sent = segmentsOf(percentDecode(path));
  const other = given.length > 0 && routes.find((route) => isTakenBy(route, operation, sent));
  if (other) invalid(`with that ${names}, the path is that of another operation, ${other.name}.`);
  return path;
}

const segmentsOf = (path: string): string[] => path.toLowerCase().split("/").filter(Boolean);

/**
 * Whether the server may route the path to another operation, which has rules of its own here. `/users/export` wins
 * over `/users/{id}`, and some servers, such as FastAPI's, decode `%2F` before they route.
 */
function isTakenBy(other: Route, own: Route, sent: string[]): boolean {
  if (other.method !== own.method) return false;
  const theirs = segmentsOf(other.path.replace(PLACEHOLDER, "*"));
  if (theirs.length !== sent.length || !theirs.every((segment, n) => glob(segment).test(sent[n] ?? ""))) return false;
  const ours = segmentsOf(own.path.replace(PLACEHOLDER, "*"));
  if (ours.length !== sent.length) return true;
  const fixedChars = (segment = ""): number => segment.replaceAll("*", "").length;
  const margins = theirs.map((segment, n) => fixedChars(segment) - fixedChars(ours[n]));
  return (margins.find(Boolean) ?? 0) > 0;
}
