import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { read } from "../../src/lib/formats/office/index.ts";
import { loadTable } from "../../src/plugins/code/table.ts";
import { tempDir } from "../cli/data/harness.ts";
import { openDocument, sheetOf, word, zip } from "../support/documents.ts";
import { saveAs } from "../support/libreoffice.ts";
import { BOOK, DECK, PAPER } from "../support/office-sources.ts";
import { testWith } from "../support/programs.ts";

const withOffice = testWith("soffice");
const SLOW = 180_000;

const textOf = async (data) => (await read({ kind: "office", name: "file", data, scripts: true })).text;

function tableIn(data, options?) {
  const workspace = tempDir();
  writeFileSync(join(workspace, "book"), data);
  return loadTable(workspace, "book", options);
}

function expectAll(text, parts) {
  for (const part of parts) expect(text).toContain(part);
}

describe("as LibreOffice saves it", () => {
  withOffice(
    "a document keeps what is not plain text, or names it",
    async (soffice) => {
      const { docx, odt, doc, rtf } = await saveAs(soffice, "a.fodt", PAPER, ["docx", "odt", "doc", "rtf"]);
      const everywhere = ["Zürich", "4210[^1]", "Without lapsed ones.", "In a box"];
      const margins = ["[page header: Invoice 5521]", "[page footer: Not approved]"];
      for (const text of [await textOf(docx), await textOf(odt)]) {
        expectAll(text, [
          ...everywhere,
          ...margins,
          "10⁵ cells & no more",
          "Due in [deleted by Buyer: 30][inserted by Buyer: 90] days.",
          "fixed. [comment by Legal: We cannot sign.]",
          "[Not shown: 1 picture.]",
        ]);
        expect(text).toMatch(/bonus is \[equation: (\(s\)\/\(12\)|s over 12)\] a month/);
      }
      expectAll(await textOf(doc), [
        ...everywhere,
        ...margins,
        "We cannot sign.",
        "accepted: Due in 90 days.]",
        "10⁵ reads 105",
      ]);
      expectAll(await textOf(rtf), [
        ...everywhere,
        "10^5",
        "[deleted: 30][inserted: 90]",
        "Not shown: comments, page headers",
      ]);
    },
    SLOW,
  );

  withOffice(
    "slides are numbered, with their notes and comments",
    async (soffice) => {
      const { pptx, odp, ppt } = await saveAs(soffice, "a.fodp", DECK, ["pptx", "odp", "ppt"]);
      for (const data of [pptx, odp]) {
        expect((await textOf(data)).trim().split(/\n+(?:## )?/)).toEqual([
          "[Not shown: 1 picture.]",
          ...["[slide 1]", "Make 10⁵ parts", "[speaker notes]", "> Speak slowly"],
          ...["[slide 2, hidden]", "Launch in April", "[comment by Legal: Too early.]"],
          ...["[slide 3]", "Small print", "The plan"],
        ]);
      }
      expectAll(await textOf(ppt), [
        "Launch in April",
        "Speak slowly",
        "hidden slides and raised digits are not marked",
      ]);
    },
    SLOW,
  );

  withOffice(
    "the model and a script get the same workbook",
    async (soffice) => {
      const files = await saveAs(soffice, "a.fods", BOOK, ["xlsx", "xls", "ods"]);
      for (const [ending, data] of Object.entries(files)) {
        expectAll(await textOf(data), [
          ending === "xls" ? "raised digits" : "Lots of 10⁵",
          '[sheet "Old", hidden]',
          "Älder <https://example.com/?a=1&b=2>,900 EUR [note by Stores: Without freight.],25.5%,2025-03-01,01234,12\n",
          "[hidden row] Birch,4000 SEK,7%,2025-12-31,54321,#DIV/0!\n",
          'Hidden columns, which are included: F ("margin")',
        ]);
        const { rows, notes } = await tableIn(data);
        expect(rows).toEqual([
          ["Älder", "900 EUR", 0.255, "2025-03-01", "01234", 12],
          ["Birch", "4000 SEK", 0.07, "2025-12-31", "54321", null],
        ]);
        expectAll(notes.join("\n"), ["mixes EUR and SEK", "#DIV/0!", "rows are included: 3.", "Without freight."]);
        expect((await tableIn(data, { sheet: "Old" })).notes).toContain("book: The sheet is hidden.");
      }
    },
    SLOW,
  );
});

test("an .xlsb workbook is read like the others", async () => {
  const { utils, write } = await import("@e965/xlsx");
  const rows = [
    ["city", "total"],
    ["Rome", 1200],
  ];
  const data = write(utils.book_new(utils.aoa_to_sheet(rows), "Sales"), { bookType: "xlsb", type: "buffer" });
  expect(await textOf(data)).toContain("city,total\nRome,1200");
  expect((await tableIn(data)).rows).toEqual([["Rome", 1200]]);
});

test.for([
  [1200.5, "_-[$€-407]\\ * #,##0.00_-;\\-[$€-407]\\ * #,##0.00_-", "1200.5 €"],
  [-5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "-5 $"],
  [3, '0.0" days"', "3 days"],
  [25, '0"%"', "25 percent"],
  [52_000, '#,##0,"k"', "52000"],
  [1234, "0.00E+00", "1234"],
  [123_456, "000\\-0000", "012-3456"],
  [45_352.5, "[$-409]mmmm\\ d\\,\\ yyyy;@", "2024-03-01T12:00:00"],
  [0.5, "h:mm AM/PM", "12:00:00"],
  [100, "[h]:mm", "2400:00:00"],
])("%d in the format %s reads %s", async ([value, format, shown]) => {
  expect(await textOf(await writeWorkbook([[{ value, format }]]).toBuffer())).toBe(`[sheet "Sheet1"]\n${shown}`);
});

test("a formula that was saved without a result is no zero", async () => {
  expect(await textOf(sheetOf('<c r="A1"><v>21</v></c><c r="B1"><f>A1*2</f><v/></c>'))).toMatch(
    /\n21\n.*without a result/,
  );
});

test("a script gets the sheet's own table, with the rows that were added below it", async () => {
  const { unzipSync } = await import("fflate");
  const grid = [
    ["By", "R. Vale", "Checked", "T. Moss"],
    ["item", "total", null, "rate"],
    ["Rope", 100, null, 7],
    ["Tar", 30],
    ["Oars", 4],
    ["Ask"],
  ];
  const schemas = "http://schemas.openxmlformats.org";
  const data = zip({
    ...unzipSync(await writeWorkbook(grid).toBuffer()),
    "xl/worksheets/_rels/sheet1.xml.rels": `<Relationships><Relationship Id="t"
      Type="${schemas}/officeDocument/2006/relationships/table" Target="../tables/table1.xml"/></Relationships>`,
    "xl/tables/table1.xml": '<table ref="A2:B4"/>',
  });
  expect(await tableIn(data)).toEqual({
    columns: ["item", "total"],
    rows: [
      ["Rope", 100],
      ["Tar", 30],
      ["Oars", 4],
    ],
    notes: [expect.stringMatching(/A2:B4.*R\. Vale.*rate.*Ask/)],
  });
});

test.for([
  ["<r><rPr><vanish/></rPr><t>old</t></r>", "[hidden text: old]"],
  ['<r><rPr><vertAlign val="subscript"/></rPr><t>2</t></r>', "₂"],
  ['<r><rPr><vertAlign val="superscript"/></rPr><t>n+1</t></r>', "^(n+1)"],
  [
    '<r><fldChar fldCharType="begin"><ffData><checkBox><checked/></checkBox></ffData></fldChar></r><r><fldChar fldCharType="end"/></r>',
    "☒",
  ],
  [
    "<oMath><rad><e><sSup><e><r><t>x</t></r></e><sup><r><t>2</t></r></sup></sSup></e></rad></oMath>",
    "[equation: √(x^(2))]",
  ],
])("Word's %s reads %s", async ([xml, shown]) => {
  expect((await textOf(word(`A</t></r>${xml}<r><t>B`))).trim()).toBe(`A${shown}B`);
});

test("an OpenDocument slide's title follows its number", async () => {
  const names =
    'xmlns:d="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0" xmlns:p="urn:oasis:names:tc:opendocument:xmlns:presentation:1.0"';
  const page = `<d:page ${names}><d:frame p:class="title"><d:text-box><text:p>The plan</text:p></d:text-box></d:frame></d:page>`;
  expect(await textOf(openDocument("presentation", page))).toMatch(/\[slide 1\].*The plan/s);
});

test("a document that is too long to mark is still read, and says what it lacks", async () => {
  expect(await textOf(word(`Due in March</t></r>${" ".repeat(6_000_000)}<r><t>`))).toMatch(
    /tracked changes.*Due in March/s,
  );
});
