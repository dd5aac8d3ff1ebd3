import type { LookupAddress } from "node:dns";
import { tmpdir } from "node:os";
import type { Server } from "proxy-chain";
import { type HostFilter, type Resolve, routeTo } from "../../lib/addresses.ts";
import { readDisk } from "../../lib/disk.ts";
import { filteringProxy } from "../../lib/filtering-proxy.ts";
import { MB } from "../../lib/limits.ts";
import { KEPT_BYTES } from "./spool.ts";

export type { Resolve };

const WATCH_MS = 50;
/** The most that one connection may download while the disk is low: enough for a page. */
const PAGE_BYTES = 2 * MB;

function isDiskLow(): boolean {
  try {
    const { free, reserve } = readDisk(tmpdir());
    return free < reserve;
  } catch {
    return false;
  }
}

/** The proxy that carries all of the browser's traffic, and blocks the addresses that it may not reach. */
export class Filter {
  readonly #hostFilter: HostFilter;
  readonly #server: Server;
  #watching?: NodeJS.Timeout;

  constructor(allowHosts: readonly string[], resolve?: Resolve) {
    this.#hostFilter = { owner: "the browser", allowHosts, resolve };
    this.#server = filteringProxy(this.#hostFilter);
  }

  /** Resolves with the proxy's URL. */
  async listen(): Promise<string> {
    await this.#server.listen();
    this.#watching = setInterval(() => this.#endFloods(), WATCH_MS).unref();
    return `http://127.0.0.1:${this.#server.port}`;
  }

  close(): Promise<void> {
    clearInterval(this.#watching);
    return this.#server.close(true);
  }

  /** Chromium saves a download of any size in the temporary folder, which may be on the store's disk. */
  #endFloods(): void {
    for (const id of this.#server.getConnectionIds()) {
      const bytes = this.#server.getConnectionStats(id)?.srcTxBytes ?? 0;
      if (bytes > 2 * KEPT_BYTES || (bytes > PAGE_BYTES && isDiskLow())) this.#server.closeConnection(id);
    }
  }

  /** The addresses at which a host may be reached. Rejects, with the reason, if there are none. */
  async addressesOf(hostname: string, port: number, isHttp = false): Promise<LookupAddress[]> {
    return (await routeTo(this.#hostFilter, hostname, port, isHttp)).addresses;
  }
}
