import { secretsIn } from "../lib/secrets.ts";
import type { ServerEntrySettings } from "../mcp/settings.ts";
import { specOf } from "./plugin-options.ts";
import type { Settings } from "./settings.ts";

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

/** The flag whose value is the argument at `index`, such as `--token`. Empty if there is none. */
export const flagOf = (args: string[], index: number): string =>
  (!args[index]?.startsWith("--") && args[index - 1]?.match(/^--[\w-]+$/)?.[0]) || "";

function serverSecrets(server: ServerEntrySettings): (string | undefined)[] {
  if (server.type === "stdio") {
    const inArgs = server.args.flatMap((arg, index) => secretsIn(flagOf(server.args, index), arg));
    return [...inMap(server.env), ...inArgs];
  }
  if (server.type === "builtin") return specOf(server.plugin).secrets?.(server.options) ?? [];
  const inRequests = [...inMap(server.headers), ...secretsIn("url", server.url)];
  if (server.type === "openapi") return [...inRequests, ...secretsIn("url", server.openapi)];
  const { oauth } = server;
  return [
    ...inRequests,
    oauth?.clientSecret,
    ...(oauth?.mode === "client" ? [oauth.privateKey] : []),
    ...(oauth?.mode === "exchange" ? [oauth.idp.clientSecret, oauth.idp.idToken] : []),
  ];
}

const SHORTEST_KEY = 16;

/** The secrets among the variables for users' own tools. Short values are skipped, since they may be common words. */
export const keysIn = (variables: Record<string, string>): string[] =>
  inMap(variables).filter((value) => value.length >= SHORTEST_KEY);

/** The secrets in a plug-in's options, at any depth. */
export function keysInOptions(options: unknown, name = ""): string[] {
  if (typeof options === "string") return keysIn({ [name]: options });
  const entries = Object.entries(Object(options));
  return entries.flatMap(([key, value]) => keysInOptions(value, Array.isArray(options) ? name : key));
}
