// What the tools that pause for a time have in common.
import { z } from "zod";
import { LIMITS, SECOND } from "./limits.ts";

export const WAITING_GROUP = {
  name: "waiting",
  summary: "wait for a time or until something is ready; ask several people, or hold a poll",
};

export const waitSeconds = z.coerce
  .number()
  .positive()
  .max(LIMITS.waitMs / SECOND);
