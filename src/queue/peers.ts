import pg from "pg";
import { every } from "../lib/every.ts";
import { randomId } from "../lib/ids.ts";
import { SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";

const CHANNEL = "threadling_nudge";
const RELOADS = "threadling_reload";
const COUNT = `select count(*) from pg_stat_activity where datname = current_database() and application_name = $1`;

/** This replica's listening connection, through which the replicas notify and count each other. */
export class Peers {
  /** The number of replicas, this one included. */
  count = 1;
  onReload?: () => void;
  /** Sent with an announcement, since PostgreSQL notifies the sender too. */
  readonly #id = randomId();
  readonly #connectionString: string;
  readonly #log: Log;
  #client?: pg.Client;
  #stopChecking?: () => void;

  constructor(connectionString: string, log: Log) {
    this.#connectionString = connectionString;
    this.#log = log;
  }

  /** A nudge that is missed during a reconnect only causes a delay, since a running turn also polls the store. */
  async start(onNudge: (thread: string) => void): Promise<void> {
    const countReplicas = async (): Promise<void> => {
      const client = this.#client ?? (await this.#listen(onNudge));
      this.count = Number((await client.query(COUNT, [CHANNEL])).rows[0].count) || 1;
    };
    await countReplicas();
    this.#stopChecking = every(2 * SECOND, this.#log, countReplicas);
  }

  async nudge(thread: string): Promise<void> {
    await this.#client?.query("select pg_notify($1, $2)", [CHANNEL, thread]);
  }

  async announceReload(): Promise<void> {
    await this.#client?.query("select pg_notify($1, $2)", [RELOADS, this.#id]);
  }

  async stop(): Promise<void> {
    this.#stopChecking?.();
    await this.#client?.end();
  }

  async #listen(onNudge: (thread: string) => void): Promise<pg.Client> {
    const client = new pg.Client({
      connectionString: this.#connectionString,
      keepAlive: true,
      connectionTimeoutMillis: 10 * SECOND,
    });
    const drop = (): void => {
      if (this.#client === client) this.#client = undefined;
    };
    client.on("error", drop).on("end", drop);
    client.on("notification", ({ channel, payload = "" }) => {
      if (channel === CHANNEL) onNudge(payload);
      else if (payload !== this.#id) this.onReload?.();
    });
    await client.connect();
    await client.query(`set application_name = ${CHANNEL}; listen ${CHANNEL}; listen ${RELOADS}`);
    this.#client = client;
    return client;
  }
}
