import { MB, MINUTE } from "../../lib/limits.ts";

/** docs/reference/limits.md lists each one. */
export const REPORT = {
  markdownBytes: MB,
  pictures: 100,
  ms: 2 * MINUTE,
  processBytes: 1024 * MB,
  atOnce: 1,
} as const;
