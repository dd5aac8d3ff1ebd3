// Who may use the bot, and who may act for others.
import { isListed, type Person, type Place } from "../agent/scope.ts";
import type { Access } from "../port/host.ts";

/** Whoever sits at the terminal owns the settings. */
export const isAdmin = (access: Access, person: Person, place?: Place): boolean =>
  place?.platform === "terminal" || isListed(access.admins, person);

/** Why this person may not use the bot here, in words for them. Undefined: they are admitted. */
export function refusalOf(access: Access, person: Person, place: Place): string | undefined {
  if (place.platform === "terminal") return undefined;
  const listed = isListed(access.users, person);
  const ask = (key: string): string => `An admin can change that with \`access.${key}\` in agent.json.`;

  if (isListed(access.blocked, person)) return "You cannot use me here.";
  if (person.standing === "bot") return "I take no requests from bots.";
  if (person.standing === "unvetted" && !access.guilds.length) {
    return `Anyone may invite this Discord app, so it admits nobody until its servers are listed. ${ask("guilds")} Turning off **Public Bot** in the developer portal works too.`;
  }
  if (person.standing === "outsider") return "I work for members of the team only.";
  if (person.standing === "guest" && !access.guests && !listed) {
    return `I do not work for guests or people from other organisations. ${ask("guests")}`;
  }
  if (access.guilds.length && person.guilds && !person.guilds.some((guild) => access.guilds.includes(guild))) {
    return `I am not enabled for this server. ${ask("guilds")}`;
  }
  if (access.users.length && !listed) return `You are not on my list of users. ${ask("users")}`;
  if (!access.channels.length) return undefined;
  if (place.direct) return listed ? undefined : `I work in certain channels only, not in DMs. ${ask("users")}`;
  return access.channels.includes(place.channel) ? undefined : `I am not enabled in this channel. ${ask("channels")}`;
}
