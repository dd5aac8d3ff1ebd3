import { existsSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import type { ServerEntrySettings } from "../plugins/servers.ts";
import type { Settings } from "./settings.ts";

const CREDENTIAL =
  /(token|secret|password|passwd|passphrase|apikey)(_|$)|(^|_)(keys?|pass|pwd|pat|auth|authorization|credentials?|cookie|dsn|sig|jwt)(_|$)/;
const ABOUT_A_CREDENTIAL =
  /_(path|file|dir|url|uri|host|endpoint|type|mode|method|name|user|username|region|id)$|project_key$/;

export function isCredentialName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[\W_]+/g, "_")
    .toLowerCase();
  return CREDENTIAL.test(words) && !ABOUT_A_CREDENTIAL.test(words);
}

/** A random key may start with "/" too, but it has no extension and names nothing on disk. */
const isPath = (value: string): boolean =>
  /^(~|\.\.?|\$\{workspace\})[\\/]|^[a-z]:[\\/]|^\/[^\s+=]*\.\w+$/i.test(value) ||
  (value.startsWith("/") && existsSync(value));

/** The secrets in a named value: all of it, a token after "Bearer", or a password or key inside an address. */
export function secretsIn(name: string, value: string): string[] {
  const inner = [
    ...value.matchAll(/\b(?:Bearer|Basic|[Tt]oken) +([\w.~+/=-]{8,})/g),
    ...value.matchAll(/:\/\/[^\s/:@]*:([^\s/]+)@/g),
    ...value.matchAll(/^(https:\/\/(?:hooks\.slack\.com|discord\.com\/api\/webhooks)\/\S+)/g),
  ].map(([, secret = ""]) => secret);
  const pairs = [...value.matchAll(/(?:^|[\s?&;])([\w.-]{1,64})(?:=|: ?)(?!\/\/|Bearer |Basic )([^\s&;#]+)/g)];
  const named = pairs.flatMap(([, key = "", secret = ""]) => (isCredentialName(key) && !isPath(secret) ? secret : []));
  const parts = [...inner, ...named].flatMap((secret) => [secret, percentDecode(secret)]);
  return isCredentialName(name) && !isPath(value) ? [value, ...parts] : parts;
}

const inMap = (values: Record<string, string>): string[] =>
  Object.entries(values).flatMap(([name, value]) => secretsIn(name, value));

/** The secrets of the models and the tool servers, together with `others`. */
export function secretsOf(
  { server, models, servers }: Pick<Settings, "server" | "models" | "servers">,
  others: (string | undefined)[],
): string[] {
  const all = [
    ...others,
    ...[server, ...Object.values(models)].flatMap(({ apiKey, endpointUrl = "" }) => [
      apiKey,
      ...secretsIn("url", endpointUrl),
    ]),
    ...Object.values(models).flatMap(({ headers = {} }) => inMap(headers)),
    ...servers.flatMap(serverSecrets),
  ];
  return [...new Set(all.filter((secret): secret is string => Boolean(secret)))].sort();
}

function serverSecrets(server: ServerEntrySettings): (string | undefined)[] {
  if (server.type === "stdio") {
    const flagOf = (index: number): string => server.args[index - 1]?.match(/^--[\w-]+$/)?.[0] ?? "";
    const inArgs = server.args.flatMap((arg, index) => secretsIn(arg.startsWith("--") ? "" : flagOf(index), arg));
    return [...inMap(server.env), ...inArgs];
  }
  if (!("url" in server)) return [];
  const { oauth } = server;
  return [
    ...inMap(server.headers),
    ...secretsIn("url", server.url),
    oauth?.clientSecret,
    ...(oauth?.mode === "client" ? [oauth.privateKey] : []),
    ...(oauth?.mode === "exchange" ? [oauth.idp.clientSecret, oauth.idp.idToken] : []),
  ];
}

const SHORTEST_KEY = 16;

/** The keys of people's own tools. A short value may be a common word, set for another program that reads the file. */
export const keysIn = (variables: Record<string, string>): string[] =>
  inMap(variables).filter((value) => value.length >= SHORTEST_KEY);

/** Headers are how a trace collector's key is given, so they are masked. A short one names a tenant or the like. */
export const headerValuesIn = (otel: Record<string, string>): string[] =>
  Object.entries(otel)
    .filter(([name]) => name.endsWith("_HEADERS"))
    .flatMap(([, list]) => [...new URLSearchParams(list.replaceAll("+", "%2B").replaceAll(",", "&")).values()])
    .filter((value) => value.length >= SHORTEST_KEY);
