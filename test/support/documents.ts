// Small documents, written here so that each test shows what is in its file.
import { crc32, deflateRawSync } from "node:zlib";

function numbers(...fields) {
  return Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );
}

export function zip(files) {
  const bodies = [];
  const directory = [];
  for (const [name, content] of Object.entries(files)) {
    const data = Buffer.from(content);
    const packed = deflateRawSync(data, { level: 1 });
    const sizes = numbers([4, crc32(data)], [4, packed.length], [4, data.length], [4, name.length]);
    const header = Buffer.concat([numbers([4, 20], [2, 8], [4, 0]), sizes]);
    const place = numbers([6, 0], [4, 0], [4, Buffer.concat(bodies).length]);
    directory.push(Buffer.from("PK\x01\x02\x14\0"), header, place, Buffer.from(name));
    bodies.push(Buffer.from("PK\x03\x04"), header, Buffer.from(name), packed);
  }
  const [body, index, count] = [Buffer.concat(bodies), Buffer.concat(directory), Object.keys(files).length];
  const end = numbers([4, 0], [2, count], [2, count], [4, index.length], [4, body.length], [2, 0]);
  return Buffer.concat([body, index, Buffer.from("PK\x05\x06"), end]);
}

const SCHEMAS = "http://schemas.openxmlformats.org";
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const relation = (type, target) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">
    <Relationship Id="r1" Type="${RELATIONS}/${type}" Target="${target}"/></Relationships>`;

const office = (main, type, parts) =>
  zip({
    "[Content_Types].xml": `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Override PartName="/${main}"
      ContentType="application/vnd.openxmlformats-officedocument.${type}.main+xml"/></Types>`,
    "_rels/.rels": relation("officeDocument", main),
    ...parts,
  });

export const word = (text) =>
  office("word/document.xml", "wordprocessingml.document", {
    "word/document.xml": `<document xmlns="${SCHEMAS}/wordprocessingml/2006/main">
      <body><p><r><t>${text}</t></r></p></body></document>`,
  });

export function slides(text) {
  const names = `xmlns="${SCHEMAS}/presentationml/2006/main" xmlns:a="${SCHEMAS}/drawingml/2006/main"`;
  return office("ppt/presentation.xml", "presentationml.presentation", {
    "ppt/presentation.xml": `<presentation ${names} xmlns:r="${RELATIONS}">
      <sldIdLst><sldId id="256" r:id="r1"/></sldIdLst></presentation>`,
    "ppt/_rels/presentation.xml.rels": relation("slide", "slides/slide1.xml"),
    "ppt/slides/slide1.xml": `<sld ${names}><cSld><spTree><sp>
      <txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>`,
  });
}

/** One sheet, whose cells are given as XML. */
export const sheetOf = (cells) =>
  office("xl/workbook.xml", "spreadsheetml.sheet", {
    "xl/workbook.xml": `<workbook xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${RELATIONS}">
      <sheets><sheet name="Sums" sheetId="1" r:id="r1"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
    "xl/worksheets/sheet1.xml": `<worksheet xmlns="${SCHEMAS}/spreadsheetml/2006/main">
      <sheetData><row r="1">${cells}</row></sheetData></worksheet>`,
  });

/** One sheet of orders, with a header and five columns. */
export function longWorkbook(rows) {
  const cell = (value) => (typeof value === "string" ? `t="inlineStr"><is><t>${value}</t></is>` : `><v>${value}</v>`);
  const cells = (values, row) => values.map((value, n) => `<c r="${"ABCDE"[n]}${row}" ${cell(value)}</c>`).join("");
  const order = (n) => [`order-${n}`, 2000 + (n % 25), ["North", "South", "West"][n % 3], n % 7, (n % 1000) + 0.25];
  const body = Array.from({ length: rows }, (_, n) => `</row><row r="${n + 2}">${cells(order(n), n + 2)}`);
  return sheetOf(cells(["id", "year", "region", "units", "total"], 1) + body.join(""));
}

/** `kind` is `text` or `spreadsheet`. */
export function openDocument(kind, body) {
  const names = ["office", "text", "table"].map((n) => `xmlns:${n}="urn:oasis:names:tc:opendocument:xmlns:${n}:1.0"`);
  return zip({
    mimetype: `application/vnd.oasis.opendocument.${kind}`,
    "META-INF/manifest.xml": "<manifest:manifest/>",
    "content.xml": `<office:document-content ${names.join(" ")}>
      <office:body><office:${kind}>${body}</office:${kind}></office:body></office:document-content>`,
  });
}

const HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";

/** Each page is a PDF string, such as `(Hello)`, or empty. */
export function pdf(pages, { font = HELVETICA, annotations = "", trailer = "" } = {}) {
  const objects = pages.map((text, n) => {
    const content = text && `BT /F 12 Tf 10 50 Td ${text} Tj ET`;
    return `${10 + n} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 100]/Contents ${50 + n} 0 R
      /Resources<</Font<</F ${font}>>>>/Annots[${annotations}]>> endobj
${50 + n} 0 obj <</Length ${content.length}>> stream\n${content}\nendstream endobj`;
  });
  return `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[${pages.map((_, n) => `${10 + n} 0 R`).join(" ")}]/Count ${pages.length}>> endobj
${objects.join("\n")}
trailer <</Root 1 0 R${trailer}>>`;
}

/** An e-mail with an HTML body, and attachments by name. */
export function mail(html, attachments = {}) {
  const parts = Object.entries(attachments).map(
    ([name, data]) =>
      `Content-Disposition: attachment; filename="${name}"\nContent-Type: application/octet-stream\n` +
      `Content-Transfer-Encoding: base64\n\n${Buffer.from(data).toString("base64")}`,
  );
  const head = "From: Stores <stores@example.com>\nSubject: =?UTF-8?Q?Gr=C3=BC=C3=9Fe?=\n";
  const body = [`Content-Type: text/html\n\n${html}`, ...parts].map((part) => `--cut\n${part}\n`).join("");
  return `${head}Content-Type: multipart/mixed; boundary=cut\n\n${body}--cut--\n`;
}
