// How a part of the bot says whether it works. The console, `doctor` and /metrics read what it last said.
import type { Check } from "../lib/check.ts";

/**
 * `kind` groups parts, as `server` and `knowledge` do, and a finding's `name` is the part's. Both methods return at
 * once and never fail.
 */
export interface HealthReports {
  /**
   * Call it after each success and each failure: a repeat costs no write. A `warning` or a `fault` is a problem until
   * the part reports `ok`, or for a day. Admins are told of a `fault` that lasts. Secrets are masked, but the texts
   * must quote no request, argument or result.
   */
  report(kind: string, finding: Check): void;
  /** Forgets this kind's other parts, such as those that a reload removed. */
  keepOnly(kind: string, names: readonly string[]): void;
}
