import { ownerOf, SignInNeeded, TEAM, type Tool } from "../../agent/toolbox.ts";
import { type Scope } from "../../agent/scope.ts";
import { channelKey } from "../../bot/place.ts";
import { channelWorkspace, sharedWorkspace, threadWorkspace } from "../../bot/place.ts";
import type { ServerSettings } from "../../config/settings.ts";
import { type Check, fault, ok, warning } from "../../util/check.ts";
import { explain, hasCode, ThreadlingError } from "../../util/errors.ts";
import { LIMITS, SECOND } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import type { Accounts } from "../sign-in/accounts.ts";
import type { Connection } from "../wire/connection.ts";
import type { Bearer } from "../wire/session.ts";
import type { Catalog } from "./catalog.ts";
import { Link, type LinkOptions } from "./link.ts";
import { Pool } from "./pool.ts";
import { type Folders, NO_BROWSER, type Profile } from "./profile.ts";

/** Long enough that a process does not lose its place between two calls of one step. */
const KEEP_MS = SECOND;

export interface ServerOptions {
  settings: ServerSettings;
  profile: Profile;
  /** What its tools' names start with. */
  prefix: string;
  dataDir: string;
  secrets: readonly string[];
  log: Log;
  /** For a server that people sign in to. */
  accounts?: Accounts;
  /** For one that the bot has credentials of its own for. */
  bearer?: Bearer;
}

/** A server as one task sees it. */
interface View {
  catalog?: Catalog;
  /** It lists its tools only after a sign-in. */
  locked: boolean;
  starting: boolean;
  problem?: string;
  instance: Tool["instance"];
}

/** One entry of `servers`: which of its processes or sessions serves a task, and what it offers there. */
export class Server {
  readonly settings: ServerSettings;
  readonly profile: Profile;
  readonly prefix: string;
  readonly accounts?: Accounts;
  readonly #options: ServerOptions;
  /** Serves everyone where the server is shared. Otherwise it only reads the list, as nobody, and ends. */
  readonly #base: Link;
  readonly #pool: Pool;

  constructor(options: ServerOptions) {
    this.#options = options;
    this.settings = options.settings;
    this.profile = options.profile;
    this.prefix = options.prefix;
    this.accounts = options.accounts;
    this.#pool = new Pool(this.profile.places);
    const bearer = this.accounts?.anonymous ?? options.bearer;
    const idleMs = this.#isPooled ? 0 : undefined;
    this.#base = new Link({ ...this.#linkOptions(undefined, bearer, this.#isPooled), idleMs });
    void this.#base.start();
  }

  get #isPooled(): boolean {
    return this.settings.scope !== "shared" || this.accounts !== undefined;
  }

  get #isLocked(): boolean {
    return this.#base.error instanceof SignInNeeded;
  }

  async view(scope: Scope): Promise<View> {
    if (!this.#isLocked) await this.#base.look();
    const owner = this.#ownerIn(scope);
    const grant = owner && (await this.accounts?.grantOf(owner));
    // A person's list is theirs alone, and is read without a session for each of their threads.
    const personal = grant ? this.#pool.take(grant, this.#pooled(undefined, owner)) : undefined;
    await personal?.look();
    const key = this.#keyOf(scope, grant);
    const running = this.#pool.peek(key);
    if (running?.catalog) await running.look();
    const catalog = running?.catalog ?? personal?.catalog ?? this.#base.catalog;
    const instance = this.settings.scope === "thread" ? () => this.#pool.peek(key)?.instance : undefined;
    const starting = !catalog && !this.#base.error;
    return {
      catalog,
      instance,
      starting,
      locked: this.#isLocked,
      problem: this.#problem(catalog, personal ?? this.#base),
    };
  }

  /** Runs the work on the connection that serves this task, started if need be. */
  async use<T>(scope: Scope, signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    if (!this.#isPooled) return this.#base.use(signal, work);
    const owner = this.#ownerIn(scope);
    if (this.accounts && !owner) {
      const cause = `${this.settings.name} works on a person's own sign-in, and this task acts for no person.`;
      throw new ThreadlingError("no-person", cause, 'Start it from chat, or give the server "oauth": "shared".');
    }
    const grant = owner && (await this.accounts?.grantOf(owner));
    if (this.accounts && !grant) throw this.accounts.needed();
    return this.#pool.use(this.#keyOf(scope, grant), this.#pooled(scope, owner), signal, (link) =>
      link.use(signal, work),
    );
  }

  foldersOf(scope: Scope | undefined): Folders {
    const { dataDir } = this.#options;
    if (!scope || this.settings.scope === "shared") {
      return { own: sharedWorkspace(dataDir), room: sharedWorkspace(dataDir) };
    }
    const room = channelWorkspace(dataDir, scope.place);
    return { own: this.settings.scope === "thread" ? threadWorkspace(dataDir, scope.place, scope.thread) : room, room };
  }

  async check(): Promise<Check> {
    if (!this.#base.catalog) await this.#base.start();
    const { catalog, error } = this.#base;
    const name = `Tool server ${this.settings.name}`;
    if (this.#isLocked) return ok(name, "It answers, and lists its tools after a sign-in.");
    if (!catalog) {
      const { message, remedy } = this.#fault(error);
      return (hasCode(error, NO_BROWSER) ? warning : fault)(name, message, remedy);
    }
    const missing = this.settings.allowedTools?.filter((allowed) => !offers(catalog, allowed)) ?? [];
    if (missing.length > 0 && !this.accounts) {
      const detail = `It has no tool named ${missing.join(", ")}.`;
      return warning(name, detail, "Correct its list of allowed tools in agent.json.");
    }
    const problem = this.#problem(catalog, this.#base);
    return problem ? warning(name, problem) : ok(name, `${catalog.tools.length} tools`);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#base.end(), this.#pool.end()]);
    await this.profile.stop?.();
  }

  #ownerIn({ place, person }: Scope): string | undefined {
    if (!this.accounts) return undefined;
    return this.accounts.shared ? TEAM : person && ownerOf(place, person);
  }

  #keyOf(scope: Scope, grant = ""): string {
    return grant + { shared: "", channel: channelKey(scope.place), thread: scope.thread }[this.settings.scope];
  }

  #pooled(scope: Scope | undefined, owner: string | undefined): LinkOptions {
    const bearer = owner ? this.accounts?.bearerOf(owner) : this.#options.bearer;
    return {
      ...this.#linkOptions(scope, bearer),
      idleMs: LIMITS.idleServerMs,
      keepMs: this.profile.keepMs ?? KEEP_MS,
      twin: this.#base.catalog,
    };
  }

  #linkOptions(scope: Scope | undefined, bearer: Bearer | undefined, listsOnly = false): LinkOptions {
    const { secrets, log } = this.#options;
    const endpoint: LinkOptions["endpoint"] = async () => ({
      ...(await this.profile.endpoint(this.foldersOf(scope), listsOnly)),
      bearer,
    });
    return { endpoint, secrets, log };
  }

  #problem(catalog: Catalog | undefined, { error }: Link): string | undefined {
    const { name } = this.settings;
    if (catalog?.cut) return `${name} has more than ${LIMITS.toolsPerServer} tools; the rest are left out.`;
    if (catalog || error instanceof SignInNeeded) return undefined;
    return error ? `${name} is not available. ${explain(this.#fault(error))}` : `${name} is still starting.`;
  }

  #fault(error: unknown): ThreadlingError {
    if (error instanceof ThreadlingError) return error;
    const keys = "url" in this.settings ? '"url", "headers" and "oauth"' : '"command", "args" and "env"';
    return new ThreadlingError("tool-server", explain(error).replace(/\.?$/, "."), `Check its ${keys} in agent.json.`);
  }
}

const offers = (catalog: Catalog, name: string): boolean =>
  catalog.tools.some((tool) => tool.name === name) || (catalog.hasResources && /^(list|read)_resources?$/.test(name));
