// The session keeps pictures apart from the history, which only names them. A request carries the newest few.
import { randomId } from "../util/ids.ts";
import { LIMITS } from "../util/limits.ts";
import type { Picture } from "./history.ts";
import type { Image } from "./model.ts";
import type { Session } from "./session.ts";

export const isPicture = (type = ""): boolean => /^image\/(png|jpeg|gif|webp)$/.test(type);

/** Keeps those of the files that a model with vision takes. */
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

/** The newest pictures of the history that fit in one request, by id. */
export async function loadPictures(session: Pick<Session, "history" | "readText">): Promise<Map<string, Image>> {
  const all = session.history.flatMap((entry) => ("images" in entry && entry.images) || []);
  const loaded = new Map<string, Image>();
  let total = 0;
  for (const { id, type, bytes } of all.slice(-LIMITS.picturesPerRequest).reverse()) {
    total += bytes;
    if (total > LIMITS.pictureBytesPerRequest) break;
    const base64 = (await session.readText(id))?.text;
    if (base64) loaded.set(id, { type, base64 });
  }
  return loaded;
}
