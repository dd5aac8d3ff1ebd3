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
  /** Files that the script's tool calls post to the thread. */
  postedFiles: 10,
} as const;

/** The most numeric columns and label columns to summarise, and the most distinct values in a label column. */
export const TOTALS = { columns: 10, labels: 50 } as const;

export const CHART = {
  ms: 30 * SECOND,
  processBytes: 768 * MB,
  atOnce: 2,
  specChars: 2_000_000,
  sidePixels: 4096,
} as const;

/** A monotonic clock that is the same in all processes. */
export const monotonicMs = (): number => Number(process.hrtime.bigint()) / 1e6;
