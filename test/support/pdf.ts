import { deflateSync } from "node:zlib";

/** A PDF of a few kilobytes, whose one page unpacks to this many bytes. */
export function pdfBomb(bytes) {
  const bomb = deflateSync(deflateSync(Buffer.alloc(bytes, " "), { level: 1 }));
  const objects = `%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>> endobj
4 0 obj <</Length ${bomb.length}/Filter[/FlateDecode/FlateDecode]>> stream\n`;
  return Buffer.concat([objects, bomb, "\nendstream endobj\ntrailer <</Root 1 0 R>>"].map(Buffer.from));
}

/** Text at a place on an A4 page, in Helvetica. */
export const at = (x, y, text, size = 10) => `BT /F ${size} Tf ${x} ${y} Td (${text}) Tj ET\n`;

/** A grey picture over the whole page. */
export const SCAN = "q 595 0 0 842 0 0 cm BI /W 2 /H 1 /CS /G /BPC 8 /F /AHx ID 40c0> EI Q\n";

/** A PDF with these drawing operations on each page. `toUnicode` is the font's CMap. */
export function drawnPdf(pages, pageKeys = "", toUnicode = "") {
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${pages.map((_, n) => `${4 + 2 * n} 0 R`).join(" ")}]/Count ${pages.length}>>`,
    `<</Type/Font/Subtype/Type1/BaseFont/Helvetica${toUnicode && `/ToUnicode ${4 + 2 * pages.length} 0 R`}>>`,
    ...pages.flatMap((content, n) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents ${5 + 2 * n} 0 R/Resources<</Font<</F 3 0 R>>>>${pageKeys}>>`,
      `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
    ]),
    ...(toUnicode ? [`<</Length ${toUnicode.length}>>\nstream\n${toUnicode}\nendstream`] : []),
  ];
  let [body, index] = ["%PDF-1.4\n", ""];
  for (const [n, object] of objects.entries()) {
    index += `${`${body.length}`.padStart(10, "0")} 00000 n \n`;
    body += `${n + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  const end = `trailer\n<</Size ${size}/Root 1 0 R>>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(`${body}xref\n0 ${size}\n0000000000 65535 f \n${index}${end}`, "latin1");
}

/** A report with 25 lines of prose and a table of 20 rows on each page. */
export function longPdf(pages) {
  const sentence = "the council met on Monday, and after a long debate it agreed to bring back the crossing";
  const lines = (length, line) => Array.from({ length }, (_, n) => line(n)).join("");
  const row = (page, n) => [`Depot ${page}-${n}`, n * 7, n % 3 ? "" : "12.50", page * n];
  const pageOf = (page) =>
    lines(25, (n) => at(60, 780 - 13 * n, sentence)) +
    lines(20, (n) => lines(4, (column) => at(60 + 120 * column, 420 - 16 * n, row(page, n)[column])));
  return drawnPdf(Array.from({ length: pages }, (_, n) => pageOf(n + 1)));
}
