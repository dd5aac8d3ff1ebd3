import { mkdir } from "node:fs/promises";
import { humanIn, type Scope } from "../agent/scope.ts";
import { SignInNeeded, type Tool } from "../agent/tool.ts";
import { type Check, faultFrom, ok, warning } from "../lib/check.ts";
import { explain, explanation, ThreadlingError } from "../lib/errors.ts";
import { type Phrase, sentences } from "../lib/language.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { networkVariables } from "../lib/network.ts";
import type { Folders, Driver as PortDriver } from "../port/servers.ts";
import { type Catalog, catalogOf } from "./catalog.ts";
import { type ClientOptions, McpClient } from "./client.ts";
import { ServerHealth } from "./health.ts";
import { checkApi, isApi } from "./openapi/check.ts";
import { SERVER } from "./phrases.ts";
import { Pool } from "./pool.ts";
import type { CommonSettings, ServerSettings } from "./settings.ts";
import type { Accounts } from "./sign-in/accounts.ts";
import { prefixOf } from "./tools.ts";
import type { Connection } from "./transport/connection.ts";
import type { Bearer, Endpoint } from "./transport/session.ts";

const MAX_PROCESSES = 16;
const MAX_SESSIONS = 200;
const WORKSPACE = "${workspace}";

export interface ServerOptions {
  log: Log;
  secrets: readonly string[];
  /** The folder of servers whose scope is `shared`. */
  sharedWorkspace: string;
  /** The names of all the agent's servers, needed to give each server a unique tool prefix. */
  names: readonly string[];
}

/** People's sign-ins, or a token that needs no person. */
export type Auth = { accounts?: Accounts; bearer?: Bearer };

type View = { catalog?: Catalog; problem?: Phrase; starting: boolean; instance: Tool["instance"] };

type Driver = PortDriver<Endpoint>;

const usesWorkspace = (settings: Server["settings"] | ServerSettings): boolean =>
  "type" in settings &&
  settings.type === "stdio" &&
  [...settings.args, ...Object.values(settings.env), settings.cwd].some((text) => text?.includes(WORKSPACE));

export function driverFor(settings: ServerSettings): Driver {
  if (settings.type !== "stdio") return { maxClients: MAX_SESSIONS, endpoint: async () => settings };
  const { command, args, env, cwd } = settings;
  return {
    maxClients: MAX_PROCESSES,
    async endpoint({ own }) {
      const expand = (text: string): string => text.split(WORKSPACE).join(own);
      if (usesWorkspace(settings)) await mkdir(cwd?.includes(WORKSPACE) ? expand(cwd) : own, { recursive: true });
      const variables = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, expand(value)]));
      return {
        type: "stdio",
        command,
        args: args.map(expand),
        env: { ...networkVariables(), ...variables },
        cwd: cwd && expand(cwd),
      };
    },
  };
}

/** One entry of `servers`: picks the process or session that serves a task, and gets its tools. */
export class Server {
  readonly settings: CommonSettings;
  readonly driver: Driver;
  /** What its tools' names start with. */
  readonly prefix: string;
  readonly accounts?: Accounts;
  readonly health: ServerHealth;
  readonly #options: ServerOptions;
  readonly #bearer?: Bearer;
  /** Each channel, thread or account has a client of its own, in `#pool`. */
  readonly #isPooled: boolean;
  readonly #pool: Pool;
  /** Serves every call. If clients are pooled, it only lists the tools, without a sign-in, and then disconnects. */
  readonly #main: McpClient;

  constructor(settings: CommonSettings, driver: Driver, options: ServerOptions, { accounts, bearer }: Auth = {}) {
    this.settings = settings;
    this.driver = driver;
    this.prefix = prefixOf(settings.name, options.names);
    this.accounts = accounts;
    this.#options = { ...options, log: options.log.child({ server: settings.name }) };
    this.#bearer = accounts?.anonymous ?? bearer;
    this.#isPooled = settings.scope !== "shared" || accounts !== undefined;
    this.#pool = new Pool(driver.maxClients);
    const endpoint = (): Promise<Endpoint> => this.#endpoint(undefined, undefined, this.#isPooled);
    this.#main = new McpClient({
      ...this.#options,
      endpoint,
      listed: () => driver.tools?.().then((tools) => tools && catalogOf(tools)) ?? Promise.resolve(undefined),
      idleMs: this.#isPooled ? 0 : undefined,
    });
    const type = "type" in settings ? settings.type : "stdio";
    this.health = new ServerHealth(this.#main, {
      name: settings.name,
      isPooled: this.#isPooled,
      isProgram: type === "stdio",
      isApi: type === "openapi",
      withRemedy: (error) => this.#withRemedy(error),
    });
    void this.#main.start();
  }

  /** Why its last start failed. */
  get error(): Error | undefined {
    return this.#main.error;
  }

  get hasCatalog(): boolean {
    return this.#main.catalog !== undefined;
  }

  /** Waits for the first start. Resolves with its failure, if the tools could not be listed. */
  async awaitCatalog(): Promise<ThreadlingError | undefined> {
    if (!this.hasCatalog) await this.#main.start();
    return this.hasCatalog ? undefined : this.#withRemedy(this.error);
  }

  /** True if each replica has its own process or stream, which other replicas cannot reach. */
  get isLocal(): boolean {
    return !("type" in this.settings && this.settings.type === "http");
  }

  get listsOnlyAfterSignIn(): boolean {
    return this.error instanceof SignInNeeded;
  }

  /** What the server lists for this task, or else why it lists nothing. */
  async view(scope: Scope): Promise<View> {
    if (!this.listsOnlyAfterSignIn) await this.#main.refresh();
    const { owner, grant, key } = await this.#identify(scope);
    // An account may have tools of its own. One session lists them for all of its threads.
    const personal = grant ? this.#pool.take(grant, this.#pooledOptions(undefined, owner)) : undefined;
    await personal?.refresh();
    const running = this.#pool.peek(key);
    if (running?.catalog) await running.refresh();
    const catalog = running?.catalog ?? personal?.catalog ?? this.#main.catalog;
    const instance = this.settings.scope === "thread" ? () => this.#pool.peek(key)?.instance : undefined;
    const lister = running?.catalog ? running : (personal ?? this.#main);
    const { starting, error } = lister;
    return { catalog, instance, starting, problem: this.#problem(starting ? undefined : catalog, error) };
  }

  /** Runs the work on the connection that serves this task, started if need be. */
  async use<T>(scope: Scope, signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    if (!this.#isPooled) return this.health.watch(this.#main.use(signal, work), signal);
    const { owner, grant, key } = await this.#identify(scope);
    if (this.accounts && !owner) {
      const cause = `${this.settings.name} works on a person's own sign-in, and this task acts for no person.`;
      throw new ThreadlingError("no-person", cause, 'Start it from chat, or give the server "oauth": "shared".');
    }
    if (this.accounts && !grant) throw this.accounts.needed();
    return this.health.watch(this.#pool.use(key, this.#pooledOptions(scope, owner), signal, work), signal);
  }

  /** The folder that the server gets through `${workspace}`, if any. Any call may read or write any file there. */
  filesOf(scope: Scope): { workspace: string; paths: string[] } {
    const { workspace, own } = this.foldersOf(scope);
    return { workspace, paths: usesWorkspace(this.settings) ? [own] : [] };
  }

  foldersOf(scope: Scope | undefined): Folders {
    const { sharedWorkspace } = this.#options;
    if (!scope || this.settings.scope === "shared") return { workspace: sharedWorkspace, own: sharedWorkspace };
    const { workspace, threadWorkspace } = scope;
    return { workspace, own: this.settings.scope === "thread" ? threadWorkspace : workspace };
  }

  async check(): Promise<Check> {
    const failure = await this.awaitCatalog();
    const { catalog, error } = this.#main;
    const name = `Tool server ${this.settings.name}`;
    if (this.listsOnlyAfterSignIn) return ok(name, "It answers, and lists its tools after a sign-in.");
    if (!catalog) return faultFrom(name, failure);
    const ofApi = isApi(this.settings) && (await checkApi(this.settings, catalog));
    if (ofApi) return ofApi;
    const misspelt = !this.accounts && checkAllowed(this.settings, (allowed) => hasTool(catalog, allowed));
    if (misspelt) return misspelt;
    const problem = this.#problem(catalog, error);
    return problem ? warning(name, String(problem)) : ok(name, `${catalog.tools.length} tools`);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#main.stop(), this.#pool.stop()]);
    this.#bearer?.stop?.();
  }

  /** Whose account a task uses, the id of that sign-in, and the key of the task's client in the pool. */
  async #identify(scope: Scope): Promise<{ owner?: string; grant?: string; key: string }> {
    const { accounts } = this;
    const owner = accounts?.shared || humanIn(scope) ? accounts?.ownerOf(scope.place, scope.person) : undefined;
    const grant = owner && (await accounts?.grantOf(owner));
    const sharers = { shared: "", channel: scope.workspace, thread: scope.thread }[this.settings.scope];
    return { owner, grant, key: (grant ?? "") + sharers };
  }

  #pooledOptions(scope: Scope | undefined, owner: string | undefined): ClientOptions {
    const bearer = owner ? this.accounts?.bearerOf(owner) : undefined;
    return {
      ...this.#options,
      endpoint: () => this.#endpoint(scope, bearer, false),
      idleMs: LIMITS.idleServerMs,
      reserveMs: this.driver.reserveMs ?? SECOND,
      knownCatalog: this.#main.catalog,
    };
  }

  async #endpoint(scope: Scope | undefined, bearer: Bearer | undefined, listsOnly: boolean): Promise<Endpoint> {
    const endpoint = await this.driver.endpoint(this.foldersOf(scope), listsOnly);
    return endpoint.type === "stdio" ? endpoint : { ...endpoint, bearer: bearer ?? this.#bearer };
  }

  #problem(catalog: Catalog | undefined, error: Error | undefined): Phrase | undefined {
    const { name } = this.settings;
    if (catalog?.cut) return SERVER.tooManyTools({ server: name, count: LIMITS.toolsPerServer });
    if (catalog || error instanceof SignInNeeded) return undefined;
    if (!error) return SERVER.starting({ server: name });
    return sentences(SERVER.unavailable({ server: name }), explanation(this.#withRemedy(error)));
  }

  #withRemedy(error: unknown): ThreadlingError {
    if (error instanceof ThreadlingError) return error;
    const keys = isApi(this.settings)
      ? { keys: '"openapi", "url"', last: '"headers"' }
      : "url" in this.settings
        ? { keys: '"url", "headers"', last: '"oauth"' }
        : { keys: '"command", "args"', last: '"env"' };
    const remedy = SERVER.checkKeys(keys);
    return new ThreadlingError("tool-server", explain(error).replace(/\.?$/, "."), remedy);
  }
}

const hasTool = (catalog: Catalog, name: string): boolean =>
  catalog.tools.some((tool) => tool.name === name) || (catalog.hasResources && /^(list|read)_resources?$/.test(name));

/** A warning if `allowedTools` names a tool that the server lacks. */
export function checkAllowed(
  { name, allowedTools = [] }: CommonSettings,
  has: (tool: string) => boolean,
): Check | undefined {
  const missing = allowedTools.filter((allowed) => !has(allowed));
  const remedy = "Correct its list of allowed tools in agent.json.";
  return missing.length
    ? warning(`Tool server ${name}`, `It has no tool named ${missing.join(", ")}.`, remedy)
    : undefined;
}
