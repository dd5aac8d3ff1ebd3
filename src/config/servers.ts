import { isIP } from "node:net";
import { below, MAKE_A_SECRET, type Path, type Report, urlFault } from "../lib/report.ts";
import { isCredentialName } from "../lib/secrets.ts";
import { resolvePath } from "../lib/text-file.ts";
import type { Api, OAuthSettings, ServerEntrySettings } from "../mcp/settings.ts";
import type { OptionsContext } from "../port/options.ts";
import type { Environment } from "./environment.ts";
import { type BuiltinServers, specOf } from "./plugin-options.ts";
import { type AgentFile, keysOfServer, type ServerEntry } from "./schema.ts";

interface Context extends OptionsContext {
  builtins: BuiltinServers;
  /** Relative paths start here. */
  folder: string;
  env: Environment;
  readEnvFile(path: string): Record<string, string> | undefined;
}

const RESERVED = "builtin";

/** The keys that only some kinds of server have. */
const KEYS = {
  stdio: ["type", "command", "args", "env", "envFile", "cwd"],
  // Cursor's files often give a remote server an `env`, which has no effect there either.
  remote: ["type", "url", "headers", "oauth", "env"],
  OpenAPI: ["openapi", "url", "headers"],
} satisfies Record<string, (keyof ServerEntry)[]>;

const OAUTH_KEYS = {
  user: ["clientMetadataUrl"],
  shared: ["clientMetadataUrl"],
  client: ["privateKey", "algorithm"],
  exchange: ["idp"],
};

/** Normalises the server entries of every MCP client's format, and gives each a unique name. */
export function readServers(file: AgentFile, context: Context): ServerEntrySettings[] {
  const entries = serverEntries(file, context.builtins.defaults);
  const taken = new Set([RESERVED]);
  for (const { entry, path } of entries) {
    const name = entry.name ?? entry.builtin;
    if (!name) continue;
    const what = name === RESERVED ? `is named "${name}", which is reserved` : `has the name "${name}" a second time`;
    if (taken.has(name)) context.report(path, what, 'Give it another "name".');
    taken.add(name);
  }
  return entries.flatMap(({ entry, path }) => {
    const name = entry.name ?? entry.builtin ?? unused(nameFrom(entry), taken);
    return readServer(name, entry, { ...context, report: below(context.report, path) }) ?? [];
  });
}

/** The files and folders of the servers' programs, which may hold their secrets. */
export const listServerFiles = (file: AgentFile, folder: string): string[] =>
  serverEntries(file)
    .flatMap(({ entry }) => [entry.envFile ?? [], entry.cwd ?? []].flat())
    .map((path) => resolvePath(folder, path));

/** The servers that are switched on, each with its path in the file. */
export function serverEntries(
  { servers, mcpServers }: AgentFile,
  defaults: string[] = [],
): { entry: ServerEntry; path: Path }[] {
  const builtIn = defaults.map((builtin): ServerEntry => ({ builtin }));
  const sections = Object.entries({ servers: servers ?? (mcpServers ? [] : builtIn), mcpServers: mcpServers ?? [] });
  return sections.flatMap(([section, list]) =>
    Object.entries(list).flatMap(([key, { config, ...own }]): { entry: ServerEntry; path: Path }[] => {
      if (own.disabled) return [];
      const { options, ...nested } = config ?? {};
      const entry = { headers: options?.requestInit?.headers, ...nested, ...own };
      if (Array.isArray(list)) return [{ entry, path: [section, Number(key)] }];
      return [{ entry: { name: key.replace(/[/*]/g, "-").trim() || undefined, ...entry }, path: [section, key] }];
    }),
  );
}

function unused(base: string, taken: Set<string>): string {
  let name = base;
  for (let count = 2; taken.has(name); count++) name = `${base}-${count}`;
  taken.add(name);
  return name;
}

function readServer(name: string, entry: ServerEntry, context: Context): ServerEntrySettings | undefined {
  const { builtins, report } = context;
  const isRemote = entry.type ? entry.type !== "stdio" : !entry.command && entry.url;
  const kind = entry.builtin ?? (entry.openapi ? "OpenAPI" : isRemote ? "remote" : "stdio");
  const ownKeys = Object.entries(builtins.all).map(([builtin, plugin]) => [builtin, Object.keys(keysOfServer(plugin))]);
  const keys: Record<string, string[]> = { ...KEYS, ...Object.fromEntries(ownKeys) };
  const stray = `does not apply to ${kind === "OpenAPI" ? "an" : "a"} ${kind} server`;
  for (const key of strayKeys(entry, keys, kind)) report([key], stray, "Remove it.");
  const allowedTools = entry.allowedTools ?? entry.allowed_tools;
  const common = { name, scope: entry.scope ?? "shared", ...(allowedTools && { allowedTools }) };
  const plugin = builtins.all[kind];
  if (plugin) {
    const own = Object.fromEntries(Object.entries(entry).filter(([key]) => keys[kind]?.includes(key)));
    const written = { ...own, name, ...(entry.scope && { scope: entry.scope }) };
    const options = { ...written, ...Object(specOf(plugin).read?.(written, context)) };
    return { ...common, scope: options.scope ?? "channel", type: "builtin", builtin: kind, plugin, options };
  }
  const { command, url, openapi } = entry;
  // An API has no process or session that a scope could divide.
  if (openapi && common.scope !== "shared") report(["scope"], stray, "Remove it.");
  if (openapi) return { ...common, ...readApi(openapi, entry, context) };
  if (kind === "stdio" && command) return { ...common, type: kind, command, ...readProcess(entry, context) };
  if (kind === "remote" && url) {
    const fault = urlFault(url);
    if (fault) report(["url"], ...fault);
    const type = entry.type === "sse" ? "sse" : "http";
    return { ...common, type, url, headers: readHeaders(entry, report), oauth: readOAuth(entry, context) };
  }
  report([isRemote ? "url" : "command"], "is missing", 'A server needs a "command", a "url" or "builtin".');
  return undefined;
}

/** The keys that are set but belong only to other kinds. */
function strayKeys(entry: Record<string, unknown>, keys: Record<string, string[]>, kind: string): string[] {
  const isSet = (value: unknown): boolean => value !== undefined && !["{}", "[]"].includes(JSON.stringify(value));
  return Object.values(keys)
    .flat()
    .filter((key) => isSet(entry[key]) && !keys[kind]?.includes(key));
}

const asText = (values: Record<string, unknown> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));

function readProcess(
  { args = [], env, envFile, cwd }: ServerEntry,
  { folder, readEnvFile, report }: Context,
): { args: string[]; env: Record<string, string>; cwd?: string } {
  const fromFile = envFile ? readEnvFile(resolvePath(folder, envFile)) : {};
  if (!fromFile) report(["envFile"], "names no file that can be read", "Give its path from the agent's folder.");
  return {
    args: args.map(String),
    env: { ...fromFile, ...asText(env) },
    cwd: !cwd || cwd.startsWith("${workspace}") ? cwd : resolvePath(folder, cwd),
  };
}

function readApi(document: string, entry: ServerEntry, { folder, report }: Context): Api {
  const { url = "" } = entry;
  const isAddress = /^[a-z]+:\/\//i.test(document);
  const documentFault = isAddress && urlFault(document);
  if (documentFault) report(["openapi"], ...documentFault);
  const fault = urlFault(url);
  const remedy = `Give the API's base address, such as "https://example.com/api". The document's "servers" are not used.`;
  if (!url) report(["url"], "is missing", remedy);
  else if (fault) report(["url"], ...fault);
  const openapi = isAddress ? document : resolvePath(folder, document);
  return { type: "openapi", openapi, url, headers: readHeaders(entry, report) };
}

export function readHeaders(entry: Pick<ServerEntry, "headers">, report: Report): Record<string, string> {
  const headers = asText(entry.headers);
  for (const [name, value] of Object.entries(headers)) {
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t -~\u00a1-\u00ff]*$/.test(value)) continue;
    report(["headers", name], "is not a valid HTTP header", "Remove any line break or stray character.");
  }
  return headers;
}

function readOAuth(entry: ServerEntry, { env, report }: Context): OAuthSettings | undefined {
  if (!entry.oauth) return undefined;
  const { callbackPort: _, ...given } = typeof entry.oauth === "string" ? { mode: entry.oauth } : entry.oauth;
  const oauth = { ...given, mode: given.mode ?? "user" };
  const { mode, clientId, clientSecret, privateKey, idp, clientMetadataUrl, issuer } = oauth;
  const need = (key: string, value: unknown, remedy = `The mode "${mode}" needs it.`): void => {
    if (!value) report(["oauth", key], "is missing", remedy);
  };
  for (const key of strayKeys(oauth, OAUTH_KEYS, mode)) {
    report(["oauth", key], `does not apply to the mode "${mode}"`, "Remove it.");
  }
  for (const [key, url] of Object.entries({ clientMetadataUrl, issuer, "idp.tokenUrl": idp?.tokenUrl })) {
    const fault = url && urlFault(url);
    if (fault) report(["oauth", key], ...fault);
  }
  if (mode === "client" || mode === "exchange" || clientSecret) need("clientId", clientId);
  if (mode === "client") need("clientSecret", clientSecret ?? privateKey, 'Give it, or a "privateKey".');
  if (mode === "exchange") need("idp", idp);
  if ((mode === "user" || mode === "shared") && !env.get("SECRET_KEY")) {
    report(["oauth"], "needs SECRET_KEY in .env, to encrypt the tokens that it stores", MAKE_A_SECRET);
  }
  return oauth as OAuthSettings;
}

const RUNNERS = /^(npx|npm|pnpm|pnpx|yarn|bunx?|node|tsx|deno|uvx?|pipx|python[\d.]*|py|docker|podman|cmd|java|go)$/;
const RUNNER_WORDS = /^(run|dlx|exec|x|tool|\/c)$/;
const FLAGS_WITH_VALUE = /^(-[evpwu]|--(env|env-file|volume|mount|name|network|import|require|with|python|from))$/;
const GENERIC = /^(mcp|servers?|modelcontextprotocol|index|main|cli|dist|build|src|lib|bin|www|api)$/;

/** A name for a server that has none, from its package, script or host. It does not change with the version. */
export function nameFrom({ command = "", args = [], url }: ServerEntry): string {
  const source = url ?? programIn([command, ...args.map(String)]);
  const candidates = /^https?:/.test(source) && URL.canParse(source) ? hostParts(source) : pathParts(source);
  const wordsOf = (part: string): string[] =>
    part.split(/[^a-z\d]+/).filter((word) => word !== "" && !GENERIC.test(word));
  const names = candidates.map((part) => wordsOf(part.toLowerCase()).join("-").slice(0, 32));
  return names.find(Boolean) ?? "server";
}

function programIn(words: string[]): string {
  const isValue = (flag = ""): boolean =>
    FLAGS_WITH_VALUE.test(flag) || (/^-[^=]+$/.test(flag) && isCredentialName(flag));
  const isRunner = (word: string): boolean => RUNNERS.test(pathParts(word)[0] ?? "") || RUNNER_WORDS.test(word);
  const [program = "", ...rest] = words.filter(
    (word, index) => !word.startsWith("-") && !isRunner(word) && !isValue(words[index - 1]),
  );
  // mcp-remote is only a proxy, so the name comes from the address that it is given.
  return /^mcp-remote(@|$)/.test(program) ? (rest[0] ?? program) : program;
}

/** Last part first, without version or extension. */
const pathParts = (path: string): string[] =>
  path
    .split(/[\\/]/)
    .map((part) => part.replace(/(?<=.)(@|==|:).*$|\.([cm]?[jt]s|py|sh|jar|exe|cmd)$/, ""))
    .reverse();

function hostParts(url: string): string[] {
  const { hostname } = new URL(url);
  return isIP(hostname) || hostname.startsWith("[") || hostname === "localhost" ? ["local"] : hostname.split(".");
}
