// The entries of `servers`, as one plug-in. A call goes from tools.ts through call.ts, tasks.ts, server.ts and
// client.ts to transport/.
import { isDeepStrictEqual } from "node:util";
import type { Person, Place, Scope } from "../agent/scope.ts";
import type { Tool, ToolContext, Toolkit } from "../agent/tool.ts";
import { fixedPrompt, joinKits, whenStarted } from "../agent/toolkit.ts";
import type { Check } from "../lib/check.ts";
import { problemOf, ThreadlingError } from "../lib/errors.ts";
import type { Route } from "../lib/http.ts";
import { idFrom } from "../lib/ids.ts";
import type { Host } from "../port/host.ts";
import type { Plugin } from "../port/plugin.ts";
import type { Connection, Driver, LaunchedServer, Prompts, Servers, Sharing } from "../port/servers.ts";
import { mountBuiltin } from "./builtin.ts";
import { type IsDenied, promptsOf } from "./prompts.ts";
import { Running, type ServerPlugin, type SuccessorOf } from "./running.ts";
import { driverFor, Server, type ServerOptions } from "./server.ts";
import type { ServerEntrySettings } from "./settings.ts";
import type { Accounts } from "./sign-in/accounts.ts";
import { createAuth, type SignInOptions } from "./sign-in/auth.ts";
import { SignIns } from "./sign-in/links.ts";
import { prefixOf, toolkitOf } from "./tools.ts";

export interface ToolServersOptions extends Omit<ServerOptions, "names"> {
  /** Creates the host for a built-in server with these options. */
  hostFor(options: unknown): Host;
  isDenied?: IsDenied;
  signIn?: SignInOptions;
}

/** The agent uses this as a `Plugin`, and plug-ins use it as `host.servers`. */
export class ToolServers implements Plugin, Servers {
  readonly name = "servers";
  readonly prompts: Prompts;
  readonly signIns: SignIns;
  readonly #given: ToolServersOptions;
  /** The current servers, plus those that are still stopping or that a reload is still starting. */
  readonly #alive = new Set<Running>();
  #current: Running[] = [];
  #options: ServerOptions;

  constructor(given: ToolServersOptions) {
    this.#given = given;
    this.#options = { ...given, names: [] };
    this.prompts = promptsOf(
      (scope) => this.#servedTo(scope).flatMap(({ plugin }) => plugin.server ?? []),
      given.isDenied,
    );
    this.signIns = new SignIns(() => this.#accounts, given.signIn, given.secrets, given.log);
  }

  /** Returns at once. The servers connect in the background. */
  open(entries: ServerEntrySettings[]): void {
    this.#current = this.#launchAll(entries, this.#given.secrets);
  }

  async start(): Promise<void> {
    await Promise.all(this.#current.map((one) => one.start()));
  }

  /**
   * Keeps unchanged servers and starts new ones. Removed servers stop in the background, after their running calls.
   * After a rejection nothing has changed. One update must end before the next begins.
   */
  async update(entries: ServerEntrySettings[], secrets = this.#given.secrets): Promise<void> {
    const before = this.#current;
    const next = this.#launchAll(entries, secrets);
    try {
      await Promise.all(next.map((one) => before.includes(one) || one.start()));
      await Promise.all(next.map((one) => assertApiKeepsTools(one, before)));
      this.#current = next;
    } finally {
      for (const one of [...before, ...next]) if (!this.#current.includes(one)) this.#retire(one);
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#alive].map((one) => one.stop()));
  }

  readonly tools = async (scope: Scope): Promise<Toolkit> =>
    joinKits(await Promise.all(this.#servedTo(scope).map((one) => one.kit(scope))));

  readonly prompt = (scope: Scope): Promise<string> =>
    fixedPrompt(
      this.#servedTo(scope).map(({ plugin }) => plugin),
      scope,
    );

  /** The sign-in routes, served only while a server uses personal or shared OAuth. */
  get routes(): Route[] {
    return this.needSignIn ? this.signIns.routes : [];
  }

  async check(): Promise<Check[]> {
    return (await Promise.all(this.#current.map(({ plugin }) => plugin.check?.() ?? []))).flat();
  }

  /** The last known health of each entry. A server that is still starting has no finding. */
  get findings(): Check[] {
    return this.#current.flatMap(({ plugin }) => plugin.health.finding ?? []);
  }

  /** Probes the servers that are due or, with `now`, all of them. Never rejects. */
  async probe({ now = false } = {}): Promise<void> {
    await Promise.all(this.#current.map(({ plugin }) => plugin.health.probe(now)));
  }

  offering(builtin: string, tool: string): string[] {
    return this.#current.flatMap(({ entry }) =>
      entry.type === "builtin" && entry.builtin === builtin && (entry.allowedTools?.includes(tool) ?? true)
        ? entry.name
        : [],
    );
  }

  get needSignIn(): boolean {
    return this.#accounts.length > 0;
  }

  connections(place: Place, person: Person): Promise<Connection[]> {
    const connections = this.#accounts.map(async (accounts): Promise<Connection> => {
      const { name: server, shared } = accounts;
      const owner = accounts.ownerOf(place, person);
      const connected = Boolean(await accounts.grantOf(owner));
      return { server, id: idFrom(server, owner), shared, connected, disconnect: () => accounts.disconnect(owner) };
    });
    return Promise.all(connections);
  }

  launch(name: string, scope: Sharing, driver: Driver): LaunchedServer {
    const server = new Server({ name, scope }, driver, this.#options);
    return {
      tools: (scope) => toolkitOf(server, scope),
      foldersOf: (scope) => server.foldersOf(scope),
      get error() {
        return server.error;
      },
      check: () => server.check(),
      stop: () => server.stop(),
    };
  }

  get #accounts(): Accounts[] {
    return this.#current.flatMap(({ plugin }) => plugin.server?.accounts ?? []);
  }

  /** A named agent may have only some of the servers. */
  #servedTo({ servers }: Scope): Running[] {
    return this.#current.filter(({ entry }) => servers?.includes(entry.name) ?? true);
  }

  #launchAll(entries: ServerEntrySettings[], secrets: readonly string[]): Running[] {
    const options = { ...this.#given, secrets, names: entries.map(({ name }) => name) };
    this.#options = options;
    // Every entry is checked before any starts.
    const starts = entries.map((entry) => {
      const prefix = prefixOf(entry.name, options.names);
      const kept = this.#current.find((one) => one.prefix === prefix && isDeepStrictEqual(one.entry, entry));
      // An API's document may have changed, and it has no process or session to keep.
      if (kept && entry.type !== "openapi") return () => kept;
      const create = this.#prepare(entry, options);
      return () => new Running(entry, prefix, create(), this.#findSuccessor);
    });
    const launched = starts.map((start) => start());
    for (const one of launched) this.#alive.add(one);
    return launched;
  }

  /** Throws if the entry is invalid. Returns the function that starts the server. */
  #prepare(entry: ServerEntrySettings, options: ServerOptions): () => ServerPlugin {
    if (entry.type === "builtin") return () => mountBuiltin(entry, this.#given.hostFor(entry.options), options);
    const auth = createAuth(entry, this.#given.signIn);
    return () => {
      const server = new Server(entry, driverFor(entry), options, auth);
      const check = async (): Promise<Check[]> => [await server.check()];
      const { health } = server;
      return {
        name: entry.name,
        server,
        health,
        tools: (scope) => toolkitOf(server, scope),
        check,
        stop: () => server.stop(),
      };
    };
  }

  readonly #findSuccessor: SuccessorOf = async ({ id, readOnly }: Tool, context: ToolContext) => {
    const isSame = (tool: Tool): boolean => tool.id === id && tool.readOnly === readOnly;
    return (await whenStarted(() => this.tools(context), context.signal, isSame)).tools.find(isSame);
  };

  #retire(one: Running): void {
    void one
      .retire()
      .catch((error: unknown) => this.#given.log.warn(problemOf(error), "Tool server could not stop"))
      .finally(() => this.#alive.delete(one));
  }
}

/** An OpenAPI document is part of the settings, so a reload that would cost a working API its tools must fail. */
async function assertApiKeepsTools({ entry, plugin }: Running, before: Running[]): Promise<void> {
  const wasWorking = before.some((old) => old.entry.name === entry.name && old.plugin.server?.hasCatalog);
  const failure = entry.type === "openapi" && wasWorking && (await plugin.server?.awaitCatalog());
  if (failure) throw new ThreadlingError("settings", `Tool server ${entry.name}: ${failure.message}`, failure.remedy);
}
