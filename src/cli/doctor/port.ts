import type { Settings } from "../../config/settings.ts";
import { serve } from "../../http/server.ts";
import { type Check, fault, ok } from "../../lib/check.ts";
import { localUrl } from "../../lib/http.ts";
import { SECOND } from "../../lib/limits.ts";
import { silentLog } from "../../lib/log.ts";
import type { Health } from "../../port/platform.ts";
import { locationOf, mayExist } from "../../store/open.ts";

type Readiness = Partial<Record<"store" | "slack" | "discord", Health>>;

/** The port must be free, or held by this bot, whose readiness is then reported. */
export async function checkPort(settings: Settings): Promise<Check[]> {
  const { host, port } = settings.http;
  try {
    (await serve(settings.http, () => [], silentLog))();
    return [ok("Port", `${host}:${port} is free.`)];
  } catch (error) {
    const mayBeRunning = mayExist(locationOf(settings));
    const readiness =
      mayBeRunning && String(error).includes("EADDRINUSE") ? await readinessAt(localUrl(settings.http)) : undefined;
    if (!readiness?.store) throw error;
    const remedy = "It reads its settings at start, so restart it after a change.";
    const faults = Object.entries(readiness).filter(([, health]) => health?.ok === false);
    return [
      ok("Port", `A Threadling is running on ${host}:${port}.`),
      ...faults.map(([part, { detail = "" }]) => fault("Running bot", `Its ${part} is not ready. ${detail}`, remedy)),
    ];
  }
}

export async function checkMetrics({ http }: Settings): Promise<Check[]> {
  const url = `${localUrl(http)}/metrics`;
  if (http.metricsToken) return [ok("Metrics", `Scrape ${url} with METRICS_TOKEN as a bearer token.`)];
  const who = http.publicUrl ? "nobody, since PUBLIC_URL is set" : "only this machine or container";
  return [ok("Metrics", `${url} answers ${who}. To scrape it, set METRICS_TOKEN and send it as a bearer token.`)];
}

function readinessAt(url: string): Promise<Readiness | undefined> {
  return fetch(`${url}/readyz`, { redirect: "error", signal: AbortSignal.timeout(5 * SECOND) })
    .then((response) => response.json() as Promise<Readiness>)
    .catch(() => undefined);
}
