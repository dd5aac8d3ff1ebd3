// One-time links and the sessions that they open. The store has only their hashes, and every replica reads it.
import { randomBytes } from "node:crypto";
import { HOUR, MINUTE } from "../../lib/limits.ts";
import type { Collection, Host, Person, Place } from "../../port/index.ts";
import { awaitResult, digest, once } from "./once.ts";

export const LINK_MINUTES = 10;
export const SESSION_MS = 12 * HOUR;

/** Who is signed in, and where they asked for their link. */
export interface Viewer {
  person: Person;
  place: Place;
}

/** The viewer for `threadling console`. Whoever can run that command can already read the store. */
export const OPERATOR: Viewer = {
  person: { id: "console", name: "an operator", standing: "member", groups: [] },
  place: { platform: "terminal", channel: "console" },
};

type Kind = "link" | "session";

const tokens = (host: Host): Collection<Viewer> => host.collection("console");

const keyOf = (kind: Kind, token: string): string => `${kind}:${digest(token)}`;

/** The row has an owner, so that erasing a person signs them out. */
async function saveToken(host: Host, kind: Kind, token: string, { person, place }: Viewer): Promise<void> {
  const lifeMs = kind === "link" ? LINK_MINUTES * MINUTE : SESSION_MS;
  const { platform, channel, guild } = place;
  const labels = { owner: { platform, id: person.id }, expiresAt: Date.now() + lifeMs };
  await tokens(host).put(keyOf(kind, token), { person, place: { platform, channel, guild } }, labels);
}

export async function createLink(host: Host, viewer: Viewer): Promise<string> {
  const token = randomBytes(24).toString("hex");
  await saveToken(host, "link", token, viewer);
  return `${host.deployment.url}/console/sign-in?token=${token}`;
}

export const findViewer = async (host: Host, kind: Kind, token = ""): Promise<Viewer | undefined> =>
  (await tokens(host).get(keyOf(kind, token)))?.value;

/**
 * Uses the link up, and resolves with a session's token. A repeat of the same click gets the same token, and any other
 * click gets none. `click` is a secret of the browser that has the form, so the store gets only digests of it.
 */
export async function openSession(host: Host, link: string, click: string): Promise<string | undefined> {
  const [session, receipt] = [digest(`session:${link}:${click}`), digest(`receipt:${link}:${click}`)];
  const viewer = await findViewer(host, "link", link);
  // Without a valid link, nothing is written.
  if (!viewer) return (await awaitResult(host, receipt)) ? session : undefined;
  const opened = await once(host, receipt, async () => {
    const isFirst = await tokens(host).delete(keyOf("link", link));
    if (isFirst) await saveToken(host, "session", session, viewer);
    return isFirst;
  });
  return opened ? session : undefined;
}

export async function endSession(host: Host, token = ""): Promise<void> {
  await tokens(host).delete(keyOf("session", token));
}
