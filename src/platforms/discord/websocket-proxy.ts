import http from "node:http";
import https from "node:https";
import { HttpsProxyAgent } from "https-proxy-agent";
import { proxyFor } from "../../lib/network.ts";

// discord.js gives its WebSocket no agent and has no option for one, so the agent is added where the request is made.
for (const [module, scheme] of [
  [http, "ws"],
  [https, "wss"],
] as const) {
  const request = module.request as (...given: unknown[]) => http.ClientRequest;
  module.request = (...given: unknown[]) => {
    const { headers, agent, host, port } = Object(given[0]);
    const proxy = headers?.Upgrade === "websocket" && !agent && proxyFor(`${scheme}://${host}:${port}`);
    return proxy
      ? request({ ...Object(given[0]), agent: new HttpsProxyAgent(proxy) }, ...given.slice(1))
      : request(...given);
  };
}
