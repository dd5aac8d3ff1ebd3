// One-time links and the sessions that they open. The store has only their hashes, and every replica reads it.
import { createHash, randomBytes } from "node:crypto";
import type { Person, Place } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import { localUrl } from "../../lib/http.ts";
import { HOUR, MINUTE } from "../../lib/limits.ts";
import { storedCredentials } from "../../store/credentials.ts";
import { type Db, parse } from "../../store/schema.ts";

export const LINK_MINUTES = 10;
export const SESSION_MS = 12 * HOUR;

/** Who is signed in, and where they asked for their link. */
export interface Viewer {
  person: Person;
  place: Place;
}

/** Whoever can run `threadling console`, and so can read the store anyway. */
export const OPERATOR: Viewer = {
  person: { id: "console", name: "an operator", standing: "member", groups: [] },
  place: { platform: "terminal", channel: "console" },
};

type Kind = "link" | "session";

/** A token begins with the `PLATFORM:ID` that it is stored under, so that erasing a person signs them out. */
function addressOf(kind: Kind, token: string): [owner: string, key: string] {
  const owner = Buffer.from(token.split(".")[0] ?? "", "hex").toString();
  // PostgreSQL takes no NUL, which a made-up token may spell.
  return [owner.replaceAll("\0", ""), `console-${kind}:${createHash("sha256").update(token).digest("hex")}`];
}

async function issue(db: Db, kind: Kind, { person, place }: Viewer, lifeMs: number): Promise<string> {
  const token = `${Buffer.from(`${place.platform}:${person.id}`).toString("hex")}.${randomBytes(24).toString("hex")}`;
  const viewer: Viewer = { person, place: { platform: place.platform, channel: place.channel, guild: place.guild } };
  await storedCredentials(db).set(...addressOf(kind, token), JSON.stringify(viewer), Date.now() + lifeMs);
  return token;
}

export async function createLink(db: Db, http: Settings["http"], viewer: Viewer): Promise<string> {
  const token = await issue(db, "link", viewer, LINK_MINUTES * MINUTE);
  return `${http.publicUrl ?? localUrl(http)}/console/sign-in?token=${token}`;
}

export async function holderOf(db: Db, kind: Kind, token = ""): Promise<Viewer | undefined> {
  const value = await storedCredentials(db).get(...addressOf(kind, token));
  return value ? parse(value) : undefined;
}

/** Uses the link up. Of all who try, one gets a session's token. */
export async function openSession(db: Db, link: string): Promise<string | undefined> {
  const value = await storedCredentials(db).take(...addressOf("link", link));
  return value && issue(db, "session", parse(value), SESSION_MS);
}

export async function endSession(db: Db, token = ""): Promise<void> {
  await storedCredentials(db).take(...addressOf("session", token));
}
