import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { readAttachment } from "../../src/bot/turn/attachments.ts";
import { MB } from "../../src/lib/limits.ts";
import documents from "../../src/plugins/documents/index.ts";
import { tempDir } from "../cli/data/harness.ts";
import { mail, openDocument, pdf, sheetOf, slides, word, zip } from "../support/documents.ts";
import { pdfBomb } from "../support/pdf.ts";

function read(name, data, { servers = ["code"], given, type, vision = true, workspace = tempDir() } = {}) {
  const options = {
    platform: { download: async () => Buffer.from(data) },
    folders: { workspace, threadWorkspace: join(workspace, "thread"), servers: given },
    readers: [documents({ servers: { offering: () => servers } }).readFile],
    vision,
    signal: new AbortController().signal,
  };
  return readAttachment({ name, type }, options).then((reading) => ({
    ...reading,
    problem: reading.problem?.toString(),
  }));
}

const textOf = async (...file) => (await read(...file)).text;
const rowsOf = (count) => [["id", "total"], ...Array.from({ length: count }, (_, n) => [`row${n}`, n])];
const workbook = (sheets) => writeWorkbook(Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }))).toBuffer();
const canvas = (width, height, background = "red") => sharp({ create: { width, height, channels: 4, background } });

test.for([
  ["lease.docx", word("Due in March")],
  ["misnamed.txt", word("Due in March")],
  ["talk.pptx", slides("Due in March")],
  ["lease.odt", openDocument("text", "<text:p>Due in March</text:p>")],
  ["lease.rtf", String.raw`{\rtf1\ansi Due in March\par}`],
  ["export.xls", "<table><tr><td>Due in March</td></tr></table>"],
  ["no-ending", pdf(["(Due in March)"])],
])("%s is read by what it is", async ([name, data]) => {
  const { text, problem } = await read(name, data);
  expect([text, problem]).toEqual([expect.stringContaining("Due in March"), undefined]);
  expect(text).not.toMatch(/<|rtf1|Tj/);
});

describe("tables", () => {
  test("a workbook shows every sheet, its titles, and dates as dates", async () => {
    const day = { value: new Date("2024-03-01"), format: "dd.mm.yyyy" };
    const data = await workbook({ North: [["Sales"], [], ["day", "total"], [day, 0.1 + 0.2]], South: [["a, b"]] });
    expect(await textOf("book.xlsx", data)).toMatch(
      /^\[sheet "North"\]\nSales,?\nday,total\n2024-03-01,0\.3\n\n\[sheet "South"\]\n"a, b"$/,
    );
  });

  test("a formula shows its value", async () => {
    const data = sheetOf('<c r="A1"><v>21</v></c><c r="B1"><f>A1*2</f><v>42</v></c>');
    expect(await textOf("sums.xlsx", data)).toContain("21,42");
  });

  test("a large sheet is its shape and first rows, and hides no later sheet", async () => {
    const text = await textOf("book.xlsx", await workbook({ Data: rowsOf(3000), Notes: [["Checked in May"]] }));
    expect(text).toMatch(/code__run.*3000 rows and 2 columns.*id,total\nrow0,0\n.*Checked in May/s);
    expect(text).not.toContain("row10,");
  });

  test("a large CSV file is counted by rows, and not by lines", async () => {
    const rows = rowsOf(30_000).map(([id, total]) => `${id};"say ""a""\nor b";${total}`);
    const text = await textOf("big.csv", `\ufeffStock;;\r\n;;\r\n${rows.join("\r\n")}\r\n;;\r\n`);
    expect(text).toMatch(/code__run.* 30000 rows and 3 columns.*row0,.*Stock/s);
    expect(text.length).toBeLessThan(1000);
  });

  test("an agent without `code` gets every row", async () => {
    const rows = rowsOf(3000);
    expect(await textOf("big.csv", rows.join("\n"), { servers: [] })).toBe(rows.join("\n"));
    expect(await textOf("big.csv", rows.join("\n"), { given: ["web"] })).toBe(rows.join("\n"));
    const text = await textOf("big.xlsx", await workbook({ Data: rows }), { servers: [] });
    expect(text).toMatch(/3000 rows.*row2999,2999/s);
    expect(text).not.toContain("code__run");
  });

  test("a large OpenDocument sheet is left to scripts too", async () => {
    const cell = (text) => `<table:table-cell office:value-type="string"><text:p>${text}</text:p></table:table-cell>`;
    const rows = rowsOf(3000).map((row) => `<table:table-row>${row.map(cell).join("")}</table:table-row>`);
    const data = openDocument("spreadsheet", `<table:table table:name="Data">${rows.join("")}</table:table>`);
    expect(await textOf("stock.ods", data)).toMatch(/code__run.*3000 rows and 2 columns/s);
  });

  test("a stray NUL is dropped", async () => {
    expect(await textOf("a.csv", "a,1\0\nb,2")).toBe("a,1\nb,2");
  });
});

describe("PDFs", () => {
  test("Korean in a font that is not embedded is read", async () => {
    const system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>";
    const font = `<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[
      <</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium${system}
      /FontDescriptor<</FontName/HYSMyeongJo-Medium/Flags 6>>>>]>>`;
    expect(await textOf("a.pdf", pdf(["<D55CAE00>"], { font }))).toBe("[page 1]\n한글");
  });

  test("fields, links and comments follow their page, and a blank page says so", async () => {
    const annotations = [
      "/Subtype/Widget/FT/Tx/T(f1)/TU(Town)/V(Oslo)",
      "/Subtype/Widget/FT/Ch/T(Class)/Opt[[(2)(Second)]]/V(2)",
      "/Subtype/Link/A<</S/URI/URI(https://example.com/rules)>>",
      "/Subtype/Text/Contents(Check this)",
    ].map((one) => `<<${one}/Rect[0 0 9 9]>>`);
    const text = await textOf("a.pdf", pdf(["(Claim)"], { annotations: annotations.join("") }));
    for (const part of ['"Town": Oslo', '"Class": Second', "<https://example.com/rules>", "Comment: Check this"])
      expect(text).toContain(part);
    expect(await textOf("a.pdf", pdf(["(Cover)", ""]))).toBe("[page 1]\nCover\n\n[page 2]\n(blank)");
  });
});

test("a page is read in the encoding that it declares, without what is unseen", async () => {
  const html = `<meta charset="windows-1252"><script>track()</script><h1>Zürich</h1><p style="display: none">unseen</p>
    <table><tr><th>a<th>b<tr><td><td>2</table><img src="data:image/png;base64,AAAA">`;
  expect(await textOf("a.html", Buffer.from(html, "latin1"))).toMatch(
    /^# Zürich\n\n\| a \| b \|\n\| +\| 2 \|\n\n\[This/,
  );
  expect(await textOf("app.html", "<script>draw()</script>")).toBe("<script>draw()</script>");
});

test.for([
  ["<table><tr><td> <p>a<o:p></o:p></p> <td><div><p>1</p></div><td><p hidden>b</p></table>", /^\| a \| 1 \| +\|\n/],
  ["10<sup>6</sup> for <del>$20</del> $10", /^10\^6 for ~~\$20~~ \$10/],
  ['<div hidden id="S:0">Late</div><p hidden="until-found">Folded</p><p hidden>No</p>', /^Late\s+Folded\s+\[This/],
  ['<meta http-equiv="Refresh" content="0; URL=https://example.com/new">', /<https:\/\/example.com\/new>/],
])("the page %s keeps its meaning", async ([html, text]) => {
  expect(await textOf("a.html", html)).toMatch(text);
});

describe("e-mail", () => {
  test("a byte order mark hides no header", async () => {
    expect(await textOf("a.eml", `\ufeff${mail("Hello.")}`)).toMatch(/^From: Stores.*Hello\.$/s);
  });

  test("its attachments are saved and read, at any depth, and one that fails is named", async () => {
    const workspace = tempDir();
    const data = mail("<p>See <b>these</b>.</p>", {
      "../../lease.docx": word("Due in March"),
      "door.png": await canvas(8, 8).png().toBuffer(),
      "first.eml": mail("Earlier.", { "note.txt": "Innermost" }),
      "broken.pdf": "junk",
    });
    const { text, pictures, problem } = await read("a.eml", data, { workspace });
    expect(text).toMatch(/stores@example\.com.*Grüße.*See these\..*Due in March.*Earlier\..*Innermost/s);
    expect(pictures).toHaveLength(1);
    expect(problem).toMatch(/^I cannot read `broken\.pdf`.*damaged[^\n]*$/);
    expect(readdirSync(workspace)).toEqual(["thread"]);
    expect(readdirSync(join(workspace, "thread"))).toHaveLength(6);
  });

  test("past fifty attachments, the rest are counted", async () => {
    const files = Object.fromEntries(Array.from({ length: 53 }, (_, n) => [`${n}.txt`, `text${n}`]));
    const { text, problem } = await read("a.eml", mail("Many.", files));
    expect([text.includes("text49"), text.includes("text50")]).toEqual([true, false]);
    expect(problem).toContain("other 3");
  });
});

describe("pictures", () => {
  async function seen(...file) {
    const [{ type, data }] = (await read(...file)).pictures;
    return { type, data, ...(await sharp(data).metadata()) };
  }

  test("a photo is turned upright, scaled, and loses its EXIF", async () => {
    const photo = await canvas(4000, 3000).withMetadata({ orientation: 6 }).jpeg().toBuffer();
    const picture = await seen("photo.png", photo, { type: "image/png" });
    expect(picture).toMatchObject({ type: "image/jpeg", format: "jpeg", width: 1176, height: 1568 });
    expect(picture.exif).toBeUndefined();
  });

  test("a small screenshot goes as it is, and a heavy one as JPEG", async () => {
    const small = await canvas(300, 200).removeAlpha().png().toBuffer();
    expect(Buffer.from((await seen("a.png", small)).data)).toEqual(small);
    const raw = { width: 1200, height: 1200, channels: 3 };
    const heavy = await seen(
      "b.png",
      await sharp(randomBytes(1200 * 1200 * 3), { raw })
        .png()
        .toBuffer(),
    );
    expect(heavy).toMatchObject({ type: "image/jpeg", width: 1200 });
  });

  test.for(["png", "webp", "gif"])("what is transparent in a %s becomes white", async (format) => {
    const { type, data } = await seen("a.bin", await canvas(8, 8, "#0000").toFormat(format).toBuffer());
    expect([type, (await sharp(data).raw().toBuffer())[0]]).toEqual(["image/png", 255]);
  });
});

const OLD_OFFICE = Buffer.from("d0cf11e0a1b11ae1", "hex");
const LOCK = `/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(${"o".repeat(32)})/U(${"u".repeat(32)})>>`;

test.for([
  ["locked.pdf", () => pdf(["(x)"], { trailer: LOCK }), /password/],
  ["bomb.pdf", () => pdfBomb(700 * MB), /over 512 MB/],
  ["cut.docx", () => word("Due in March").subarray(0, 300), /damaged/],
  ["junk.xlsx", () => "junk", /damaged/],
  ["locked.xlsx", () => Buffer.concat([OLD_OFFICE, Buffer.from("EncryptedPackage", "utf16le")]), /password/],
  ["bomb.xlsx", () => sheetOf(" ".repeat(201 * MB)), /unpacks to too much/],
  ["cut.zip", () => zip({ "a.txt": "a" }).subarray(0, 50), /archive is damaged/],
  ["junk.eml", () => "junk", /not an e-mail/],
  ["cut.jpg", async () => (await canvas(900, 900).jpeg().toBuffer()).subarray(0, 1000), /damaged/],
  ["phone.jpg", () => "\0\0\0\x18ftypheic\0\0\0\0mif1heic", /damaged.*JPEG/],
  ["noise.csv", () => randomBytes(50_000).fill(0, 0, 2), /not text/],
])("%s is refused with its cause, and stays saved", async ([name, make, cause]) => {
  const { text, problem, path } = await read(name, await make());
  expect([text, problem]).toEqual([expect.stringMatching(cause), expect.stringMatching(cause)]);
  expect(path).toBe(join("thread", name));
});

test("a link in place of the thread's folder leads no file out of the workspace", async () => {
  const [workspace, outside] = ["workspace", "outside"].map((name) => join(tempDir(), name));
  for (const folder of [workspace, outside]) mkdirSync(folder);
  symlinkSync(outside, join(workspace, "thread"));
  expect((await read("a.txt", "a", { workspace })).problem).toContain("outside the workspace");
  expect(readdirSync(outside)).toEqual([]);
});
