// Where the browser, `web__fetch` and the shell may go: to public addresses, and to the hosts that an admin lists.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { ThreadlingError } from "./errors.ts";
import { proxyFor } from "./network.ts";

export type Resolve = (host: string) => Promise<LookupAddress[]>;

export interface HostFilter {
  /** The entry of `servers` that has the list, as a refusal names it. */
  owner: string;
  /** Each is `host` or `host:port`. */
  allowHosts: readonly string[];
  /** Refuses every unlisted host. The wildcards `*` and `*.NAME` then match only hosts' public addresses. */
  listedOnly?: boolean;
  /** By default the system's resolver. */
  resolve?: Resolve;
}

export interface Route {
  addresses: LookupAddress[];
  /** The company's proxy, if the connection must go through a proxy. */
  proxy?: string;
  /** For the connection. Returns `addresses`, since a second DNS lookup could return unchecked addresses. */
  lookup: LookupFunction;
}

export const BLOCKED = "blocked-address";
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

const bracketed = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

/** A host as URLs spell it, so that each address and name has one spelling. */
function canonical(host: string): string {
  const url = `http://${bracketed(host)}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$|\.$/g, "") : host;
}

function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6));
}

/** Splits an entry of `allowHosts` into its name and port. */
export function parseHost(entry: string): { name: string; port?: number } {
  const [, name = entry, port] = (isIP(entry) === 6 ? undefined : /^(.*):(\d+)$/.exec(entry)) ?? [];
  return { name: canonical(name), port: port === undefined ? undefined : Number(port) };
}

const namesAt = (allowHosts: readonly string[], port: number): string[] =>
  allowHosts.map(parseHost).flatMap((entry) => ((entry.port ?? port) === port ? entry.name : []));

const isAllowed = (allowHosts: readonly string[], host: string, port: number): boolean =>
  namesAt(allowHosts, port).includes(canonical(host));

const covers = (name: string, host: string): boolean =>
  name === host || name === "*" || (name.startsWith("*.") && host.endsWith(name.slice(1)));

/** How a host may be reached. Rejects, with the reason, if it may not. */
export async function routeTo(hostFilter: HostFilter, hostname: string, port: number, isHttp: boolean): Promise<Route> {
  const { owner, allowHosts, resolve = (host) => lookup(host, { all: true }) } = hostFilter;
  const host = canonical(hostname);
  const blocked = (why: string): ThreadlingError =>
    new ThreadlingError(
      BLOCKED,
      `Blocked: ${host} ${why}, so the bot's own filter refuses it.`,
      `An admin can add "${hostname}:${port}" to ${owner}'s "allowHosts".`,
    );
  // Refused before the look-up, since a DNS query could carry data out.
  if (hostFilter.listedOnly && !namesAt(allowHosts, port).some((name) => covers(name, host)))
    throw blocked(`is not an allowed host at port ${port}`);
  const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await resolve(host).catch(() => []);
  const proxy = proxyFor(`${isHttp ? "http" : "https"}://${bracketed(host)}:${port}`);
  const over = (addresses: LookupAddress[]): Route => ({
    addresses,
    proxy,
    lookup: (_host, { all }, done) =>
      all ? done(null, addresses) : done(null, addresses[0]?.address ?? "", addresses[0]?.family),
  });

  // A company's proxy resolves the name itself: it may know names that this machine does not, and may pick any address.
  if (isAllowed(allowHosts, host, port) && (proxy || found.length > 0)) return over(found);
  if (found.length === 0) throw new ThreadlingError("unknown-host", `The name ${host} was not found.`, "");
  const open = found.filter(({ address }) => isPublic(address) || isAllowed(allowHosts, address, port));
  if (open.length >= (proxy ? found.length : 1)) return over(open);
  throw blocked("is not a public address");
}

export const routeOf = (hostFilter: HostFilter, { hostname, port, protocol }: URL): Promise<Route> =>
  routeTo(hostFilter, hostname, Number(port) || (protocol === "https:" ? 443 : 80), protocol === "http:");
