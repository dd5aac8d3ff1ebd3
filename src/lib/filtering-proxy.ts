// The filtering proxy: the only way out for the browser and for the shell's commands.
import { Agent } from "node:http";
import { RequestError, Server } from "proxy-chain";
import { BLOCKED, type HostFilter, routeTo } from "./addresses.ts";
import { explain, hasCode } from "./errors.ts";

/** A proxy that does not listen yet. Over HTTPS no client shows why it was refused, so `onRefused` is told. */
export function filteringProxy(hostFilter: HostFilter, onRefused?: (reason: string) => void): Server {
  // An agent of its own keeps the bot's sockets, opened without these checks, out of the client's reach.
  const httpAgent = new Agent();
  return new Server({
    host: "127.0.0.1",
    port: 0,
    async prepareRequestFunction({ hostname, port, isHttp }) {
      const { proxy, lookup } = await routeTo(hostFilter, hostname, port, isHttp).catch((error: unknown) => {
        onRefused?.(explain(error));
        throw new RequestError(explain(error), hasCode(error, BLOCKED) ? 403 : 502);
      });
      if (proxy) return { upstreamProxyUrl: proxy };
      return { dnsLookup: lookup as typeof import("node:dns").lookup, httpAgent };
    },
  });
}
