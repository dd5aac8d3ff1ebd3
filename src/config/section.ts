// How a plug-in brings its own top-level key of agent.json.
import { distance } from "fastest-levenshtein";
import { z } from "zod";
import type { Place } from "../agent/scope.ts";
import type { Report } from "./problems.ts";
import type { Deployment, Settings } from "./settings.ts";

/** Each `report` takes paths from the section's own key down. */
export interface Section<Written = unknown, Read = unknown> {
  schema: z.ZodType<Written>;
  /** `written` has passed the schema. It is undefined where the file does not have the key. */
  read(written: Written | undefined, report: Report): Read;
  /** Reports what is wrong only beside the other settings. */
  check?(settings: Read, others: Deployment & Pick<Settings, "agents">, report: Report): void;
  secrets?(settings: Read): string[];
}

export const BUILTIN_PLATFORMS = ["slack", "discord"] as const;
const PLACE = 'Write "slack:CHANNEL_ID" or "discord:CHANNEL_ID".';

/** `PLATFORM:CHANNEL_ID`. Any platform's name is taken, since `startBot` can bring more, but not a typo. */
export const channelAddress = z
  .string({ error: PLACE })
  .trim()
  .regex(/^[a-z\d-]+:[^\s@#<:,]+$/, PLACE)
  .refine((address) => !isMisspelt(placeOf(address).platform), PLACE)
  .describe("Where its threads open: slack:CHANNEL_ID or discord:CHANNEL_ID.");

/** One letter is wrong, or the letters are out of order. */
function isMisspelt(name: string): boolean {
  const letters = (word: string): string => [...word].sort().join("");
  return BUILTIN_PLATFORMS.some(
    (known) => name !== known && (distance(name, known) === 1 || letters(name) === letters(known)),
  );
}

export function placeOf(address: string): Place {
  const [platform = "", channel = ""] = address.split(":");
  return { platform, channel };
}
