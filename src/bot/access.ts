// Who may use the bot, and who may act for others.

import { isListed, type Person, type Place } from "../agent/scope.ts";
import { type Phrase, sentences } from "../lib/language.ts";
import type { Access } from "../port/host.ts";
import { ACCESS } from "./access-phrases.ts";

/** Whoever sits at the terminal owns the settings. */
export const isAdmin = (access: Access, person: Person, place?: Place): boolean =>
  place?.platform === "terminal" || isListed(access.admins, person);

/** Why this person may not use the bot here, in words for them. Undefined: they are admitted. */
export function refusalOf(access: Access, person: Person, place: Place): Phrase | undefined {
  if (place.platform === "terminal") return undefined;
  const listed = isListed(access.users, person);
  const ask = (key: string): Phrase => ACCESS.remedy({ key: `\`access.${key}\`` });

  if (isListed(access.blocked, person)) return ACCESS.blocked();
  if (person.standing === "bot") return ACCESS.bot();
  if (person.standing === "unvetted" && !access.guilds.length) {
    return sentences(ACCESS.unvetted(), ask("guilds"), ACCESS.publicBot());
  }
  if (person.standing === "outsider") return ACCESS.outsider();
  if (person.standing === "guest" && !access.guests && !listed) {
    return sentences(ACCESS.guest(), ask("guests"));
  }
  if (access.guilds.length && person.guilds && !person.guilds.some((guild) => access.guilds.includes(guild))) {
    return sentences(ACCESS.server(), ask("guilds"));
  }
  if (access.users.length && !listed) return sentences(ACCESS.user(), ask("users"));
  if (!access.channels.length) return undefined;
  if (place.direct) return listed ? undefined : sentences(ACCESS.direct(), ask("users"));
  return access.channels.includes(place.channel) ? undefined : sentences(ACCESS.channel(), ask("channels"));
}
