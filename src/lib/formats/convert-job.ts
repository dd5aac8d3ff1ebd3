// Runs in a child process, which loads only the one reader that it needs.

import { explain, hasCode } from "../errors.ts";
import { type Packed, pack } from "../language.ts";
import { clip, oneLine } from "../text.ts";
import { type FileContent, unreadable } from "./content.ts";
import type { Kind, Source } from "./kinds.ts";
import { READ } from "./phrases.ts";

export interface Conversion extends Source {
  kind: Kind;
  /** Where a page came from, for its relative links. */
  url?: string;
  /** The agent can run scripts on the saved file, so it needs only the start of a large table. */
  scripts?: boolean;
  /** The model reads pictures, so a scanned page can go as one. */
  vision?: boolean;
}

const READERS: Record<Kind, () => Promise<{ read(file: Conversion): Promise<FileContent> }>> = {
  pdf: () => import("./pdf/index.ts"),
  office: () => import("./office/index.ts"),
  picture: () => import("./picture.ts"),
  html: () => import("./html.ts"),
  mail: () => import("./mail.ts"),
  msg: () => import("./msg.ts"),
  zip: () => import("./zip.ts"),
  table: () => import("./table-preview.ts"),
};

/** Phrases are packed, since only plain data leaves the process. */
type Converted = { content: Omit<FileContent, "problem">; problem?: Packed } | { refusal: Packed };

export default async function convert(file: Conversion): Promise<Converted> {
  try {
    const { read } = await READERS[file.kind]().catch((cause: unknown) => {
      // Two readers are native, and npm installs each system's build as an optional dependency.
      throw unreadable(READ.noReader({ detail: clip(oneLine(explain(cause)), 100) }));
    });
    const { problem, ...content } = await read(file);
    return { content, problem: problem && pack(problem) };
  } catch (error) {
    if (hasCode(error, "unreadable")) return { refusal: pack(error.texts.message) };
    throw error;
  }
}
