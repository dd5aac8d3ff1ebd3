// Each channel is a part of its own, so that a post in one does not hide the failure of another.
import { channelKey, type Place } from "../../agent/scope.ts";
import { type Check, fault } from "../../lib/check.ts";
import type { Automation } from "../../port/automation.ts";
import type { Plugin } from "../../port/plugin.ts";
import { describe, listActiveAutomations, postsIn } from "./automations.ts";
import { type About, KEEP_MS, type Reports } from "./reports.ts";

const DOCTOR_HINT = "`threadling doctor` checks the bot's token and permissions.";
const DELETED = { detail: "The channel was deleted." };

/** All DMs of a platform are one part, so that the record names no person. */
export function channelAt({ platform, channel, guild, direct }: Place): About & { id: string } {
  if (direct) return { id: `${platform} direct messages`, onlyOnceFailed: true };
  const place = { platform, channel, guild };
  return { id: channelKey(place), place, onlyOnceFailed: true };
}

/**
 * Reports that the bot cannot post at a place. If an automation posts there, the failure lasts while the automation is
 * active.
 */
export function reportChannel(
  health: Reports,
  place: Place,
  { detail, remedy = "" }: Pick<Check, "detail" | "remedy">,
  automation?: Automation,
  at?: number,
): void {
  const about = { ...channelAt(place), at, ...(automation && { source: automation.source, lastsMs: KEEP_MS }) };
  const who = automation ? describe(automation) : "The bot";
  const move = automation && `${remedy ? "Or pause" : "Pause"} the ${automation.kind}, or give it another channel.`;
  const advice = [remedy, move].filter(Boolean).join(" ") || DOCTOR_HINT;
  health.report("channel", fault(about.id, `${who} cannot post here. ${detail}`, advice), about);
}

/**
 * A deletion needs its own report: a watch on a deleted channel never fires again, so no failed post would reveal it.
 */
export async function reportDeletion(health: Reports, plugins: readonly Plugin[], place: Place): Promise<void> {
  if (place.thread || place.direct) return;
  // Only automations from the settings are found, since those made in chat were erased with the channel.
  const automation = (await listActiveAutomations(plugins)).find((one) => postsIn(one, place));
  if (automation) reportChannel(health, place, DELETED, automation);
}
