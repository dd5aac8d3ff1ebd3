import { HELD_OUT } from "./held-out.ts";
import { TUNING } from "./tuning.ts";

export const HALVES = { tuning: TUNING, "held-out": HELD_OUT };

/** Those with the same tools are neighbours, so that a server's cache serves them as it would serve one bot. */
export const TASKS = Object.entries(HALVES)
  .flatMap(([half, tasks]) => tasks.map((task) => ({ ...task, half })))
  .sort((a, b) => b.tools.localeCompare(a.tools));
