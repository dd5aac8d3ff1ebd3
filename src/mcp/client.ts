// Decides when the connection to a server opens, is retried and closes.
import { SignInNeeded } from "../agent/tool.ts";
import { problemOf } from "../lib/errors.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { unlessAborted, within } from "../lib/time.ts";
import { type Catalog, readCatalog } from "./catalog.ts";
import { Connection } from "./transport/connection.ts";
import { type Endpoint, SessionExpired } from "./transport/session.ts";

/** `npx` may have to download the server first. */
const START_TIMEOUT_MS = MINUTE;
/** How long `refresh` waits for a first list of tools, counted from the first try. The agent's loop may wait longer. */
const FIRST_WAIT_MS = SECOND;
/** How long a step waits for a changed list, or for another try at a server that had failed. */
const LATER_WAIT_MS = 2 * SECOND;
const LONGEST_BACKOFF_MS = MINUTE;
export const STOPPED = "The agent is shutting down.";

export type Use<T> = (connection: Connection) => Promise<T>;

export interface ClientOptions {
  endpoint(): Promise<Endpoint>;
  /** Supplies a saved catalog, so that `start` need not connect. */
  listed?(): Promise<Catalog | undefined>;
  secrets: readonly string[];
  log: Log;
  /** The connection closes after this long without use. By default it stays open. */
  idleMs?: number;
  /** The client stays `busy` for this long after a call, so that the pool does not evict it between two calls. */
  reserveMs?: number;
  /** Used in place of an equal catalog, so that clients share the tools made from it. */
  knownCatalog?: Catalog;
  onIdle?(): void;
}

/** Connects on demand, with a backoff after failures. It remembers the catalog while it is disconnected. */
export class McpClient {
  catalog?: Catalog;
  /** Why the last start failed. */
  error?: Error;
  readonly #options: ClientOptions;
  readonly #waitUntil = performance.now() + FIRST_WAIT_MS;
  readonly #stopped = new AbortController();
  /** Every open connection. A connection whose session expired stays here until its calls have settled. */
  readonly #connections = new Set<Connection>();
  #connection?: Connection;
  #ready?: Promise<Connection>;
  #relisting?: Promise<void>;
  #stale = false;
  #users = 0;
  #failures = 0;
  #retryAt = 0;
  /** The last start failed slowly, so steps do not wait for the next. */
  #hung = false;
  #idleTimer?: NodeJS.Timeout;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  get busy(): boolean {
    return this.#users > 0 || Boolean(this.#connection?.holdsTask);
  }

  /** True during the first start only. If retries counted, a server that always hangs would delay every task. */
  get starting(): boolean {
    return !this.catalog && !this.error;
  }

  get instance(): string | undefined {
    return this.#connection?.usable ? this.#connection.id : undefined;
  }

  /** Brings `catalog` up to date, but waits only briefly, since every step calls it. */
  async refresh(): Promise<void> {
    if (this.catalog) {
      if (this.#stale && this.instance) this.#relisting ??= this.#relist();
      if (this.#relisting) await this.#relisting;
    } else if (!this.error) {
      const starting = this.start();
      if (performance.now() < this.#waitUntil) await within(this.#waitUntil - performance.now(), starting);
    } else if (!this.busy) {
      const starting = this.start();
      if (!this.#hung) await within(LATER_WAIT_MS, starting);
    }
  }

  /** Resolves when there is a `catalog` or an `error`. */
  async start(): Promise<void> {
    if (performance.now() >= this.#retryAt) await this.#whileBusy(() => this.#loadCatalog()).catch(() => {});
  }

  /** Runs the work on a live connection. If the session has expired, the work runs once more on a new connection. */
  use<T>(signal: AbortSignal, work: Use<T>): Promise<T> {
    const attempt = async (): Promise<T> => work(await unlessAborted(signal, this.#connect()));
    return this.#whileBusy(() =>
      attempt()
        .catch((error: unknown) => (error instanceof SessionExpired ? attempt() : Promise.reject(error)))
        .finally(() => this.#reserve(signal)),
    );
  }

  /** Connects if need be, and requests one page of tools. A failed probe does not lengthen the backoff for calls. */
  async probe(): Promise<void> {
    const [failures, retryAt] = [this.#failures, this.#retryAt];
    this.#retryAt = 0;
    try {
      await this.#withTimeout((signal) => this.use(signal, (one) => one.request("tools/list", {}, { signal })));
    } finally {
      if (this.error) [this.#failures, this.#retryAt] = [failures, retryAt];
    }
  }

  async stop(): Promise<void> {
    this.#stopped.abort(new Error(STOPPED));
    clearTimeout(this.#idleTimer);
    await Promise.all([...this.#connections].map((connection) => connection.close()));
    await this.#ready?.catch(() => {});
  }

  async #whileBusy<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    clearTimeout(this.#idleTimer);
    try {
      return await work();
    } finally {
      if (--this.#users === 0) this.#becomeIdle();
    }
  }

  #reserve(signal: AbortSignal): void {
    const { reserveMs } = this.#options;
    if (reserveMs && this.instance && !signal.aborted)
      void this.#whileBusy(() => new Promise((done) => setTimeout(done, reserveMs).unref()));
  }

  #becomeIdle(): void {
    const { idleMs, onIdle } = this.#options;
    for (const connection of this.#connections) if (!connection.usable) this.#drop(connection);
    if (idleMs !== undefined) this.#idleTimer = setTimeout(() => this.#drop(this.#connection), idleMs).unref();
    onIdle?.();
  }

  #drop(connection: Connection | undefined): void {
    void connection?.close().then(() => this.#connections.delete(connection));
  }

  async #loadCatalog(): Promise<void> {
    const listed = await this.#options.listed?.().catch((error: Error) => {
      this.#fail(error);
      throw error;
    });
    if (!listed) return void (await this.#connect());
    this.catalog ??= listed;
    this.error = undefined;
  }

  async #connect(): Promise<Connection> {
    this.#stopped.signal.throwIfAborted();
    if (this.#ready && this.#connection?.usable) return this.#ready;
    if (performance.now() < this.#retryAt && !(this.error instanceof SignInNeeded)) throw this.error;
    const connection = new Connection(this.#options.secrets, (list) => {
      this.#stale ||= list !== "resources" || !this.catalog?.hasResources;
    });
    this.#connections.add(connection);
    this.#connection = connection;
    this.#ready = this.#whileBusy(() => this.#open(connection));
    return this.#ready;
  }

  async #open(connection: Connection): Promise<Connection> {
    const began = performance.now();
    try {
      await this.#withTimeout(async (signal) => {
        await connection.open(await this.#options.endpoint(), signal);
        await this.#list(connection, signal);
      });
      this.#options.log.debug({ tools: this.catalog?.tools.length }, "Tool server connected");
      this.error = undefined;
      this.#failures = 0;
      this.#retryAt = 0;
      return connection;
    } catch (error) {
      this.#drop(connection);
      this.#hung = performance.now() - began > LATER_WAIT_MS;
      this.#fail(error as Error);
      throw error;
    }
  }

  #fail(error: Error): void {
    const isNew = error.message !== this.error?.message && !(error instanceof SignInNeeded);
    if (isNew && !this.#stopped.signal.aborted) {
      this.#options.log.warn(problemOf(error), "Tool server did not start");
    }
    this.error = error;
    this.#retryAt = performance.now() + Math.min(SECOND * 2 ** this.#failures++, LONGEST_BACKOFF_MS);
  }

  async #list(connection: Connection, signal: AbortSignal): Promise<void> {
    this.#stale = false;
    const catalog = await readCatalog(connection, signal);
    this.catalog =
      [this.catalog, this.#options.knownCatalog].find((known) => known?.digest === catalog.digest) ?? catalog;
  }

  async #relist(): Promise<void> {
    const listing = this.#withTimeout((signal) => this.use(signal, (connection) => this.#list(connection, signal)));
    const warn = (error: unknown): void =>
      this.#options.log.warn(problemOf(error), "Tool list could not be read again");
    await within(LATER_WAIT_MS, listing.catch(warn));
    this.#relisting = undefined;
  }

  async #withTimeout(work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const late = new AbortController();
    const message = `The server did not answer within ${START_TIMEOUT_MS / SECOND} seconds.`;
    const timer = setTimeout(() => late.abort(new Error(message)), START_TIMEOUT_MS);
    await work(AbortSignal.any([late.signal, this.#stopped.signal])).finally(() => clearTimeout(timer));
  }
}
