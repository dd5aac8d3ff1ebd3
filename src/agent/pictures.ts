// The session keeps pictures apart from the history, which only names them. A request carries the newest few.
import { randomId } from "../lib/ids.ts";
import { LIMITS } from "../lib/limits.ts";
import type { Entry, Picture } from "./history.ts";
import type { Image } from "./model.ts";
import type { Session, SessionState } from "./session.ts";

const isPicture = (type = ""): boolean => /^image\/(png|jpeg|gif|webp)$/.test(type);

/** Stores the files that are pictures which a model with vision accepts. */
export const keepPictures = (
  session: Pick<Session, "keepText">,
  files: { type?: string; data: Uint8Array }[],
): Picture[] =>
  files.flatMap(({ type = "", data }) => {
    if (!isPicture(type) || data.length > LIMITS.imageBytes) return [];
    const id = `picture-${randomId()}`;
    session.keepText(id, Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64"));
    return { id, type, bytes: data.length };
  });

const picturesIn = (entries: readonly Entry[]): Picture[] =>
  entries.flatMap((entry) => ("images" in entry && entry.images) || []);

/** Where a model's refusals are remembered. */
export type Refusals = Pick<SessionState, "refusedPictures">;

/** The newest pictures of the history that fit in one request, by id and newest first. */
export async function loadPictures(session: Session, { refusedPictures }: Refusals): Promise<Map<string, Image>> {
  const wanted = picturesIn(session.history).filter(({ id }) => !refusedPictures?.includes(id));
  const loaded = new Map<string, Image>();
  let total = 0;
  for (const { id, type, bytes } of wanted.slice(-LIMITS.picturesPerRequest).reverse()) {
    total += bytes;
    if (total > LIMITS.pictureBytesPerRequest) break;
    const base64 = (await session.readText(id))?.text;
    if (base64) loaded.set(id, { type, base64 });
  }
  return loaded;
}

/** Drops the older half, since a provider's refusal does not say which picture is bad, and often not its limit. */
export const fewerOf = (pictures: ReadonlyMap<string, Image>): Map<string, Image> =>
  new Map([...pictures].slice(0, pictures.size > 1 ? Math.ceil(pictures.size / 2) : 0));

/** Marks every picture except `taken` as refused. Returns how many of those the model has never seen. */
export function markRefused({ history }: Session, taken: ReadonlyMap<string, Image>, refusals: Refusals): number {
  const refused = (entries: readonly Entry[]): string[] =>
    picturesIn(entries).flatMap(({ id }) => (taken.has(id) ? [] : id));
  refusals.refusedPictures = refused(history);
  return refused(history.slice(history.findLastIndex(({ kind }) => kind === "reply") + 1)).length;
}
