import { SignInNeeded } from "../../agent/toolbox.ts";
import { explain } from "../../util/errors.ts";
import { MINUTE, SECOND } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import { unlessAborted, within } from "../../util/time.ts";
import { Connection } from "../wire/connection.ts";
import { type Endpoint, SessionExpired } from "../wire/session.ts";
import { type Catalog, readCatalog } from "./catalog.ts";

/** `npx` may have to download the server first. */
const START_MS = MINUTE;
/** How long steps wait for a first list of tools, counted from the first try. */
const PATIENCE_MS = 6 * SECOND;
/** How long a step waits for a changed list, or for another try at a server that had failed. */
const GLANCE_MS = 2 * SECOND;
const LONGEST_BACKOFF_MS = MINUTE;

export interface LinkOptions {
  endpoint(): Promise<Endpoint>;
  secrets: readonly string[];
  log: Log;
  /** The connection ends after this long without use. Absent: it stays. */
  idleMs?: number;
  /** It stays `busy` for this long after a call. */
  keepMs?: number;
  /** A catalog to share, where this one's turns out the same. */
  twin?: Catalog;
  onIdle?(): void;
}

/** A connection that comes back when it is needed. What the server offers is remembered meanwhile. */
export class Link {
  catalog?: Catalog;
  /** Why the last start failed. */
  error?: Error;
  readonly #options: LinkOptions;
  readonly #impatientAt = Date.now() + PATIENCE_MS;
  readonly #ended = new AbortController();
  /** All that may be open: one whose session expired stays until its calls have settled. */
  readonly #connections = new Set<Connection>();
  #connection?: Connection;
  #ready?: Promise<Connection>;
  #relisting?: Promise<void>;
  #stale = false;
  #users = 0;
  #failures = 0;
  #retryAt = 0;
  #hung = false;
  #idleTimer?: NodeJS.Timeout;

  constructor(options: LinkOptions) {
    this.#options = options;
  }

  get busy(): boolean {
    return this.#users > 0;
  }

  get instance(): string | undefined {
    return this.#connection?.usable ? this.#connection.id : undefined;
  }

  /** Brings `catalog` up to date, as far as that takes little time. */
  async look(): Promise<void> {
    if (this.catalog) {
      if (this.#stale && this.instance) this.#relisting ??= this.#relist();
      if (this.#relisting) await this.#relisting;
    } else if (!this.error) {
      const starting = this.start();
      if (Date.now() < this.#impatientAt) await within(this.#impatientAt - Date.now(), starting);
    } else if (!this.busy) {
      const starting = this.start();
      if (!this.#hung) await within(GLANCE_MS, starting);
    }
  }

  /** Resolves when there is a `catalog` or an `error`. */
  async start(): Promise<void> {
    if (Date.now() >= this.#retryAt) await this.#hold(() => this.#connect()).catch(() => {});
  }

  /** Runs the work on a live connection. If the server has forgotten the session, it runs once more on a new one. */
  use<T>(signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    const attempt = async (): Promise<T> => work(await unlessAborted(signal, this.#connect()));
    return this.#hold(() =>
      attempt()
        .catch((error: unknown) => (error instanceof SessionExpired ? attempt() : Promise.reject(error)))
        .finally(() => this.#keep(signal)),
    );
  }

  async end(): Promise<void> {
    this.#ended.abort(new Error("The bot is shutting down."));
    clearTimeout(this.#idleTimer);
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  async #hold<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    clearTimeout(this.#idleTimer);
    try {
      return await work();
    } finally {
      if (--this.#users === 0) this.#rest();
    }
  }

  #keep(signal: AbortSignal): void {
    const { keepMs } = this.#options;
    if (keepMs && this.instance && !signal.aborted)
      void this.#hold(() => new Promise((done) => setTimeout(done, keepMs).unref()));
  }

  #rest(): void {
    const { idleMs, onIdle } = this.#options;
    for (const connection of this.#connections) if (!connection.usable) this.#drop(connection);
    if (idleMs !== undefined) this.#idleTimer = setTimeout(() => this.#drop(this.#connection), idleMs).unref();
    onIdle?.();
  }

  #drop(connection: Connection | undefined): void {
    void connection?.close().then(() => this.#connections.delete(connection));
  }

  async #connect(): Promise<Connection> {
    this.#ended.signal.throwIfAborted();
    if (this.#ready && this.#connection?.usable) return this.#ready;
    if (Date.now() < this.#retryAt && !(this.error instanceof SignInNeeded)) throw this.error;
    const connection = new Connection(this.#options.secrets, (list) => {
      this.#stale ||= list !== "resources" || !this.catalog?.hasResources;
    });
    this.#connections.add(connection);
    this.#connection = connection;
    this.#ready = this.#hold(() => this.#open(connection));
    return this.#ready;
  }

  async #open(connection: Connection): Promise<Connection> {
    const began = Date.now();
    try {
      await this.#inTime(async (signal) => {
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
      this.#hung = Date.now() - began > PATIENCE_MS;
      this.#fail(error as Error);
      throw error;
    }
  }

  #fail(error: Error): void {
    const isNews = error.message !== this.error?.message && !(error instanceof SignInNeeded);
    if (isNews && !this.#ended.signal.aborted) {
      this.#options.log.warn({ problem: explain(error) }, "Tool server did not start");
    }
    this.error = error;
    this.#retryAt = Date.now() + Math.min(SECOND * 2 ** this.#failures++, LONGEST_BACKOFF_MS);
  }

  async #list(connection: Connection, signal: AbortSignal): Promise<void> {
    this.#stale = false;
    const catalog = await readCatalog(connection, signal);
    this.catalog = [this.catalog, this.#options.twin].find((known) => known?.digest === catalog.digest) ?? catalog;
  }

  async #relist(): Promise<void> {
    const listing = this.#inTime((signal) => this.use(signal, (connection) => this.#list(connection, signal)));
    const warn = (error: unknown): void =>
      this.#options.log.warn({ problem: explain(error) }, "Tool list could not be read again");
    await within(GLANCE_MS, listing.catch(warn));
    this.#relisting = undefined;
  }

  async #inTime(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const late = new AbortController();
    const message = `The server did not answer within ${START_MS / SECOND} seconds.`;
    const timer = setTimeout(() => late.abort(new Error(message)), START_MS);
    await work(AbortSignal.any([late.signal, this.#ended.signal])).finally(() => clearTimeout(timer));
  }
}
