import { describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { readSheets } from "../../src/lib/formats/sheets.ts";
import { readTables } from "../../src/lib/formats/tables.ts";
import { writeSheets } from "../../src/plugins/code/script/write-sheets.ts";
import { zip } from "../support/documents.ts";

const read = async (text, options?) => (await readTables(Buffer.from(text), options))[0];

/** Reads cells as the second column of a table. */
async function column(cells, { separator = ",", name = "value", ...options } = {}) {
  const lines = [["key", name], ...cells.map((cell) => ["k", `"${cell}"`])].map((row) => row.join(separator));
  const { rows, notes } = await read(lines.join("\n"), options);
  return { values: rows.map((row) => row[1]), notes: notes.join("\n") };
}

describe("the layout", () => {
  const CLEAN = "city,total\nRome,1200.5\nOslo,34\n";
  test.each([
    ["clean", CLEAN],
    ["semicolons and decimal commas", "city;total\r\nRome;1200,5\r\nOslo;34"],
    ["tabs in UTF-16", Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["bars and old line ends", "city|total\rRome|1200.5\rOslo|34\r"],
    ["a stated separator", "\ufeffsep=~\ncity~total\nRome~1200.5\nOslo~34\n"],
    ["spaces around cells", 'city , total\n "Rome", "1,200.50"\nOslo, 34 \n'],
    ["empty rows and columns", "\n,,,\n,city,total,\n,Rome,1200.5,\n,,,\n,Oslo,34,\n"],
    ["every cell quoted", CLEAN.replace(/[\w.]+/g, '"$&"')],
    ["a title", `Sales, by city\n\n${CLEAN}`],
    ["a title right above", `Sales\n${CLEAN}`],
    ["lines about the report", `Report,Sales\nYear,2024\n\n${CLEAN}`],
    ["a row of totals", `${CLEAN}Total,1234.5\n`],
    ["totals with no label", `${CLEAN},1234.5\n`],
    ["totals with a long label", `${CLEAN}Company total for the year,1234.5\n`],
    ["titles with commas above semicolons", "Sales, by city\nRome, 1 May\ncity;total\nRome;1200,5\nOslo;34,0"],
    ["labelled lines", `Account:,4711\nOwner:,Sales\n${CLEAN}`],
    ["a footer", `${CLEAN}\nSource: the ledger\nAll in euros`],
    ["a footer right below totals", `${CLEAN}Total,1234.5\nSource: the ledger`],
    ["a repeated header", CLEAN.replace("Oslo", "city,total\nOslo")],
    ["text that is spelled as a formula", CLEAN.replace("Oslo", '="Oslo"')],
    ["a stray NUL", CLEAN.replace("Oslo", "Os\0lo")],
  ])("%s", async (_name, text) => {
    expect(await read(text)).toMatchObject({
      columns: ["city", "total"],
      rows: [
        ["Rome", 1200.5],
        ["Oslo", 34],
      ],
    });
  });

  test("what is left out is named", async () => {
    const { notes } = await read(`In euros\n${CLEAN}Total,1234.5`);
    expect(notes).toEqual([expect.stringContaining("In euros"), expect.stringMatching(/Row 5 .*Total \| 1234.5/)]);
  });

  test("a row that is only called Total stays, with a warning", async () => {
    const { rows, notes } = await read("firm,sales\nShell,5\nBP,4\nTotal,3");
    expect([rows.length, notes]).toEqual([3, [expect.stringContaining("Row 4 may hold totals")]]);
  });

  test.each([
    [",a,a,b\n0,1,2,3", ["column1", "a", "a_2", "b"]],
    ["name,,city\nAda,x,Rome\nBo,y,Oslo", ["name", "column2", "city"]],
    ["region,2023,2024\nNorth,5,6", ["region", "2023", "2024"]],
    ["name\nSmith, J.\nDoe\nRoe", ["name"]],
    ["Staff\n\nname,city\nAda,Rome", ["name", "city"]],
    ["Staff,,,Page one\nname,city,team,age\nAda,Rome,A,30\nBo,Oslo,B,41", ["name", "city", "team", "age"]],
    ["Place,,Sales\ncity,team,total\nRome,A,1\nOslo,B,2", ["city", "team", "total"]],
    ["name,tags\nAda,a;b\nBo,c;d", ["name", "tags"]],
    ["", []],
  ])("the columns of %j", async (text, columns) => {
    expect((await read(text)).columns).toEqual(columns);
  });

  test("one column of decimal commas is not two", async () => {
    expect((await read("total\n1,5\n2,25")).rows).toEqual([[1.5], [2.25]]);
  });

  test("a table with no header says so, and can be read as such", async () => {
    expect((await read("a,1\nb,2")).notes).toEqual([expect.stringContaining("{header: ROW}")]);
    expect(await read("a,1\nb,2", { header: 0 })).toEqual({
      columns: ["column1", "column2"],
      rows: [
        ["a", 1],
        ["b", 2],
      ],
      notes: [],
    });
  });

  test("a row with a cell too many is named", async () => {
    expect((await read("city,total\nOslo,1\nRome, Italy,2\nBern,3")).notes[0]).toContain("Row 3 has more cells");
  });

  test("a last row that only lacks its figure stays, and empty cells are counted", async () => {
    const { rows, notes } = await read("city,team,total\nRome,,1\nBern,A,2\nOslo,,");
    expect([rows.length, notes]).toEqual([3, ['Empty cells are null: 2 in "team", 1 in "total".']]);
  });

  test("what looks like a quoted cell inside another stays", async () => {
    expect((await read('a,b\n"x,"""",y","z,"",w"')).rows).toEqual([['x,"",y', 'z,",w']]);
  });

  test("a quotation mark that joins rows is named", async () => {
    const { notes } = await read('item,total\n"Big box,5\n"Crate",6\nBag,7');
    expect(notes).toEqual([expect.stringContaining("quotation mark in row 2")]);
  });

  test("a workbook's times and durations are no dates", async () => {
    const hours = [0.375, 1.5].map((value) => [{ value, format: "[h]:mm" }]);
    expect((await read(await writeWorkbook([["hours"], ...hours]).toBuffer())).rows).toEqual([
      ["09:00:00"],
      ["36:00:00"],
    ]);
  });

  test("a workbook's chart sheet is an empty table", async () => {
    const types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    const book = zip({
      "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
      "xl/workbook.xml": `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheets>
        <sheet name="Chart" sheetId="1" id="r1"/><sheet name="Data" sheetId="2" id="r2"/></sheets></workbook>`,
      "xl/_rels/workbook.xml.rels": `<Relationships>
        <Relationship Id="r1" Type="${types}/chartsheet" Target="chart.xml"/>
        <Relationship Id="r2" Type="${types}/worksheet" Target="data.xml"/></Relationships>`,
      "xl/chart.xml": "<chartsheet/>",
      "xl/data.xml": "<worksheet><sheetData/></worksheet>",
    });
    expect(await read(book)).toEqual({ sheet: "Chart", columns: [], rows: [], notes: [] });
  });

  test("another encoding is named, and can be given", async () => {
    const data = Buffer.from("city,total\nKöln,1", "latin1");
    expect((await read(data)).notes).toEqual([expect.stringContaining("Row 2 is not UTF-8")]);
    expect((await read(data, { encoding: "latin1" })).rows).toEqual([["Köln", 1]]);
  });

  test.each([
    ['a,b\n1,2\n"open,3\n4,5', /quotation mark in row 3/],
    [Buffer.from("d0cf11e0a1b11ae1", "hex"), /damaged, has a password/],
    ["PK\x03\x04 and no more", /damaged/],
    ["<table><tr><td>1,5</table>", /It is HTML/],
    ['[{"a":1,"b":2}]', /JSON/],
    [Buffer.alloc(100), /not CSV/],
  ])("what cannot be read says why: %#", (data, why) => expect(read(data)).rejects.toThrow(why));
});

describe("a column", () => {
  test.each([
    [
      ["1,200.50", "(34)", "5-", "−2", "1.5E+3", "1,00,000"],
      [1200.5, -34, -5, -2, 1500, 100000],
    ],
    [
      ["1.200,5", "1 000", "1.000"],
      [1200.5, 1000, 1000],
    ],
    [
      ["24-01-05", "24-01-13"],
      ["24-01-05", "24-01-13"],
    ],
    [
      ["TRUE", "false"],
      [true, false],
    ],
    [
      ["NA", "DE"],
      ["NA", "DE"],
    ],
    [
      ["1.2.3", "1.2.24"],
      ["1.2.3", "1.2.24"],
    ],
    [
      ["01/02/2024", "13/02/2024"],
      ["2024-02-01", "2024-02-13"],
    ],
    [
      ["1/2/24", "2/13/24 1:05 PM"],
      ["2024-01-02", "2024-02-13T13:05:00"],
    ],
    [
      ["01.02.2024", "3 Mar 2024", "March 4, 2024", "2024/3/5"],
      ["2024-02-01", "2024-03-03", "2024-03-04", "2024-03-05"],
    ],
  ])("%j needs no remark", async (cells, values) => expect(await column(cells)).toEqual({ values, notes: "" }));

  test.each([
    [["1,200", "34"], {}, [1200, 34], /ambiguous: "1,200" in row 2 .*\{decimal: ","\}/],
    [["1.200", "34"], { separator: ";" }, [1200, 34], /ambiguous: .*\{decimal: "."\}/],
    [["1.200", "34"], { separator: "\t" }, [1.2, 34], /ambiguous: .*\{decimal: ","\}/],
    [["1,200", "34"], { decimal: "," }, [1.2, 34], /^$/],
    [["01/02/2024"], {}, ["01/02/2024"], /ambiguous.*dayFirst/],
    [["01/02/2024"], { dayFirst: true }, ["2024-02-01"], /^$/],
    [["2024-01-05", "30 Feb 2024"], {}, ["2024-01-05", "30 Feb 2024"], /no date in row 3/],
    [["$5", "-$1,000.50"], {}, [5, -1000.5], /is in \$/],
    [[" $5.00 ", " $-   "], {}, [5, null], /row 3.*empty/],
    [["$5", "€6"], {}, ["$5", "€6"], /mixes \$ and €/],
    [["7%", "12.5%"], {}, [0.07, 0.125], /fractions/],
    [["1", "#N/A", "about 3", "4"], {}, [1, null, "about 3", 4], /row 3.*empty.*\n.*row 4/],
    [["5 kg", "700 g"], {}, ["5 kg", "700 g"], /stays text/],
    [["45306"], { name: "Date" }, [45306], /dates as Excel counts/],
    [["1.10"], { raw: true }, ["1.10"], /^$/],
  ])("%j with %j", async (cells, options, values, note) => {
    expect(await column(cells, options)).toEqual({ values, notes: expect.stringMatching(note) });
  });
});

describe("writing", () => {
  const grid = [
    ["=name", "total", "day"],
    ["=1+1", -5, "2024-03-01"],
    ['@a "b"\nc', "-5", "2024-03-01T09:30:00"],
    ["x;y", true, null],
  ];

  test("CSV keeps formulas from running, and numbers as they are", async () => {
    expect(Buffer.from(await writeSheets("a.CSV", [{ grid }])).toString()).toBe(
      `\ufeff'=name,total,day\n'=1+1,-5,2024-03-01\n"'@a ""b""\nc",-5,2024-03-01T09:30:00\n"x;y",true,\n`,
    );
  });

  test("CSV keeps signed figures as figures", async () => {
    const cells = ["-5.2%", "+3.1%", "-$5", "-1+1", "+4712345678"];
    const text = String(await writeSheets("a.csv", [{ grid: [cells] }]));
    expect(text).toBe("\ufeff-5.2%,+3.1%,-$5,'-1+1,'+4712345678\n");
  });

  test("a workbook gives back every sheet and cell", async () => {
    const sheets = [
      { name: "Q1 & Q2", grid },
      { name: "Ünï", grid: [["a"], ["007"], ["2024-02-31"]] },
    ];
    const filled = ({ name, grid }) => [
      name,
      grid.map((row) => Object.entries(row).filter(([, cell]) => cell !== null)),
    ];
    expect((await readSheets(await writeSheets("a.xlsx", sheets))).map(filled)).toEqual(sheets.map(filled));
  });

  test.each([
    ["a.pdf", [{ grid }], /\.csv, \.tsv or \.xlsx/],
    ["a.csv", [{ grid }, { grid }], /Only \.xlsx/],
    [
      "a.xlsx",
      [
        { name: "a", grid },
        { name: "A", grid },
      ],
      /letter case/,
    ],
    ["a.xlsx", [{ name: "a/b", grid }], /a\/b/],
    ["a.xlsx", [{ grid: [["a"], ["x".repeat(40_000)]] }], /32767/],
  ])("%s is refused: %#", (name, sheets, why) => expect(writeSheets(name, sheets)).rejects.toThrow(why));
});

test("a figure with a leading zero is a figure, and a code keeps its zeros with a note", async () => {
  expect(await column(["100", "05", "20"], { name: "total" })).toEqual({ values: [100, 5, 20], notes: "" });
  for (const [name, cells] of [
    ...["paid", "refund", "postage", "account balance", "number of items"].map((name) => [name, ["100", "05", "20"]]),
    ["apples", ["7", "05", "12"]],
    ["apples", ["100", "007", "20"]],
    ["hours", ["10", "05", "20"]],
    ["netAmount", ["000150", "012000"]],
  ])
    expect(await column(cells, { name })).toEqual({ values: cells.map(Number), notes: "" });
  for (const [name, cells] of [
    ...["id", "customerId", "order_no", "sales code", "userid"].map((name) => [name, ["100", "05", "20"]]),
    ["area", ["01234", "4321"]],
    ["agent", ["007", "120"]],
    ["area", ["01234", "54321"]],
    ["month", ["05", "12"]],
    ["value", ["+4712345678", "4712345679"]],
    ["value", ["12345678901234567", "1"]],
  ])
    expect(await column(cells, { name })).toEqual({ values: cells, notes: expect.stringContaining("stays text") });
});

test("a raised digit does not join its figure", async () => {
  expect((await column(["1", "2", "4210³"])).values).toEqual([1, 2, "4210³"]);
});
