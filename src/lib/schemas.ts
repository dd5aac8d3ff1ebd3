// The kinds of value that several settings take. A custom `error` is the remedy that people are shown.
import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { urlFault } from "./report.ts";

export const text = z.string().trim().min(1);
export const count = z.int().min(1);

export const id = z
  .string({ error: "Put an id in double quotes: as a number, a Discord id loses its last digits." })
  .trim()
  .regex(/^[^\s@#<:,]+$/, "Give one bare id, such as U012AB3CD or 81384788765712384, not a name.");

const wanted = z.union([z.string(), z.number(), z.boolean()]);
export const when = z.record(
  text,
  z.union([wanted, z.array(wanted).min(1)], { error: "Give a value, a text with *, or a list of those." }),
);

export const agentName = text.optional().describe("The name of the agent in `agents` that does the work.");

export const allowHosts = z
  .array(text)
  .optional()
  .describe(
    "For `browser` and `web`: private or local hosts that may be reached, each a host, `host:port` or URL. " +
      "For `shell`: the only hosts that commands may reach, by default none.",
  );

/** An entry of `allowHosts` as `host` or `host:port`. A pasted URL stands for its host and port. */
export function asHost(entry: string): string {
  if (urlFault(entry)) return entry;
  const { hostname, port, protocol } = new URL(entry);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

export const BUILTIN_PLATFORMS = ["slack", "discord"] as const;
const PLACE = 'Write "slack:CHANNEL_ID" or "discord:CHANNEL_ID".';

/** `PLATFORM:CHANNEL_ID`. Any platform's name is taken, since `startBot` can bring more, but not a typo. */
export const channelAddress = z
  .string({ error: PLACE })
  .trim()
  .regex(/^[a-z\d-]+:[^\s@#<:,]+$/, PLACE)
  .refine((address) => !isMisspelt(placeOf(address).platform), PLACE)
  .describe("Where its threads open, such as `slack:CHANNEL_ID` or `discord:CHANNEL_ID`.");

/** Whether a name is a built-in platform's with one letter wrong, or with the letters out of order. */
function isMisspelt(name: string): boolean {
  const letters = (word: string): string => [...word].sort().join("");
  return BUILTIN_PLATFORMS.some(
    (known) => name !== known && (distance(name, known) === 1 || letters(name) === letters(known)),
  );
}

export function placeOf(address: string): { platform: string; channel: string } {
  const [platform = "", channel = ""] = address.split(":");
  return { platform, channel };
}
