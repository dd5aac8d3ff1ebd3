import sharp from "sharp";
import { explain } from "../errors.ts";
import { MB } from "../limits.ts";
import { type FileContent, unreadable } from "./content.ts";
import { type Source, startOf } from "./kinds.ts";
import { READ } from "./phrases.ts";

/** Providers scale down or refuse a picture with a longer edge. */
export const MAX_EDGE_PIXELS = 1568;
const BYTES = 1.5 * MB;
const MEGAPIXELS = 210;

// An SVG can refer to other files, so its loader is blocked.
sharp.block({ operation: ["VipsForeignLoadSvg"] });

export async function read({ data }: Source): Promise<FileContent> {
  try {
    // sharp has no decoder for HEVC, which a HEIC file names among its brands.
    const isHeic = /^.{4}ftyp(.{4})*?he[iv][cxms]/s.test(startOf(data, 40));
    return await (isHeic ? fitHeic(data) : fit(data));
  } catch (error) {
    if (explain(error).includes("pixel limit")) throw unreadable(READ.pictureTooBig({ megapixels: MEGAPIXELS }));
    throw unreadable(READ.pictureDamaged());
  }
}

async function fitHeic(buffer: Uint8Array): Promise<FileContent> {
  const { default: decode } = await import("heic-decode");
  const { width, height, data } = await decode({ buffer });
  const image = sharp(data, { raw: { width, height, channels: 4 } });
  image
    .resize(MAX_EDGE_PIXELS, MAX_EDGE_PIXELS, { fit: "inside", withoutEnlargement: true })
    .flatten({ background: "white" });
  return { text: "(the picture)", picture: { type: "image/jpeg", data: await image.jpeg().toBuffer() } };
}

/** Every provider takes PNG and JPEG. PNG keeps a screenshot's letters sharp. */
async function fit(data: Uint8Array): Promise<FileContent> {
  // Cameras often write slightly wrong files, which only earn a warning.
  const image = sharp(data, { limitInputPixels: MEGAPIXELS * 1e6, failOn: "error" });
  const { format, width, height, exif, hasAlpha, space, pages = 1 } = await image.metadata();
  const text = pages > 1 ? `(the picture: the first of its ${pages} pages or frames)` : "(the picture)";
  const as = (type: string, data: Uint8Array): FileContent => ({ text, picture: { type: `image/${type}`, data } });

  // A model sees what is transparent as black, and so would miss black lines on it.
  image
    .autoOrient()
    .resize(MAX_EDGE_PIXELS, MAX_EDGE_PIXELS, { fit: "inside", withoutEnlargement: true })
    .flatten({ background: "white" });
  const type = format === "jpeg" || format === "heif" ? "jpeg" : "png";
  // Converted even if the original will be sent, since only decoding shows that the picture is undamaged.
  const made = await image.toFormat(type).toBuffer();
  const isPlain = format === type && !exif && !hasAlpha && space === "srgb";
  if (isPlain && Math.max(width, height) <= MAX_EDGE_PIXELS && data.length <= BYTES) return as(type, data);
  return made.length <= BYTES ? as(type, made) : as("jpeg", await sharp(made).jpeg().toBuffer());
}
