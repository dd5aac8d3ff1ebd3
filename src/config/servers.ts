import { MAKE_A_SECRET } from "./deployment.ts";
import { type Environment, readEnvFile, urlFault } from "./environment.ts";
import { resolvePath } from "./files.ts";
import type { Path, Problems, Report } from "./problems.ts";
import type { AgentFile, ServerEntry } from "./schema.ts";
import { nameFrom } from "./server-name.ts";
import type { OAuthSettings, ServerSettings } from "./settings.ts";

interface Context {
  folder: string;
  env: Environment;
  problems: Problems;
  report: Report;
}

const BUILT_IN: ServerEntry[] = [{ builtin: "files" }, { builtin: "browser" }];
const RESERVED = "builtin";

/** The keys that only some kinds of server have. */
const KEYS = {
  stdio: ["type", "command", "args", "env", "envFile", "cwd"],
  // Cursor's files often give a remote server an `env`, which has no effect there either.
  remote: ["type", "url", "headers", "oauth", "env"],
  files: [],
  browser: ["allowHosts", "executablePath"],
} satisfies Record<string, (keyof ServerEntry)[]>;

const OAUTH_KEYS = {
  user: ["clientMetadataUrl"],
  shared: ["clientMetadataUrl"],
  client: ["privateKey", "algorithm"],
  exchange: ["idp"],
};

/** The servers of every dialect in one form, each with a name of its own. */
export function readServers(file: AgentFile, context: Context): ServerSettings[] {
  const entries = listed(file).filter(({ entry }) => !entry.disabled);
  const taken = new Set([RESERVED]);
  for (const { entry, path } of entries) {
    const name = entry.name ?? entry.builtin;
    if (!name) continue;
    const what = name === RESERVED ? `is named "${name}", which is reserved` : `has the name "${name}" a second time`;
    if (taken.has(name)) context.report(path, what, 'Give it another "name".');
    taken.add(name);
  }
  return entries.flatMap(({ entry, path }) => {
    const report: Report = (key, what, remedy) => context.report([...path, ...key], what, remedy);
    const name = entry.name ?? entry.builtin ?? unused(nameFrom({ ...entry, args: entry.args?.map(String) }), taken);
    return readServer(name, entry, { ...context, report }) ?? [];
  });
}

function listed({ servers, mcpServers }: AgentFile): { entry: ServerEntry; path: Path }[] {
  const sections = Object.entries({ servers: servers ?? (mcpServers ? [] : BUILT_IN), mcpServers: mcpServers ?? [] });
  return sections.flatMap(([section, list]) =>
    Object.entries(list).map(([key, { config, ...own }]) => {
      const { options, ...nested } = config ?? {};
      const entry = { headers: options?.requestInit?.headers, ...nested, ...own };
      if (Array.isArray(list)) return { entry, path: [section, Number(key)] };
      return { entry: { name: key.replace(/[/*]/g, "-").trim() || undefined, ...entry }, path: [section, key] };
    }),
  );
}

function unused(base: string, taken: Set<string>): string {
  let name = base;
  for (let count = 2; taken.has(name); count++) name = `${base}-${count}`;
  taken.add(name);
  return name;
}

function readServer(name: string, entry: ServerEntry, context: Context): ServerSettings | undefined {
  const { folder, env, report } = context;
  const isRemote = entry.type ? entry.type !== "stdio" : !entry.command && entry.url;
  const kind = entry.builtin ?? (isRemote ? "remote" : "stdio");
  for (const key of strayKeys(entry, KEYS, kind)) report([key], `does not apply to a ${kind} server`, "Remove it.");
  const allowedTools = entry.allowedTools ?? entry.allowed_tools;
  const scope =
    entry.scope ?? ({ files: "channel", browser: "thread", stdio: "shared", remote: "shared" } as const)[kind];
  const common = { name, scope, ...(allowedTools && { allowedTools }) };
  if (kind === "files") return { ...common, type: kind };
  if (kind === "browser") {
    const program = env.get("BROWSER_PATH") ?? entry.executablePath;
    const executablePath = program && /^[.~]/.test(program) ? resolvePath(folder, program) : program;
    return { ...common, type: kind, allowHosts: entry.allowHosts?.map(asHost) ?? [], executablePath };
  }
  const { command, url } = entry;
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

/** The keys that are set, though only other kinds have them. */
function strayKeys(entry: Record<string, unknown>, keys: Record<string, string[]>, kind: string): string[] {
  const isSet = (value: unknown): boolean => value !== undefined && !["{}", "[]"].includes(JSON.stringify(value));
  return Object.values(keys)
    .flat()
    .filter((key) => isSet(entry[key]) && !keys[kind]?.includes(key));
}

/** A pasted address stands for its host and port. */
function asHost(entry: string): string {
  if (urlFault(entry)) return entry;
  const { hostname, port, protocol } = new URL(entry);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

const asText = (values: Record<string, unknown> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));

function readProcess(
  { args = [], env, envFile, cwd }: ServerEntry,
  { folder, problems, report }: Context,
): { args: string[]; env: Record<string, string>; cwd?: string } {
  const fromFile = envFile ? readEnvFile(resolvePath(folder, envFile), problems) : {};
  if (!fromFile) report(["envFile"], "names no file that can be read", "Give its path from the agent's folder.");
  return {
    args: args.map(String),
    env: { ...fromFile, ...asText(env) },
    cwd: !cwd || cwd.startsWith("${workspace}") ? cwd : resolvePath(folder, cwd),
  };
}

function readHeaders(entry: ServerEntry, report: Report): Record<string, string> {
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
  const { mode, clientId, clientSecret, privateKey, idp, clientMetadataUrl } = oauth;
  const need = (key: string, value: unknown, remedy = `The mode "${mode}" needs it.`): void => {
    if (!value) report(["oauth", key], "is missing", remedy);
  };
  for (const key of strayKeys(oauth, OAUTH_KEYS, mode)) {
    report(["oauth", key], `does not apply to the mode "${mode}"`, "Remove it.");
  }
  for (const [key, url] of Object.entries({ clientMetadataUrl, "idp.tokenUrl": idp?.tokenUrl })) {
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
