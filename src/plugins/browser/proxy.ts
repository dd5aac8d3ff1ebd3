import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { Agent } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { RequestError, Server } from "proxy-chain";
import { proxyFor } from "../../util/network.ts";

export type Resolve = (host: string) => Promise<LookupAddress[]>;

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** A host as URLs spell it, so that each address and name has one spelling. */
function canonical(host: string): string {
  const url = `http://${isIP(host) === 6 ? `[${host}]` : host}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$|\.$/g, "") : host;
}

function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6));
}

/** Entries are `host` or `host:port`. */
function isAllowed(allowHosts: readonly string[], host: string, port: number): boolean {
  return allowHosts.some((entry) => {
    const [, name = entry, only] = (isIP(entry) === 6 ? undefined : /^(.*):(\d+)$/.exec(entry)) ?? [];
    return canonical(name) === canonical(host) && (only === undefined || Number(only) === port);
  });
}

const upstreamFor = (host: string, port: number, isHttp: boolean): string | undefined =>
  proxyFor(`${isHttp ? "http" : "https"}://${isIP(host) === 6 ? `[${host}]` : host}:${port}`);

/** Decides where the browser may go, and carries its traffic there. */
export class Filter {
  readonly #allowHosts: readonly string[];
  readonly #resolve: Resolve;
  readonly #server: Server;

  constructor(allowHosts: readonly string[], resolve: Resolve = (host) => lookup(host, { all: true })) {
    this.#allowHosts = allowHosts;
    this.#resolve = resolve;
    // An agent of its own keeps the bot's sockets, opened without these checks, out of the browser's reach.
    const httpAgent = new Agent();
    this.#server = new Server({
      host: "127.0.0.1",
      port: 0,
      prepareRequestFunction: async ({ hostname, port, isHttp }) => {
        const addresses = await this.addressesOf(hostname, port, isHttp);
        const upstreamProxyUrl = upstreamFor(hostname, port, isHttp);
        if (upstreamProxyUrl) return { upstreamProxyUrl };
        // A second look-up could give another answer than the one that was checked.
        const checked: LookupFunction = (_host, { all }, done) =>
          all ? done(null, addresses) : done(null, addresses[0]?.address ?? "", addresses[0]?.family);
        return { dnsLookup: checked as typeof import("node:dns").lookup, httpAgent };
      },
    });
  }

  /** Resolves with the proxy's URL. */
  async listen(): Promise<string> {
    await this.#server.listen();
    return `http://127.0.0.1:${this.#server.port}`;
  }

  close(): Promise<void> {
    return this.#server.close(true);
  }

  /** The addresses at which a host may be reached. Rejects, with the reason, if there are none. */
  async addressesOf(hostname: string, port: number, isHttp = false): Promise<LookupAddress[]> {
    const host = canonical(hostname);
    const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await this.#resolve(host).catch(() => []);
    // A company's proxy looks the name up itself: it may know one that this machine does not, and may take any address.
    const isProxied = upstreamFor(hostname, port, isHttp) !== undefined;
    if (isAllowed(this.#allowHosts, host, port) && (isProxied || found.length > 0)) return found;
    if (found.length === 0) throw new RequestError(`The name ${host} was not found.`, 502);
    const open = found.filter(({ address }) => isPublic(address) || isAllowed(this.#allowHosts, address, port));
    if (open.length >= (isProxied ? found.length : 1)) return open;
    const remedy = `An admin can add "${hostname}:${port}" to the browser's "allowHosts".`;
    throw new RequestError(
      `Blocked: ${host} is not a public address, so the bot's own filter refuses it. ${remedy}`,
      403,
    );
  }
}
