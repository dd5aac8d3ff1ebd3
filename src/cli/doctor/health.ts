// The problems that the bot itself has recorded.
import { type Check, ok } from "../../lib/check.ts";
import { titleOfKind } from "../../lib/part-phrases.ts";
import { localTime } from "../../lib/time.ts";
import { listParts } from "../../store/health.ts";
import type { Db } from "../../store/schema.ts";

/** A problem that no running bot still reports is only a warning, since its cause may be fixed by now. */
export async function checkHealth(db: Db): Promise<Check[]> {
  const checks = (await listParts(db)).flatMap(({ kind, name, failure, problem }): Check | [] => {
    if (!failure || !problem) return [];
    const detail = `${titleOfKind(kind)} ${name}, since ${localTime(problem.since)}: ${failure.detail}`;
    const status = problem.isOngoing ? failure.status : "warning";
    return { name: "Health", status, detail, ...(failure.remedy && { remedy: failure.remedy }) };
  });
  return checks.length ? checks : [ok("Health", "The bot has recorded no problem.")];
}
