// One-time links and the sessions that they open. The store has only their hashes, and every replica reads it.
import { createHash, randomBytes } from "node:crypto";
import { HOUR, MINUTE } from "../../lib/limits.ts";
import type { Collection, Host, Person, Place } from "../../port/index.ts";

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

const tokens = (host: Host): Collection<Viewer> => host.collection("console");

const keyOf = (kind: Kind, token: string): string => `${kind}:${createHash("sha256").update(token).digest("hex")}`;

/** The row has an owner, so that erasing a person signs them out. */
async function issueToken(host: Host, kind: Kind, { person, place }: Viewer, lifeMs: number): Promise<string> {
  const token = randomBytes(24).toString("hex");
  const { platform, channel, guild } = place;
  const labels = { owner: { platform, id: person.id }, expiresAt: Date.now() + lifeMs };
  await tokens(host).put(keyOf(kind, token), { person, place: { platform, channel, guild } }, labels);
  return token;
}

export async function createLink(host: Host, viewer: Viewer): Promise<string> {
  const token = await issueToken(host, "link", viewer, LINK_MINUTES * MINUTE);
  return `${host.deployment.url}/console/sign-in?token=${token}`;
}

export const findViewer = async (host: Host, kind: Kind, token = ""): Promise<Viewer | undefined> =>
  (await tokens(host).get(keyOf(kind, token)))?.value;

/** Uses the link up. Of several callers, one gets a session's token. */
export async function openSession(host: Host, link: string): Promise<string | undefined> {
  const viewer = await findViewer(host, "link", link);
  if (!viewer || !(await tokens(host).delete(keyOf("link", link)))) return undefined;
  return issueToken(host, "session", viewer, SESSION_MS);
}

export async function endSession(host: Host, token = ""): Promise<void> {
  await tokens(host).delete(keyOf("session", token));
}
