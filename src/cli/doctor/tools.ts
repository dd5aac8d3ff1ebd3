import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Tool } from "../../agent/toolbox.ts";
import { scopeAt } from "../../bot/place.ts";
import type { Place } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import { createTools } from "../../mcp/index.ts";
import { storedCredentials } from "../../store/credentials.ts";
import { openStore } from "../../store/open.ts";
import { type Check, fault, ok } from "../../util/check.ts";
import { explain } from "../../util/errors.ts";
import { MINUTE } from "../../util/limits.ts";
import { silentLog } from "../../util/log.ts";
import { clip, oneLine } from "../../util/text.ts";
import { checkRules } from "./rules.ts";

const place: Place = { platform: "terminal", channel: "doctor", thread: "doctor" };
const person = { id: "doctor", name: "doctor", standing: "member" as const, groups: [] };
const SCOPE = scopeAt(place, person);

/** Starts each server for real, with a scratch folder and a store in memory, so that the bot's own stay untouched. */
export async function checkTools(settings: Settings): Promise<Check[]> {
  const log = silentLog;
  const { db, close } = await openStore({ file: ":memory:" });
  const dataDir = await mkdtemp(join(tmpdir(), "threadling-doctor-"));
  const tools = createTools({ ...settings, dataDir }, { log, credentials: storedCredentials(db), isAdmin: () => true });
  try {
    const servers = await tools.check();
    const { tools: offered } = await tools.open(SCOPE);
    const snapshots = settings.servers
      .filter(({ type }) => type === "browser")
      .flatMap(({ name }) => offered.filter(({ id }) => id === `${name}/browser_snapshot`));
    return [
      ...servers,
      ...(await Promise.all(snapshots.map(checkBrowser))),
      ...checkRules(
        settings,
        offered.map(({ id }) => id),
      ),
    ];
  } finally {
    await tools.stop();
    await Promise.all([close(), rm(dataDir, { recursive: true, force: true, maxRetries: 3 })]);
  }
}

/** Its server lists tools without starting the browser. A look at the blank page does start it, and visits nothing. */
async function checkBrowser(snapshot: Tool): Promise<Check> {
  const signal = AbortSignal.timeout(MINUTE);
  const { outcome, text } = await snapshot
    .run({}, { ...SCOPE, signal, progress() {}, elicit: async () => ({ action: "cancel" }) })
    .catch((error: unknown) => ({ outcome: "failed", text: explain(error) }));
  if (outcome === "ok") return ok("Browser", "It starts.");
  const remedy = "Check that Chromium or Chrome starts for this user, or name another with BROWSER_PATH.";
  return fault("Browser", `It does not start: ${clip(oneLine(text), 300)}`, remedy);
}
