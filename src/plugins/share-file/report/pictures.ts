// Gives each picture of a report its content, and its natural size.
import { explain } from "../../../lib/errors.ts";
import { clip } from "../../../lib/text.ts";
import { REPORT } from "../limits.ts";
import type { Picture, Report, Span } from "./document.ts";
import { webLink } from "./spans.ts";

/** Resolves with nothing for an address outside the workspace. */
export type LoadPicture = (source: string) => Promise<Uint8Array | undefined>;

const POINTS_PER_PIXEL = 72 / 96;

/** Re-encodes the picture, so that EXIF data such as a photo's location does not reach the report. */
async function decode(given: Uint8Array, id: number): Promise<{ picture: Picture; data: Uint8Array }> {
  const [{ read }, { default: sharp }] = await Promise.all([
    import("../../../lib/formats/picture.ts"),
    import("sharp"),
  ]);
  const data = (await read({ name: "", data: given })).picture?.data ?? given;
  const { format, width, height } = await sharp(data).metadata();
  const type = format === "png" ? "png" : "jpg";
  return {
    data,
    picture: {
      name: `picture-${id}.${type}`,
      type,
      width: width * POINTS_PER_PIXEL,
      height: height * POINTS_PER_PIXEL,
    },
  };
}

/** Changes the spans. A picture from outside becomes its description, with a link where it is on the web. */
export async function addPictures(
  spans: Span[],
  load: LoadPicture,
): Promise<{ pictures: Report["pictures"]; outside: string[] }> {
  const sources = new Set(spans.flatMap(({ source }) => source || []));
  if (sources.size > REPORT.pictures) throw new Error(`It has over ${REPORT.pictures} pictures. Split it.`);
  const pictures: Report["pictures"] = new Map();
  const found = new Map<string, Picture>();
  for (const source of sources) {
    try {
      const inline = /^data:image\/[\w+]+;base64,/.exec(source)?.[0];
      const given = inline ? Buffer.from(source.slice(inline.length), "base64") : await load(source);
      if (!given) continue;
      const { picture, data } = await decode(given, found.size + 1);
      found.set(source, picture);
      pictures.set(picture.name, data);
    } catch (error) {
      throw new Error(`Its picture ${clip(source, 200)} cannot be used. ${explain(error)}`);
    }
  }
  for (const span of spans) {
    const { source, text, link } = span;
    if (!source) continue;
    span.source = undefined;
    if (found.has(source)) span.picture = found.get(source);
    else Object.assign(span, { text: `[${text || source}]`, link: link ?? webLink(source) });
  }
  return { pictures, outside: [...sources].filter((source) => !found.has(source)) };
}
