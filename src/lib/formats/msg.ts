// An e-mail or appointment in Outlook's own format.

import { decompressRTF } from "@kenjiuno/decompressrtf";
import library, { type FieldsData } from "@kenjiuno/msgreader";
import iconv from "iconv-lite";
import { deEncapsulateSync } from "rtf-stream-parser";
import { type FileContent, unreadable } from "./content.ts";
import { textOfHtml } from "./html.ts";
import type { Source } from "./kinds.ts";
import { LOGO_BYTES, showMail } from "./mail.ts";
import { READ } from "./phrases.ts";

type Reader = InstanceType<typeof library.default>;

const named = (name = "", address = ""): string =>
  address.includes("@") && address !== name ? `${name} <${address}>`.trim() : name;

/** The file states its code page by number, and the decoder knows these only by name. */
const CODE_PAGES: Record<number, string> = {
  20932: "euc-jp",
  38598: "iso-8859-8",
  51932: "euc-jp",
  51949: "euc-kr",
  54936: "gb18030",
  65001: "utf-8",
};

const encodingOf = (page = 1252): string | undefined =>
  CODE_PAGES[page] ?? (iconv.encodingExists(`cp${page}`) ? `cp${page}` : undefined);

function open(data: Uint8Array): { reader: Reader; mail: FieldsData } {
  const parse = (ansiEncoding?: string): ReturnType<typeof open> => {
    const reader = new library.default(new Uint8Array(data).buffer);
    reader.parserConfig = { ansiEncoding };
    return { reader, mail: reader.getFileData() };
  };
  try {
    const { mail } = parse();
    if (mail.error) throw new Error(mail.error);
    const page = mail.messageCodepage ?? mail.internetCodepage;
    return parse(encodingOf(page === 65001 ? mail.messageCodepage : page) ?? "cp1252");
  } catch {
    throw unreadable(READ.notOutlook());
  }
}

/**
 * Outlook may keep the body only as RTF, which usually wraps the HTML. Other RTF is read as a file inside.
 * Undefined if there is a body that cannot be read.
 */
function bodyOf({
  body = "",
  bodyHtml,
  html,
  compressedRtf,
  internetCodepage,
}: FieldsData): string | Buffer | undefined {
  const encoding = encodingOf(internetCodepage);
  const markup = bodyHtml ?? (html && encoding && iconv.decode(Buffer.from(html), encoding));
  if (markup) return textOfHtml(markup) || body;
  if (!compressedRtf) return body.trim() || (html?.length ? undefined : "");
  let rtf: Buffer | undefined;
  try {
    rtf = Buffer.from(decompressRTF([...compressedRtf]));
    const { mode, text } = deEncapsulateSync(rtf, { decode: iconv.decode });
    return (mode === "html" ? textOfHtml(`${text}`) : `${text}`.trim()) || body;
  } catch {
    return body.trim() || rtf;
  }
}

export async function read({ data }: Source): Promise<FileContent> {
  const { reader, mail } = open(data);
  const { recipients = [], attachments = [] } = mail;
  const to = (kind: string): string =>
    recipients
      .filter(({ recipType = "to" }) => recipType === kind)
      .map(({ name, smtpAddress, email }) => named(name, smtpAddress ?? email))
      .join(", ");
  const parts = attachments.flatMap((part) => {
    const name = part.fileName || part.fileNameShort || part.name || "attachment";
    // An attachment that is a link, or an OLE object, has no bytes.
    if (part.dataId === undefined && !part.innerMsgContent) return { name, data: Buffer.from("(not in the e-mail)") };
    const { content } = reader.getAttachment(part);
    if (part.attachmentHidden && content.length < LOGO_BYTES) return [];
    return { name: part.innerMsgContent ? `${name}.msg` : name, type: part.attachMimeTag, data: content };
  });
  const body = bodyOf(mail);
  const fields = {
    From: named(mail.senderName, mail.senderSmtpAddress ?? mail.senderEmail),
    To: to("to"),
    Cc: to("cc"),
    Bcc: to("bcc"),
    Date: mail.clientSubmitTime ?? mail.messageDeliveryTime,
    Subject: mail.subject,
    Start: mail.apptStartWhole,
    End: mail.apptEndWhole,
    Location: mail.apptLocation,
  };
  if (body === undefined) return { ...showMail(fields, "(not read)", parts), problem: READ.unreadBody() };
  return typeof body === "string"
    ? showMail(fields, body, parts)
    : showMail(fields, "(The text is in body.rtf.)", [{ name: "body.rtf", data: body }, ...parts]);
}
