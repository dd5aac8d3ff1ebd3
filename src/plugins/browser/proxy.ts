import type { LookupAddress } from "node:dns";
import { Agent } from "node:http";
import { tmpdir } from "node:os";
import { RequestError, Server } from "proxy-chain";
import { BLOCKED, type Fence, type Resolve, type Route, routeTo } from "../../lib/addresses.ts";
import { readDisk } from "../../lib/disk.ts";
import { explain, hasCode } from "../../lib/errors.ts";
import { MB } from "../../lib/limits.ts";
import { KEPT_BYTES } from "./spool.ts";

export type { Resolve };

const WATCH_MS = 50;
/** What a connection may bring while the disk is down to its reserve: a page, but no large download. */
const PAGE_BYTES = 2 * MB;

function isDiskLow(): boolean {
  try {
    const { free, reserve } = readDisk(tmpdir());
    return free < reserve;
  } catch {
    return false;
  }
}

/** Carries the browser's traffic, to where it may go. */
export class Filter {
  readonly #fence: Fence;
  readonly #server: Server;
  #watching?: NodeJS.Timeout;

  constructor(allowHosts: readonly string[], resolve?: Resolve) {
    this.#fence = { owner: "the browser", allowHosts, resolve };
    // An agent of its own keeps the bot's sockets, opened without these checks, out of the browser's reach.
    const httpAgent = new Agent();
    this.#server = new Server({
      host: "127.0.0.1",
      port: 0,
      prepareRequestFunction: async ({ hostname, port, isHttp }) => {
        const { proxy, lookup } = await this.#routeTo(hostname, port, isHttp);
        if (proxy) return { upstreamProxyUrl: proxy };
        return { dnsLookup: lookup as typeof import("node:dns").lookup, httpAgent };
      },
    });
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
    return (await this.#routeTo(hostname, port, isHttp)).addresses;
  }

  #routeTo(hostname: string, port: number, isHttp: boolean): Promise<Route> {
    return routeTo(this.#fence, hostname, port, isHttp).catch((error: unknown) => {
      throw new RequestError(explain(error), hasCode(error, BLOCKED) ? 403 : 502);
    });
  }
}
