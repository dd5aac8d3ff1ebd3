import PostalMime, { type Address, type Attachment } from "postal-mime";
import { explain } from "../errors.ts";
import { type FileContent, unreadable } from "./content.ts";
import { textOfHtml } from "./html.ts";
import { type Source, startOf } from "./kinds.ts";
import { READ } from "./phrases.ts";

/** A smaller picture in the body is taken for a signature's logo. */
export const LOGO_BYTES = 20_000;

const named = (addresses: Address[] = []): string =>
  addresses
    .map(({ name, address, group }) => (group ? `${name}: ${named(group)}` : `${name} <${address}>`.trim()))
    .join(", ");

const bytesOf = ({ content }: Attachment): Uint8Array => new Uint8Array(content as ArrayBuffer);

export async function read({ data }: Source): Promise<FileContent> {
  // The parser would take a byte order mark for the end of the headers.
  const source = startOf(data, 3) === "\xef\xbb\xbf" ? data.subarray(3) : data;
  const mail = await PostalMime.parse(source, { rfc822Attachments: true }).catch((error: unknown) => {
    throw unreadable(READ.mailDamaged({ detail: explain(error) }));
  });
  // The parser accepts any bytes as an e-mail.
  if (!mail.headers.some(({ key }) => /^(from|to|subject|mime-version)$/.test(key))) throw unreadable(READ.notMail());
  const header = (name: string): string | undefined => mail.headers.find(({ key }) => key === name)?.value;
  if (/^multipart\/encrypted|enveloped-data/i.test(header("content-type") ?? ""))
    throw unreadable(READ.mailEncrypted());

  const parts = mail.attachments
    .filter((part) => !(part.related && bytesOf(part).length < LOGO_BYTES) && !/-signature$/.test(part.mimeType))
    .map((part) => ({ name: part.filename || "attachment", type: part.mimeType, data: bytesOf(part) }));
  const fields = {
    From: named(mail.from && [mail.from]),
    To: named(mail.to),
    Cc: named(mail.cc),
    // As it was written, in the sender's zone.
    Date: header("date"),
    Subject: mail.subject,
  };
  return showMail(fields, mail.text?.trim() || textOfHtml(mail.html ?? ""), parts);
}

export function showMail(
  fields: Record<string, string | undefined>,
  body: string,
  parts: NonNullable<FileContent["parts"]>,
): FileContent {
  const all = { ...fields, Attachments: parts.map(({ name }) => name).join(", ") };
  const head = Object.entries(all).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  const text = `${head.join("\n")}\n\n${body.trim() || "(The message has no text.)"}`
    .replaceAll("\0", "")
    .replaceAll("\r\n", "\n")
    .trim();
  return { text, parts, problem: text.includes("\ufffd") ? READ.lostLetters() : undefined };
}
