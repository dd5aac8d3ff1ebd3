import { SECOND } from "../../util/limits.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30 * SECOND;

/** The pause before connecting again. It varies a little, so that replicas do not come back all at once. */
export const reconnectMs = (failures: number): number =>
  Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS) * (0.75 + Math.random() / 4);
