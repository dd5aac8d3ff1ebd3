// Runs in a child process, which loads only the one reader that it needs.

import { explain } from "../errors.ts";
import { clip, oneLine } from "../text.ts";
import type { FileContent } from "./content.ts";
import type { Kind, Source } from "./kinds.ts";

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
  office: () => import("./office.ts"),
  picture: () => import("./picture.ts"),
  html: () => import("./html.ts"),
  mail: () => import("./mail.ts"),
  msg: () => import("./msg.ts"),
  zip: () => import("./zip.ts"),
  table: () => import("./preview.ts"),
};

export default async function convert(file: Conversion): Promise<FileContent> {
  const { read } = await READERS[file.kind]().catch((cause: unknown) => {
    // Two readers are native, and npm installs each system's build as an optional dependency.
    const remedy = "An admin can install the bot again on this machine, with its optional dependencies.";
    throw new Error(`Its reader does not load (${clip(oneLine(explain(cause)), 100)}). ${remedy}`);
  });
  return read(file);
}
