// In revision 2026-07-28, changes to lists come on one stream, which the SDK never reopens, and a list has a lifetime.
import type { Client, McpSubscription } from "@modelcontextprotocol/client";
import { SECOND } from "../../lib/limits.ts";
import { currentRequest } from "./requests.ts";
import { NO_TIMEOUT } from "./session.ts";

/** How long a list is cached while no subscription reports its changes. */
const UNWATCHED_MS = 30 * SECOND;

/**
 * Calls `stale` when the lists may have changed unannounced. Call the returned function after reading a list. The
 * stream is reopened only then, so a server that keeps ending it causes no loop.
 */
export function watchFreshness(client: Client, stale: () => void): (method: string, ttlMs: unknown) => void {
  const { tools, prompts, resources } = client.getServerCapabilities() ?? {};
  const filter = {
    ...(tools?.listChanged && { toolsListChanged: true }),
    ...(prompts?.listChanged && { promptsListChanged: true }),
    ...(resources?.listChanged && { resourcesListChanged: true }),
  };
  const timers = new Map<string, NodeJS.Timeout>();
  let listening = false;

  function staleAfter(cause: string, ms: number): void {
    clearTimeout(timers.get(cause));
    timers.set(cause, setTimeout(stale, Math.min(ms, NO_TIMEOUT)).unref());
  }

  async function follow(subscription: McpSubscription): Promise<void> {
    listening = true;
    await subscription.closed;
    listening = false;
    stale();
  }

  async function listenAgain(): Promise<void> {
    listening = true;
    const subscription = await client.listen(filter).catch(() => undefined);
    listening = false;
    if (!subscription) return staleAfter("listen", UNWATCHED_MS);
    // A change may have come between the list and the new stream.
    stale();
    await follow(subscription);
  }

  if (client.autoOpenedSubscription) void follow(client.autoOpenedSubscription);
  return (method, ttlMs) => {
    // The stream outlives the request that read the list.
    if (!listening && Object.keys(filter).length) void currentRequest.exit(listenAgain);
    // Zero is the servers' default. Honouring it would re-read the list before every step.
    if (typeof ttlMs === "number" && ttlMs > 0) staleAfter(method, ttlMs);
    else if (!listening) staleAfter(method, UNWATCHED_MS);
  };
}
