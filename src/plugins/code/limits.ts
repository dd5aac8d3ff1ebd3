// docs/reference/limits.md lists the main ones.
import { LIMITS, MB, SECOND } from "../../lib/limits.ts";

export const SCRIPT = {
  ms: 30 * SECOND,
  memoryBytes: 256 * MB,
  /** The script's memory, Node's, and what it takes to read or write a table. */
  processBytes: 512 * MB,
  atOnce: 4,
  codeChars: 100_000,
  outputChars: 1_000_000,
  toolCalls: LIMITS.innerCalls,
  toolCallsAtOnce: 10,
  argumentChars: 100_000,
  writes: 1000,
  writtenBytes: 100 * MB,
  /** Of the tools that it calls, for the thread. */
  postedFiles: 10,
} as const;

/** Of each kind of column, and of the distinct labels in one. */
export const TOTALS = { columns: 10, labels: 50 } as const;

export const CHART = {
  ms: 30 * SECOND,
  processBytes: 768 * MB,
  atOnce: 2,
  specChars: 2_000_000,
  sidePixels: 4096,
} as const;

/** A clock that all processes share, and that nobody sets. */
export const monotonicMs = (): number => Number(process.hrtime.bigint()) / 1e6;
