// The files in a zip archive. Nothing is written here, so a path or a link in it leads nowhere.

import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import { type Entry, fromBufferPromise, getFileNameLowLevel } from "yauzl";
import { explain } from "../errors.ts";
import type { Phrase } from "../language.ts";
import { LIMITS, MB } from "../limits.ts";
import { clip, oneLine } from "../text.ts";
import { type FileContent, unreadable } from "./content.ts";
import type { Source } from "./kinds.ts";
import { READ } from "./phrases.ts";

/** Folders, and what macOS and Windows add by themselves. */
const JUNK = /\/$|(^|\/)(__MACOSX\/|\.git\/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)/;
const [UTF8_FLAG, FILE_TYPE, LINK] = [0x800, 0o170000, 0o120000];
const LISTED = 1000;
/** Made once, since files are grouped by them. */
const OBSTACLE = {
  encrypted: READ.entryEncrypted(),
  link: READ.entryLink(),
  method: READ.entryMethod(),
  count: READ.entryPastCount({ most: LIMITS.innerFiles }),
  size: READ.entryPastSize({ megabytes: LIMITS.fileBytes / MB }),
  damaged: READ.entryDamaged(),
};

function nameOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: Entry): string {
  // macOS writes UTF-8 without the flag that says so.
  const flags = generalPurposeBitFlag | (isUtf8(fileNameRaw) ? UTF8_FLAG : 0);
  return oneLine(getFileNameLowLevel(flags, fileNameRaw, extraFields, false));
}

export async function read({ data }: Source): Promise<FileContent> {
  const parts: NonNullable<FileContent["parts"]> = [];
  /** The names of the files that were not read, by the reason. */
  const skipped = new Map<Phrase, string[]>();
  let bytes = 0;

  function obstacleTo(entry: Entry): Phrase | undefined {
    if (entry.isEncrypted()) return OBSTACLE.encrypted;
    if (((entry.externalFileAttributes >>> 16) & FILE_TYPE) === LINK) return OBSTACLE.link;
    if (!entry.canDecodeFileData()) return OBSTACLE.method;
    if (parts.length >= LIMITS.innerFiles) return OBSTACLE.count;
    return bytes + entry.uncompressedSize > LIMITS.fileBytes ? OBSTACLE.size : undefined;
  }

  try {
    // With `decodeStrings`, one name such as "../a" would fail the whole archive.
    const zip = await fromBufferPromise(Buffer.from(data), { decodeStrings: false });
    for await (const entry of zip.eachEntry()) {
      const name = nameOf(entry);
      if (JUNK.test(name)) continue;
      let obstacle = obstacleTo(entry);
      try {
        if (!obstacle) {
          bytes += entry.uncompressedSize;
          // The stream fails as soon as it passes the size that the entry states.
          parts.push({ name, data: await buffer(await zip.openReadStreamPromise(entry)) });
        }
      } catch {
        obstacle = OBSTACLE.damaged;
      }
      if (!obstacle) continue;
      const names = skipped.get(obstacle) ?? [];
      names.push(name);
      skipped.set(obstacle, names);
    }
  } catch (error) {
    throw unreadable(READ.archiveDamaged({ detail: clip(explain(error), 100) }));
  }

  const counts = [...skipped].map(([why, { length }]) => READ.entries({ count: length, why }));
  const lines = [...skipped].flatMap(([why, names]) => names.map((name) => `${name} (not read: ${why})`));
  const names = [...parts.map(({ name }) => name), ...lines];
  return {
    text: [`An archive. Files in it: ${names.length}`, ...names.slice(0, LISTED).map((name) => clip(name, 300))].join(
      "\n",
    ),
    parts,
    problem: counts.length
      ? READ.leftOut({ files: counts.reduce((first, second) => READ.twoItems({ first, second })) })
      : undefined,
  };
}
