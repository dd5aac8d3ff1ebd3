// Filters out the text and files of everyone in `access.blocked`, also where another message quotes them.
import type { Origin } from "../agent/history.ts";
import { isListed, type Place } from "../agent/scope.ts";
import type { Access } from "../port/host.ts";
import type { Message, Platform } from "../port/platform.ts";

type Directory = Pick<Platform, "person">;

/** Looks up the person's roles and groups. A failed lookup counts as not blocked, since a webhook has no account. */
export async function isBlockedId(
  { blocked }: Access,
  platform: Directory,
  place: Place,
  id: string,
): Promise<boolean> {
  if (!blocked.length || blocked.includes(id)) return blocked.length > 0;
  const person = await platform.person?.(place, id).catch(() => undefined);
  return person !== undefined && isListed(blocked, person);
}

/** The message without what it copies from a blocked person. Undefined if its own author is blocked. */
export async function withoutBlocked(
  access: Access,
  platform: Directory,
  place: Place,
  message: Message,
): Promise<Message | undefined> {
  if (!access.blocked.length) return message;
  const { author, quotes, files } = message;
  if (isListed(access.blocked, author)) return undefined;
  const copied = new Set([...(quotes ?? []), ...files].flatMap(({ of }) => of?.author ?? []));
  const blocked = new Set<string | undefined>();
  for (const id of copied) if (await isBlockedId(access, platform, place, id)) blocked.add(id);
  const isAllowed = ({ of }: { of?: Origin }): boolean => !blocked.has(of?.author);
  return { ...message, quotes: quotes?.filter(isAllowed), files: files.filter(isAllowed) };
}
