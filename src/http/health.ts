import { explain } from "../lib/errors.ts";
import { type Route, respond } from "../lib/http.ts";
import { SECOND } from "../lib/limits.ts";
import { mask } from "../lib/text.ts";
import { within } from "../lib/time.ts";
import type { Health, Platform } from "../port/platform.ts";
import { storedCursors } from "../store/cursors.ts";
import { damageOf } from "../store/damage.ts";
import type { Db } from "../store/schema.ts";

const STORE_TIMEOUT_MS = 3 * SECOND;

export function healthRoutes(db: Db, platforms: readonly Platform[], secrets: string[]): Route[] {
  let probe: Promise<Health> | undefined;

  /** Probes with a write, since reads still work on a full disk. Concurrent requests share one probe. */
  async function storeHealth(): Promise<Health> {
    const damage = damageOf(db);
    if (damage) return { ok: false, detail: explain(damage) };
    probe ??= storedCursors(db)
      .set("ready", String(Date.now()))
      .then(
        () => ({ ok: true }),
        (error: unknown) => ({ ok: false, detail: mask(explain(error), secrets) }),
      )
      .finally(() => {
        probe = undefined;
      });
    return (await within(STORE_TIMEOUT_MS, probe)) ?? { ok: false, detail: "No answer." };
  }

  return [
    { method: "GET", path: "/healthz", handle: (_request, response) => respond(response, 200, { ok: true }) },
    {
      method: "GET",
      path: "/readyz",
      async handle(_request, response) {
        const parts = [
          ["store", await storeHealth()] as const,
          ...platforms.map((one) => [one.name, one.health?.() ?? { ok: true }] as const),
        ];
        const ok = parts.every(([, health]) => health.ok);
        respond(response, ok ? 200 : 503, { ok, ...Object.fromEntries(parts) });
      },
    },
  ];
}
