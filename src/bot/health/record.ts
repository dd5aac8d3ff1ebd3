// Collects the parts' health reports and stores them: a change of state at once, and repeated reports periodically.
import type { Settings } from "../../config/settings.ts";
import type { Check } from "../../lib/check.ts";
import { idFrom } from "../../lib/ids.ts";
import { inOrder } from "../../lib/in-order.ts";
import { secretsIn } from "../../lib/secrets.ts";
import { clip, mask } from "../../lib/text.ts";
import type { HealthReports } from "../../port/health.ts";
import { loadParts, type Parts, SHARED, type StoredPart, swapParts } from "../../store/health.ts";
import type { Db } from "../../store/schema.ts";
import { listHidden, maskWords } from "../host/admin/settings.ts";
import { type About, applyReport, forget, isAbandoned, type Report, type Reports, release } from "./reports.ts";

const NAME_CHARS = 200;
const TEXT_CHARS = 1000;

/** Changes the parts in place, and returns whether the record must be written. */
type Change = (parts: Parts) => boolean;

/** A hash, since a name may hold a secret. */
const keyOf = (kind: string, id: string): string => idFrom(kind, id);

export class HealthRecord implements HealthReports, Reports {
  readonly #db: Db;
  readonly #settings: Settings;
  readonly #replica: string;
  readonly #inOrder = inOrder();
  /** Each part's newest report, until it is stored. By kind, and then by id. */
  readonly #unstored = new Map<string, Map<string, Report>>();
  /**
   * By kind, the keys from the last `keepOnly`. `isDone` is set once all other keys have been removed from the store.
   */
  readonly #kept = new Map<string, { keys: string[]; isDone?: boolean }>();
  /** The record as of the last `sync`. */
  #known: Parts = {};
  #isQueued = false;

  /** `replica` has a fixed default, so that a single process keeps its identity across restarts. */
  constructor(db: Db, settings: Settings, replica = "only") {
    this.#db = db;
    this.#settings = settings;
    this.#replica = replica;
  }

  report(kind: string, finding: Check, about: About = {}): void {
    // A plug-in in JavaScript may give anything.
    const given = { ...finding, name: String(finding?.name), detail: String(finding?.detail ?? "") };
    const { id = given.name, at = Date.now(), isLocal } = about;
    const [key, holder] = [keyOf(String(kind), id), isLocal ? this.#replica : SHARED];
    const ofKind = this.#unstored.get(kind) ?? new Map<string, Report>();
    if (at < (ofKind.get(key)?.at ?? 0) && about.at) return;
    this.#unstored.set(kind, ofKind.set(key, { ...about, kind: String(kind), finding: given, holder, at }));
    const wasFailing = this.#known[key]?.incident?.heldAt[holder] !== undefined;
    if (wasFailing === (given.status === "ok")) this.#syncSoon();
  }

  keepOnly(kind: string, ids: readonly string[]): void {
    const keys = ids.map((id) => keyOf(kind, id));
    const unstored = this.#unstored.get(kind);
    for (const key of unstored?.keys() ?? []) if (!keys.includes(key)) unstored?.delete(key);
    // Each list is applied only once, or replicas with different settings would keep undoing each other's writes.
    if (String(keys) !== String(this.#kept.get(kind)?.keys) || !this.#kept.has(kind)) this.#kept.set(kind, { keys });
  }

  /**
   * Reads the record, applies this process's reports and `change`, and writes it back if needed. The result may hold
   * newer times than the store.
   */
  sync(change?: Change): Promise<Parts> {
    return this.#inOrder("", async () => {
      this.#isQueued = false;
      for (;;) {
        const { parts, stored } = await loadParts(this.#db);
        const reports = [...this.#unstored.values()].flatMap((ofKind) => [...ofKind]);
        const lists = [...this.#kept].filter(([, list]) => !list.isDone);
        const isRemoved = (kind: string, key: string): boolean =>
          lists.some(([listed, { keys }]) => listed === kind && !keys.includes(key));
        const needsWrite = [
          forget(parts, (part, key) => isRemoved(part.kind, key) || isAbandoned(part), this.#replica),
          ...reports.map(([key, report]) => applyReport(parts, key, this.#masked(report), Date.now())),
          change?.(parts),
        ].includes(true);
        if (needsWrite && !(await swapParts(this.#db, stored, parts))) continue;
        for (const [, list] of lists) list.isDone = true;
        for (const [key, report] of reports) {
          const ofKind = this.#unstored.get(report.kind);
          if ((needsWrite || !parts[key]) && ofKind?.get(key) === report) ofKind.delete(key);
        }
        this.#known = parts;
        return parts;
      }
    });
  }

  forget(isGone: (part: StoredPart) => boolean): Promise<Parts> {
    return this.sync((parts) => forget(parts, isGone, this.#replica));
  }

  async stop(): Promise<void> {
    await this.sync((parts) => release(parts, this.#replica));
  }

  /** Ignores a failed write, since the reports stay in memory and the periodic sync logs the error. */
  #syncSoon(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.sync().catch(() => {});
  }

  #masked(report: Report): Report {
    const hidden = listHidden(this.#settings);
    const safe = (text: string): string => clip(maskWords(mask(text, secretsIn("", text)), hidden), TEXT_CHARS);
    const { name, status, detail, remedy = "" } = report.finding;
    const texts = { name: clip(mask(name, hidden), NAME_CHARS), detail: safe(detail), remedy: safe(String(remedy)) };
    return { ...report, finding: { status, ...texts } };
  }
}
