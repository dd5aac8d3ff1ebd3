import { ThreadlingError } from "../errors.ts";
import type { Text } from "../language.ts";

export interface Picture {
  type: string;
  data: Uint8Array;
}

/** What the model gets of a file. */
export interface FileContent {
  text: string;
  /** The model is shown only this much of the text at first, and can read on. */
  leadChars?: number;
  picture?: Picture;
  /** Used instead of `picture` when there are several. */
  pictures?: Picture[];
  /** Files inside this one, such as an e-mail's attachments. Each is saved and read in turn. */
  parts?: { name: string; type?: string; data: Uint8Array }[];
  /** What was left out, and the remedy, in sentences. The sender and the model are both told. */
  problem?: Text;
}

/** A reader's refusal. `why` holds the remedy too. */
export const unreadable = (why: Text): ThreadlingError => new ThreadlingError("unreadable", why, "");
