// Applies reports to the health record. Each function returns whether its change must be written to the store.
import type { Check } from "../../lib/check.ts";
import { DAY, MINUTE } from "../../lib/limits.ts";
import { HOLD_MS, holdersOf, type Parts, SHARED, type StoredPart } from "../../store/health.ts";

/** How stale the stored time of a success or a failure may get while nothing else changes. */
const SUCCESS_MS = 5 * MINUTE;
const FAILURE_MS = HOLD_MS / 2;
/** A part that has reported nothing for this long is forgotten. A monthly schedule reports sooner. */
export const KEEP_MS = 35 * DAY;

/** Options of a report, which only the bot's own parts can give. */
export interface About extends Pick<StoredPart, "place" | "source"> {
  /** Identifies the part among those of its kind. Defaults to the part's name. */
  id?: string;
  /** The finding holds for this replica alone, which repeats it for as long as it holds. */
  isLocal?: boolean;
  /** How long a failure that is not local stays a problem. Defaults to a day. */
  lastsMs?: number;
  /** Keeps the part out of the record until it fails, since there may be thousands of its kind. */
  onlyOnceFailed?: boolean;
  /** When the outcome happened. Defaults to now. */
  at?: number;
}

export interface Reports {
  report(kind: string, finding: Check, about?: About): void;
}

export interface Report extends About {
  kind: string;
  finding: Check;
  holder: string;
  at: number;
}

export function applyReport(parts: Parts, key: string, report: Report, now: number): boolean {
  const { kind, finding, place, holder, at } = report;
  const [stored, isOk] = [parts[key], finding.status === "ok"];
  if (!stored && isOk && report.onlyOnceFailed) return false;
  // Another replica has stored a later outcome.
  const opposite = (isOk ? stored?.failure : stored?.success)?.at ?? 0;
  if (holder === SHARED && at < opposite && opposite <= now) return false;
  const part: StoredPart = { ...stored, kind, name: finding.name, place };
  parts[key] = part;
  return isOk ? applySuccess(part, report, now) : applyFailure(part, report);
}

function applySuccess(part: StoredPart, { finding: { detail }, holder, at, source }: Report, now: number): boolean {
  const { success, incident } = part;
  const wasHolder = incident !== undefined && holder in incident.heldAt;
  if (incident && wasHolder) delete incident.heldAt[holder];
  // One replica's success must not hide another's failure.
  if (holdersOf(incident, now).length) return wasHolder;
  Object.assign(part, { success: { at, detail }, incident: undefined, source });
  return incident !== undefined || success?.detail !== detail || Math.abs(at - success.at) > SUCCESS_MS;
}

function applyFailure(part: StoredPart, { finding, holder, at, source, lastsMs = DAY }: Report): boolean {
  const { detail, remedy = "" } = finding;
  const status = finding.status === "fault" ? "fault" : "warning";
  const { failure } = part;
  const incident = (failure?.status === status && part.incident) || { since: at, heldAt: {}, lastsMs };
  const heldAt = incident.heldAt[holder];
  // Replicas that word one failure differently must not keep overwriting each other.
  const isReworded = holder === SHARED && failure?.detail !== detail;
  const others = holdersOf(incident, at).map((one) => [one, incident.heldAt[one]]);
  Object.assign(part, {
    source,
    failure: { at, status, detail, remedy },
    incident: { ...incident, lastsMs, heldAt: { ...Object.fromEntries(others), [holder]: at } },
  });
  return heldAt === undefined || isReworded || Math.abs(at - heldAt) > FAILURE_MS;
}

/** A part stays while another replica holds its failure, since that replica may have other settings. */
export function forget(parts: Parts, isGone: (part: StoredPart, key: string) => boolean, replica: string): boolean {
  let changed = false;
  for (const [key, part] of Object.entries(parts)) {
    if (!isGone(part, key)) continue;
    const holders = holdersOf(part.incident, Date.now());
    const stays = holders.some((holder) => holder !== SHARED && holder !== replica);
    if (stays) delete part.incident?.heldAt[replica];
    else delete parts[key];
    changed ||= !stays || holders.includes(replica);
  }
  return changed;
}

export const isAbandoned = ({ success, failure }: StoredPart): boolean =>
  Date.now() - Math.max(success?.at ?? 0, failure?.at ?? 0) > KEEP_MS;

/**
 * Withdraws a stopping replica's failures. Their incidents stay, so that admins get no second notice after a restart.
 */
export function release(parts: Parts, replica: string): boolean {
  const incidents = Object.values(parts).flatMap(({ incident }) => incident ?? []);
  const held = incidents.filter(({ heldAt }) => replica in heldAt);
  for (const { heldAt } of held) delete heldAt[replica];
  return held.length > 0;
}
