// The filtering proxy: the only way out for the browser and for the shell's commands.
import { Agent } from "node:http";
import { RequestError, Server } from "proxy-chain";
import { BLOCKED, type HostFilter, routeTo } from "./addresses.ts";
import { explain, hasCode } from "./errors.ts";

/** Creates the proxy without listening. HTTPS clients hide a refusal's reason, so `onRefused` gets it. */
export function filteringProxy(hostFilter: HostFilter, onRefused?: (reason: string) => void): Server {
  // A separate agent, so that the client cannot reuse the bot's own sockets, which were opened without these checks.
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
