// PDFs, pages, archives, Outlook mail and HEIC photos, as the model gets them.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { burn } from "@kenjiuno/msgreader/lib/Burner.js";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { readAttachment } from "../../src/bot/turn/attachments.ts";
import { read as readHtml } from "../../src/lib/formats/html.ts";
import { read as readPdf } from "../../src/lib/formats/pdf/index.ts";
import { MB } from "../../src/lib/limits.ts";
import documents from "../../src/plugins/documents/index.ts";
import { tempDir } from "../cli/data/harness.ts";
import { word, zip } from "../support/documents.ts";
import { says, uses } from "../support/model.ts";
import { at, drawnPdf, SCAN } from "../support/pdf.ts";
import { testWith } from "../support/programs.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const read = (name, data, { vision = true, workspace = tempDir() } = {}) =>
  readAttachment(
    { name },
    {
      platform: { download: async () => Buffer.from(data) },
      folders: { workspace, threadWorkspace: join(workspace, "thread") },
      readers: [documents({ servers: { offering: () => [] } }).readFile],
      vision,
      signal: new AbortController().signal,
    },
  ).then((reading) => ({ ...reading, problem: reading.problem?.toString() }));

const SENTENCE = "the council met on Monday, and after a long debate it agreed to bring back the crossing";
const paragraphs = (count) =>
  Array.from({ length: count }, (_, n) => `<p>Start${n} ${`${SENTENCE} `.repeat(3)}End${n}.</p>`).join("");

describe("a PDF", () => {
  // In this process, which is quicker than a child for each.
  const textOf = async (pages, keys) => (await readPdf({ data: drawnPdf(pages, keys) })).text;
  const cells = (xs, rows) =>
    rows.flatMap((row, n) => row.flatMap((text, column) => (text ? [[xs[column], 760 - 14 * n, text]] : [])));
  const drawn = (list) => list.map((cell) => at(...cell)).join("");
  const barred = (rows) => rows.map((row) => `| ${row.join(" | ")} |`).join("\n");
  const STATEMENT = [
    ["Details", "Paid out", "Paid in"],
    ["Rent", "900.00", ""],
    ["Wages", "", "2 400.00"],
    ["Orchard Ltd", "250.00", ""],
  ];
  const statement = cells([60, 200, 300], STATEMENT);

  test.for([
    ["row by row", drawn(statement)],
    ["backwards", drawn(statement.toReversed())],
    ["column by column", drawn(statement.toSorted((a, b) => a[0] - b[0]))],
    ["twice", drawn(statement.flatMap(([x, ...rest]) => [0, 0.3].map((shift) => [x + shift, ...rest])))],
    ["on its side", `0 1 -1 0 800 0 cm ${drawn(statement)}`],
  ])("keeps the rows and empty cells of a table that is drawn %s", async ([, page]) => {
    expect(await textOf([page])).toBe(`[page 1]\n${barred(STATEMENT)}`);
  });

  test("keeps a column that is empty on the table's next page", async () => {
    const next = [
      ["Refund", "", "12.00"],
      ["Wages", "", "80.00"],
    ];
    expect(await textOf([drawn(statement), drawn(cells([60, 200, 300], next))])).toContain(barred(next));
  });

  test("tells a narrow gap between columns from the space in a figure", async () => {
    const rows = [
      ["12 400", "31 250"],
      ["10 900", "27 310"],
    ];
    expect(await textOf([drawn(cells([60, 95], rows))])).toContain(barred(rows));
  });

  test("keeps a decimal point that the font maps to a space and a point, and adds none from a leader", async () => {
    const map = "1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfchar <2e> <0020002e> endbfchar";
    const page = [
      at(60, 760, "It rose by 467.9 in all"),
      "BT /F 10 Tf 60 700 Td (Then by 1,540) Tj /Span BMC (.) Tj EMC (0 and .5 more) Tj ET\n",
      at(60, 640, "Total......75"),
      at(60, 580, "It ends.") + at(60, 568, "12 came"),
    ];
    const { text } = await readPdf({ data: drawnPdf([page.join("")], "", map) });
    expect(text).toMatch(/by 467\.9 in.*by 1,540\.0 and \.5 more.*Total\s75.*\n12 came/s);
  });

  test("parts a cell from the one that it runs over into", async () => {
    expect(await textOf([drawn(statement) + at(166, 704, "Invoice 1") + at(200, 704, "75.00")])).toMatch(
      /Invoice 1\s.*75/,
    );
  });

  test("names a page that breaks off, and keeps its start", async () => {
    const broken = `${at(60, 760, "Rent 900")}BT [(Wag`;
    const { text, problem } = await readPdf({ data: drawnPdf([at(60, 760, "Cover"), broken]) });
    expect(text).toMatch(/^\[page 1\]\nCover\n\n\[page 2\]\n\(This page is damaged.*\nRent 900$/);
    expect(String(problem)).toMatch(/damaged.*page 2.*Export it again/);
  });

  test("reads columns of prose downwards, also if they are drawn across", async () => {
    const rows = Array.from({ length: 8 }, (_, n) =>
      ["left", "right"].map((side) => `${side} ${n} of a sentence that goes on`),
    );
    const lines = (await textOf([drawn(cells([60, 300], rows))])).split(/\n+/).slice(1);
    expect(lines).toEqual([0, 1].flatMap((side) => rows.map((row) => row[side])));
  });

  const REPORT = `<meta charset="utf-8"><h1>Report</h1><p>Members: 4,210<sup>3</sup> at 10<sup>-6</sup> m</p>
    <table border="1" cellpadding="2" width="100%"><tr><td>Day<td>Details<td>Out<td>In
    <tr><td>2<td>${SENTENCE} ${SENTENCE}<td align="right">1,900.00<td>
    <tr><td>3<td>Wages<td><td align="right">2,400.00</table><p>${SENTENCE}</p><p dir="rtl">שלום עולם</p>`;
  function expectReport(text) {
    expect(text).toContain("4,210^3 at 10^-6 m");
    expect(text).toContain("שלום עולם");
    expect(text).toContain(
      barred([
        ["Day", "Details", "Out", "In"],
        ["2", `${SENTENCE} ${SENTENCE}`, "1,900.00", ""],
        ["3", "Wages", "", "2,400.00"],
      ]),
    );
  }
  async function printed(html, program, argumentsFor) {
    const cwd = tempDir();
    writeFileSync(join(cwd, "a.html"), html);
    execFileSync(program, [...argumentsFor(cwd), "a.html"], { cwd, stdio: "ignore" });
    return (await read("a.pdf", readFileSync(join(cwd, "a.pdf")))).text;
  }

  testWith("soffice")(
    "from LibreOffice keeps wrapped cells, raised digits and Hebrew",
    async (soffice) => {
      const options = (folder) => [
        `-env:UserInstallation=file://${folder}/profile`,
        "--headless",
        "--convert-to",
        "pdf",
      ];
      expectReport(await printed(REPORT, soffice, options));
    },
    120_000,
  );

  testWith("chromium", "google-chrome")(
    "from Chromium keeps those, and the order of two and three columns",
    async (chromium) => {
      const columns = [2, 3].map(
        (n) => `<h2>${SENTENCE}</h2><div style="columns:${n};text-align:justify">${paragraphs(4)}</div>`,
      );
      const flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--no-pdf-header-footer",
        "--print-to-pdf=a.pdf",
      ];
      const text = await printed(REPORT + columns.join(""), chromium, (folder) => [
        ...flags,
        `--user-data-dir=${folder}/profile`,
      ]);
      expectReport(text);
      const prose = text
        .slice(text.indexOf("Start0"))
        .replace(/\[page \d\]/g, "")
        .replace(/\s+/g, " ");
      const expected = paragraphs(4).replace(/<p>/g, "").replace(/<\/p>/g, " ");
      expect(`${prose} `).toBe(`${expected}${SENTENCE} ${expected}`);
    },
    120_000,
  );

  const mixed = drawnPdf([at(60, 760, "Cover"), SCAN, SCAN + at(60, 20, "Scanned copy"), "", SCAN]);

  test("shows its scanned pages to a model with vision", async () => {
    const { text, pictures, problem } = await read("a.pdf", mixed);
    expect(text).toMatch(/Cover.*page 2.*picture 1.*page 3.*picture 2.*Scanned copy.*page 4\]\n\(blank.*picture 3/s);
    expect([pictures.length, problem]).toEqual([3, undefined]);
    expect((await sharp(pictures[0].data).raw().toBuffer())[0]).toBeCloseTo(0x40, -1);
  });

  test("names the scanned pages that the model does not get", async () => {
    const blind = await read("a.pdf", mixed, { vision: false });
    for (const told of [blind.text, blind.problem]) expect(told).toMatch(/Pages 2-3, 5 .*`vision` is off/);
    const long = await read("a.pdf", drawnPdf(Array(22).fill(SCAN)));
    expect([long.pictures.length, long.problem]).toEqual([20, expect.stringContaining("Pages 21-22")]);
  });
});

const links = (count) =>
  `<ul>${Array.from({ length: count }, (_, n) => `<li><a href="https://example.com/${n}">Section ${n}</a>`).join("")}</ul>`;
const STORY = `<h1>The ferry returns</h1>${paragraphs(4)}`;

describe("a page", () => {
  async function shown(html) {
    const { text, leadChars } = await readHtml({ data: Buffer.from(html) });
    return { text, lead: text.slice(0, leadChars) };
  }

  test.for([
    `<nav>${links(50)}</nav><article>${STORY}</article>`,
    `<div>${links(50)}</div><div role="main">${STORY}</div>`,
    `<div class="top">${links(50)}</div><div class="story has-sidebar">${STORY}</div><footer>Contact us</footer>`,
    `<main><article>${STORY}<div class="related">${links(50)}</div><p>The end.</p></article></main>`,
  ])("with an article shows that first, and keeps the rest (%#)", async (html) => {
    const { text, lead } = await shown(html);
    expect(lead).toMatch(/^# The ferry returns.*End3/s);
    expect([lead.includes("Section"), text.includes("Section 49")]).toEqual([false, true]);
  });

  test.for([
    ["list", `<h1>Downloads</h1>${links(50)}`, "Section 49"],
    ["list with an introduction", `<main><div>${STORY}</div>${links(200)}</main>`, "Section 199"],
    ["table", `<div>${STORY}</div><table><tr><td>Rope<td>8</table><nav>${links(50)}</nav>`, "| Rope | 8 |"],
    [
      "thread",
      `<nav>${links(50)}</nav><div class="post">${STORY}</div><div class="post odd">Restart it.</div>`,
      "Restart it.",
    ],
  ])("that is a %s holds none of it back", async ([, html, part]) => {
    expect((await shown(html)).lead).toContain(part);
  });

  test("keeps figures in their columns under a cell that spans rows", async () => {
    const { text } = await shown(`<table><tr><td rowspan=2>North<td>2023<td>10<td>20<tr><td>2024<td>30<td>40
      <tr><td>South<td rowspan=2 colspan=2>none<td>5<tr><td>West<td>6<tr><td>East<td>2024<td>7<td>8</table>`);
    expect(
      text.split("\n").map((row) =>
        row
          .split("|")
          .slice(1, -1)
          .map((cell) => cell.trim())
          .join(),
      ),
    ).toEqual(["North,2023,10,20", ",2024,30,40", "South,none,,5", "West,,,6", "East,2024,7,8"]);
  });

  test("in an older encoding says that letters were lost", async () => {
    const { text, problem } = await read("a.html", Buffer.from("<p>Zürich", "latin1"));
    for (const told of [text, problem]) expect(told).toMatch(/letters were lost.*save it as UTF-8/);
  });
});

describe("a zip", () => {
  testWith("zip")("is read without its junk, and names what is encrypted or a link", async (program) => {
    const cwd = tempDir();
    for (const folder of ["logs", "__MACOSX"]) mkdirSync(join(cwd, folder));
    const files = {
      "logs/Grüße.log": "Disk full",
      "__MACOSX/._a": "junk",
      "lease.docx": word("Due in March"),
      secret: "Hidden",
    };
    for (const [name, data] of Object.entries(files)) writeFileSync(join(cwd, name), data);
    symlinkSync("secret", join(cwd, "shortcut"));
    execFileSync(program, ["-ry", "a.zip", "logs", "__MACOSX", "lease.docx", "shortcut"], { cwd });
    execFileSync(program, ["-P", "word", "a.zip", "secret"], { cwd });
    const { text, problem, inner } = await read("a.zip", readFileSync(join(cwd, "a.zip")));
    expect(text).toMatch(/secret \(not read: encrypted.*In it: logs\/Grüße\.log.*Disk full.*Due in March/s);
    expect(problem).toMatch(/1 file \(a link\), 1 file \(encrypted/);
    expect(inner).toEqual(["thread/Grüße.log", "thread/lease.docx"]);
  });

  test("saves odd and equal names inside the thread's folder", async () => {
    const workspace = tempDir();
    const { text } = await read("a.zip", zip({ "../../a.txt": "One", "/b/a.txt": "Two", "c\\..": "Three" }), {
      workspace,
    });
    expect(text).toMatch(/One.*Two.*Three/s);
    expect([readdirSync(workspace), readdirSync(join(workspace, "thread")).length]).toEqual([["thread"], 4]);
  });

  test("leaves out what unpacks to too much, also if it lies about its size", async () => {
    const bomb = zip({ "zeros.txt": Buffer.alloc(30 * MB), "a.txt": "Sound" });
    expect(await read("a.zip", bomb)).toMatchObject({
      inner: ["thread/a.txt"],
      problem: expect.stringContaining("25 MB"),
    });
    bomb.writeUInt32LE(10, bomb.indexOf("PK\x01\x02") + 24);
    expect(await read("a.zip", bomb)).toMatchObject({
      inner: ["thread/a.txt"],
      problem: expect.stringContaining("damaged"),
    });
  });

  test("is opened three levels deep", async () => {
    const nested = [4, 3, 2, 1].reduce((inner, n) => zip({ "a.txt": `Level${n}`, "in.zip": inner }), "");
    const { text, problem } = await read("a.zip", nested);
    expect([text.match(/Level\d/g), problem]).toEqual([
      ["Level1", "Level2", "Level3"],
      expect.stringContaining("3 levels"),
    ]);
  });
});

describe("an Outlook message", () => {
  const stream = (tag, data) => ({
    name: `__substg1.0_${tag}`,
    type: 2,
    binaryProvider: () => new Uint8Array(data),
    length: data.length,
  });
  const words = (tag, text) => stream(`${tag}001F`, Buffer.from(text, "utf16le"));

  test("is read with its attachments", async () => {
    const data = burn([
      { name: "Root Entry", type: 5, children: [1, 2, 3, 4], length: 0 },
      words("0037", "Grüße"),
      words("0C1A", "Stores"),
      words("1000", "See the lease."),
      { name: "__attach_version1.0_#00000000", type: 1, children: [5, 6], length: 0 },
      words("3707", "lease.docx"),
      stream("37010102", word("Due in March")),
    ]);
    expect((await read("no-ending", data)).text).toMatch(
      /^From: Stores\nSubject: Grüße.*See the lease\..*Due in March/s,
    );
  });

  /** After a header of 32 bytes, the one property that states the body's code page. */
  function codePage(page) {
    const data = Buffer.alloc(48);
    data.writeUInt32LE(0x3fde0003, 32);
    data.writeUInt32LE(page, 40);
    return { ...stream("", data), name: "__properties_version1.0" };
  }
  const html = stream("10130102", Buffer.from("<p>Grüße: 900 €"));

  test.for([
    ["is HTML in UTF-8", [html, codePage(65001)], /Grüße: 900 €$/],
    ["is in an unknown code page", [html, codePage(50220), words("1000", "Plain")], /Plain$/],
    ["is damaged", [stream("10090102", Buffer.from("not compressed RTF"))], /text could not be read.*\.eml/],
    ["is empty", [words("1000", " \r\n")], /has no text/],
  ])("whose body %s is read, or says why not", async ([, body, expected]) => {
    const streams = [words("0037", "Lease"), ...body];
    const root = { name: "Root Entry", type: 5, children: streams.map((_, n) => n + 1), length: 0 };
    expect((await read("a.msg", burn([root, ...streams]))).text).toMatch(expected);
  });
});

/** Red, 64 by 32 pixels, as libheif wrote it. */
const HEIC =
  "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAX1tZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9jAAAAAERAAAEAAQAAAAABoQABAAAAAAAAABkAAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAA/WlwcnAAAADdaXBjbwAAAHZodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAqQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkAAAATY29scm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBpeGkAAAAAAwgICAAAABhpcG1hAAAAAAAAAAEAAQWBAgMFhAAAACFtZGF0AAAAFSgBrwQY+Mpx1//0sp++oC7Y3SEecA==";

test("a HEIC photo goes as JPEG", async () => {
  const [{ data }] = (await read("photo.heic", Buffer.from(HEIC, "base64"))).pictures;
  expect(await sharp(data).metadata()).toMatchObject({ format: "jpeg", width: 64, height: 32 });
  expect((await sharp(data).stats()).dominant).toMatchObject({ r: 248, g: 8, b: 8 });
});

onBothPlatforms((test) => {
  test("a later thread reads a saved document by its path, and its scans are not posted", async ({ team }) => {
    team.model.script = () => says("Saved.");
    await team.start({ vision: true, servers: [{ builtin: "files" }] });
    const files = [{ name: "lease.pdf", data: drawnPdf([at(60, 760, "Due in March"), SCAN]) }];
    await team.mention("keep this", { files }).shows("Saved.");
    const [path] = /threads\/[^/]+\/lease\.pdf/.exec(team.model.requests[0].text);
    team.model.script = ({ results }) => (results.length ? says("Read.") : uses(["files__read_text_file", { path }]));
    const thread = team.mention("when is it due");
    await thread.shows("Read.");
    const { results, body } = team.model.requests.at(-1);
    expect(results[0]).toContain("[page 1]\nDue in March");
    expect(JSON.stringify(body)).toContain("data:image/jpeg");
    expect(thread.messages.flatMap(({ files }) => files ?? [])).toEqual([]);
  });

  test("a page's menus wait behind read_more", async ({ team }) => {
    team.model.script = ({ text, results }) =>
      results.length
        ? says("Read.")
        : uses(["read_more", { id: /with id \\?"(\w+)/.exec(text)[1], search: "Section 49" }]);
    await team.start();
    const files = [{ name: "a.html", data: `<nav>${links(50)}</nav><article>${STORY}</article>` }];
    await team.mention("read", { files }).shows("Read.");
    const [first, second] = team.model.requests;
    expect([first.text.includes("End3"), first.text.includes("Section")]).toEqual([true, false]);
    expect(second.results[0]).toContain("example.com/49");
  });
});
