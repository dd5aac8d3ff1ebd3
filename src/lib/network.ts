// Company networks: HTTPS_PROXY, HTTP_PROXY, NO_PROXY and NODE_EXTRA_CA_CERTS. Node 20 reads only the last, at its start.

import { BlockList, isIP } from "node:net";
import tls from "node:tls";
import type { Agent, Dispatcher } from "undici";
import type { Phrase } from "./language.ts";
import { MINUTE } from "./limits.ts";
import { COMMON } from "./phrases.ts";
import { exportVariables } from "./process-env.ts";

export const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] as const;

export interface Network {
  /** The proxy and certificate variables that are set, in the environment or in a `.env`. */
  variables: Record<string, string>;
  /** The certificates that Node has not read by itself. */
  authorities?: string;
}

const LOOPBACK = /^(localhost|.*\.localhost|127(\.\d+){3}|::1|0\.0\.0\.0)$/;
/** Node's own `fetch` gives up on a response that is silent for this long. */
const FETCH_SILENCE_MS = 5 * MINUTE;

const variable = (name: string): string => process.env[name.toLowerCase()] || process.env[name] || "";
const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$|\.$/g, "");

/** A proxy is often written without its scheme. */
export const asProxyUrl = (written: string): string => (written.includes("://") ? written : `http://${written}`);

export const hasProxy = (): boolean => Boolean(variable("HTTPS_PROXY") || variable("HTTP_PROXY"));

/** The proxy through which an address is reached, if any. */
export function proxyFor(address: string | URL): string | undefined {
  const url = new URL(address);
  const secure = /^(https|wss):/.test(url.protocol);
  const written = (secure && variable("HTTPS_PROXY")) || variable("HTTP_PROXY");
  if (!written) return undefined;
  const [proxy, host, port] = [asProxyUrl(written), hostOf(url), url.port || (secure ? "443" : "80")];
  // A proxy on another machine would take "localhost" to mean its own machine.
  if (LOOPBACK.test(host) && !LOOPBACK.test(hostOf(new URL(proxy)))) return undefined;
  const exceptions = variable("NO_PROXY")
    .toLowerCase()
    .split(/[\s,]+/);
  return exceptions.some((entry) => entry && covers(entry, host, port)) ? undefined : proxy;
}

/** An entry of NO_PROXY is `*`, a range of addresses, or a name with all below it, and perhaps a port. */
function covers(entry: string, host: string, port: string): boolean {
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network) && isIP(network) === isIP(host) && Number(bits) <= (isIP(host) === 4 ? 32 : 128)) {
    const [range, family] = [new BlockList(), isIP(host) === 4 ? "ipv4" : "ipv6"] as const;
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, written = entry, only = port] = (isIP(entry) ? undefined : /^(.*):(\d+)$/.exec(entry)) ?? [];
  const name = written.replace(/^\*?\.|^\[|\]$/g, "");
  return name === "*" || (only === port && (host === name || host.endsWith(`.${name}`)));
}

/**
 * An undici dispatcher that uses the proxy where one applies. Many proxies open tunnels to port 443 only, so plain HTTP
 * goes as a plain request. A WebSocket needs `proxyTunnel`.
 */
export async function newDispatcher(options: Agent.Options = {}, proxyTunnel = false): Promise<Dispatcher> {
  const { Agent, Pool, ProxyAgent } = await import("undici");
  function factory(origin: string | URL, own: object): Dispatcher {
    const uri = proxyFor(origin);
    return uri ? new ProxyAgent({ ...own, uri, proxyTunnel }) : new Pool(origin, own);
  }
  return new Agent({ ...options, factory });
}

let dispatcherWithoutTimeouts: Promise<Dispatcher> | undefined;

/** `fetch` that uses the proxy, if any, and waits for a server that is silent for up to `silentMs`. */
export async function fetchPatiently(url: string, init: RequestInit, silentMs: number): Promise<Response> {
  if (!hasProxy() && silentMs <= FETCH_SILENCE_MS) return fetch(url, init);
  dispatcherWithoutTimeouts ??= newDispatcher({ headersTimeout: 0, bodyTimeout: 0 });
  return fetch(url, { ...init, dispatcher: await dispatcherWithoutTimeouts } as object);
}

/** The environment variables that give a child process the same proxy and certificates. */
export function networkVariables(): Record<string, string> {
  const names = [...PROXY_VARIABLES.flatMap((name) => [name, name.toLowerCase()]), "NODE_EXTRA_CA_CERTS"];
  const own = Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
  if (!hasProxy()) return own;
  // Spells out the rules of `proxyFor`: Node needs a scheme, and few programs bypass the proxy for loopback by
  // themselves.
  const [secure, plain] = [asProxyUrl(variable("HTTPS_PROXY") || variable("HTTP_PROXY")), variable("HTTP_PROXY")];
  const loopback =
    LOOPBACK.test(hostOf(new URL(secure))) || variable("NO_PROXY") === "*" ? "" : "localhost,127.0.0.1,::1,[::1]";
  const direct = [variable("NO_PROXY"), loopback].filter(Boolean).join(",");
  for (const [name, value] of Object.entries({
    HTTPS_PROXY: secure,
    HTTP_PROXY: plain && asProxyUrl(plain),
    NO_PROXY: direct,
  })) {
    if (value) own[name] = own[name.toLowerCase()] = value;
  }
  // Without NODE_USE_ENV_PROXY, Node ignores the proxy variables.
  return { ...own, NODE_USE_ENV_PROXY: "1" };
}

/** Applies the proxy and certificates to every connection of this process. The library never calls this. */
export async function useNetwork({ variables, authorities }: Network): Promise<void> {
  exportVariables(variables);
  if (authorities) trust(authorities);
  if (hasProxy()) (await import("undici")).setGlobalDispatcher(await newDispatcher());
}

/** Adds certificate authorities by patching `createSecureContext`, which every library's TLS connections go through. */
function trust(authorities: string): void {
  const { createSecureContext } = tls;
  tls.createSecureContext = (options) => {
    const made = createSecureContext(options);
    if (!options?.ca) made.context.addCACert(authorities);
    return made;
  };
}

/** The HTTP status with which a proxy refused a request. undici has it only in the error's or cause's message. */
export function proxyRefusal(error: unknown): string | undefined {
  const { message, cause } = Object(error);
  return /Proxy [\w ]+\((\d{3})\)/.exec(`${message} ${Object(cause).message}`)?.[1];
}

/** The remedy for a connection's error code, if the proxy or certificate settings are the likely cause. */
export function networkRemedy(code: string): Phrase | undefined {
  if (/CERT|UNABLE_TO_/.test(code)) return COMMON.ownAuthority();
  return hasProxy() ? COMMON.checkProxy() : undefined;
}
