// What a file is. Its first bytes decide where a format has a signature, since names and media types are often wrong.
export type Kind = "pdf" | "office" | "picture" | "html" | "mail" | "msg" | "zip" | "table";

export interface Source {
  name: string;
  /** A media type, perhaps with a `charset`. */
  type?: string;
  data: Uint8Array;
}

/** In characters. Up to this size, the model sees a whole table at once. */
export const LARGE_TABLE = 20_000;

/** Tried on the first bytes, as Latin-1. */
const SIGNATURES: [Kind, RegExp][] = [
  ["pdf", /^(\xef\xbb\xbf)?\s*%PDF-\d/],
  ["office", /^(PK\cC\cD|\xd0\xcf\cQ\xe0|\{\\rtf)/],
  ["picture", /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftyp(avi|hei|hev|mif|msf))/s],
];

/** Matched against the extension and the media type. The reader then reports a missing signature as damage. */
const CLAIMS: [Kind, RegExp][] = [
  ["table", /^(\.csv|\.tsv|text\/csv|text\/tab-separated-values)$/],
  ["html", /^(\.x?html?|text\/html|application\/xhtml\+xml)$/],
  ["mail", /^(\.eml|\.mht(ml)?|message\/rfc822)$/],
  ["msg", /^application\/vnd\.ms-outlook$/],
  ["zip", /^\.zip$/],
  ["pdf", /^(\.pdf|application\/pdf)$/],
  ["office", /^\.(doc[xm]|xls[xmb]|pptx|od[tsp]|epub)$/],
  ["picture", /^(\.|image\/)(png|jpe?g|gif|webp|avif|tiff?|hei[cf])$/],
];

export const startOf = (data: Uint8Array, bytes: number): string =>
  Buffer.from(data.subarray(0, bytes)).toString("latin1");

export const charsetIn = (text = ""): string | undefined => /\bcharset\s*=\s*["']?([\w-]+)/i.exec(text)?.[1];

/** A directory entry for a part at the top of the archive that only Office, OpenDocument and EPUB files have. */
const OFFICE_PART = /PK\cA\cB.{42}(\[Content_Types\]\.xml|_rels[\\/]\.rels|mimetype)/s;
/** A zip's directory is at its end. */
const DIRECTORY_BYTES = 500_000;

export const directoryOf = (zip: Uint8Array): string => startOf(zip.subarray(-DIRECTORY_BYTES), DIRECTORY_BYTES);

/** By the first bytes alone. Any zip counts as "office". */
export function signedKind(data: Uint8Array): Kind | undefined {
  const start = startOf(data, 1024);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** Office shares its containers with plain archives and with Outlook. */
function containerKind(data: Uint8Array, ending: string): Kind {
  if (/^\.(doc|dot|xls|xlt|ppt|pps|od|epub|rtf)\w?$/.test(ending)) return "office";
  if (startOf(data, 2) === "PK") return OFFICE_PART.test(directoryOf(data)) ? "office" : "zip";
  return Buffer.from(data.buffer, data.byteOffset, data.length).includes("__substg1.0_", 0, "utf16le")
    ? "msg"
    : "office";
}

/** Undefined for plain text, and for all that no reader takes. */
export function kindOf({ name, type = "", data }: Source): Kind | undefined {
  const start = startOf(data, 1024);
  const signed = signedKind(data);
  const ending = /\.\w+$/.exec(name.toLowerCase())?.[0] ?? "";
  if (signed === "office") return containerKind(data, ending);
  if (signed || !data.length) return signed;
  // Many web applications export a page or tab-separated text under these names.
  if (ending === ".xls" || ending === ".doc") {
    if (/^MIME-Version:/im.test(start)) return "mail";
    if (/<(html|table)\b/i.test(start)) return "html";
    return ending === ".xls" ? "table" : undefined;
  }
  const claimed = (claim: string): Kind | undefined => CLAIMS.find(([, pattern]) => pattern.test(claim))?.[0];
  return claimed(ending) ?? claimed(type.toLowerCase().replace(/\s*;.*/, ""));
}
