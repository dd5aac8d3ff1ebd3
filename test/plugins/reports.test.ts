import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { strFromU8, unzipSync, zipSync } from "fflate";
import sharp from "sharp";
import { extractText, getDocumentProxy } from "unpdf";
import { describe, expect, onTestFinished, test } from "vitest";
import { mislabelling } from "../../src/plugins/share-file/mislabelled.ts";
import { spansIn, textOf } from "../../src/plugins/share-file/report/document.ts";
import { layOut } from "../../src/plugins/share-file/report/layout.ts";
import { readMarkdown } from "../../src/plugins/share-file/report/markdown.ts";
import { tool } from "../../src/port/index.ts";
import { channelWorkspace } from "../../src/store/place.ts";
import { listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { atRest, onBothPlatforms, teamTest } from "../support/team-test.ts";

const PNG = await sharp({ create: { width: 80, height: 40, channels: 3, background: "red" } })
  .png()
  .toBuffer();
const range = (length) => [...Array(length).keys()];
const table = (rows) =>
  [rows[0], rows[0].map(() => "-"), ...rows.slice(1)].map((row) => `|${row.join("|")}|`).join("\n");
const blocksOf = (markdown) => layOut(readMarkdown(markdown)).flatMap(({ blocks }) => blocks);

function outline(block) {
  if (block.kind === "table") return block.rows.map((row) => row.map(textOf));
  if (block.kind !== "list") return `${block.kind}: ${textOf(spansIn(block))}`;
  return block.items.map((item, at) => [block.numbers?.[at] ?? "-", ...item.map(outline)]);
}

describe("Markdown as models write it", () => {
  test.for([
    [
      "a cell without a header",
      "|a|b|\n|-|\n|1|2|3|\nAfter",
      [
        [
          ["a", "b", ""],
          ["1", "2", "3"],
        ],
        "paragraph: After",
      ],
    ],
    [
      "a table without dashes, with a pipe in code",
      "|a|b|\n|`x|y`|2|",
      [
        [
          ["a", "b"],
          ["x|y", "2"],
        ],
      ],
    ],
    [
      "two spaces under a number",
      "1. a\n  - b\n1. c",
      [
        [
          [1, "paragraph: a", [["-", "paragraph: b"]]],
          [2, "paragraph: c"],
        ],
      ],
    ],
    [
      "years as numbers",
      "2019. a\n2024. b",
      [
        [
          [2019, "paragraph: a"],
          [2024, "paragraph: b"],
        ],
      ],
    ],
    ["a fence around it all", "```markdown\n##Plan\n```", ["heading: Plan"]],
    ["front matter", "---\ntitle: T\nclient: C\n---\n# T\nx", ["heading: T", "paragraph: client: C", "paragraph: x"]],
    [
      "footnotes and sources",
      "a[^n]\n\n[^n]: b\n\n[Owner]: Bob",
      ["paragraph: a[1]", "paragraph: [1] b", "paragraph: [Owner]: Bob"],
    ],
    ["tags and stars", "List<T> 2*3*4<br><b>x</b> **注意：**这", ["paragraph: List<T> 2*3*4\nx 注意：这"]],
    ["dashes under a sentence", "Done.\n---", ["paragraph: Done.", "rule: "]],
    ["code", "```\n|a|\n|b|\n• c\n```", ["code: |a|\n|b|\n• c"]],
  ])("%s", ([, markdown, expected]) => expect(blocksOf(markdown).map(outline)).toEqual(expected));

  test("only web, mail and phone addresses are links", () => {
    const spans = readMarkdown("[a](file:///x)[b](javascript:f())[c](https://example.com)").flatMap(spansIn);
    expect(spans.map(({ link }) => link)).toEqual([undefined, undefined, "https://example.com/"]);
  });

  test("a wide table turns its page, and its parts keep every column", () => {
    const header = range(40).map((at) => `Column${at}`);
    const sections = layOut(readMarkdown(`Text\n\n# Wide\n\n${table([header, range(40)])}\n\nText`));
    expect(sections.map(({ landscape }) => landscape)).toEqual([false, true, false]);
    const parts = sections[1].blocks.slice(1).map((part) => outline(part)[0]);
    expect(parts.length).toBeGreaterThan(1);
    expect(new Set(parts.map(([first]) => first))).toEqual(new Set(["Column0"]));
    expect(parts.flatMap((part) => part.slice(1))).toEqual(header.slice(1));
  });

  test("direction follows most of the words", () => {
    const blocks = blocksOf("Google أعلنت عن نتائج الربع الثالث من هذا العام\n\nThis is all English\n\n```\nx\n```");
    expect(blocks.map(({ rtl }) => rtl)).toEqual([true, false, false]);
  });
});

test("a file must be what its name says", () => {
  const [text, workbook] = [Buffer.from("# Plan"), zipSync({ "xl/workbook.xml": new Uint8Array(1) })];
  for (const ending of ["DOCX", "pdf", "xlsx", "pptx", "doc", "zip", "png"])
    expect(mislabelling(`a.${ending}`, text)).toContain("not shared");
  expect(mislabelling("a.docx", workbook)).toContain("not a Word file");
  expect(mislabelling("a.csv", PNG)).toContain("not text");
  for (const [name, data] of [
    ["a.xlsx", workbook],
    ["a.png", PNG],
    ["a.md", text],
    ["a", PNG],
  ])
    expect(mislabelling(name, data)).toBeUndefined();
});

function fill(team, platform, files) {
  const workspace = channelWorkspace(team.env.DATA_DIR, { platform, channel: team.chat.channels[0] });
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(workspace, path)), { recursive: true });
    writeFileSync(join(workspace, path), data);
  }
  return workspace;
}

async function share(team, ...calls) {
  team.model.script = ({ results }) =>
    results.length ? says("Shared.") : uses(...calls.map((args) => ["share_file", args]));
  const thread = team.mention("share");
  await expect.poll(() => thread.text, { timeout: 50_000 }).toContain("Shared.");
  const { results } = team.model.requests.at(-1);
  const sent = results.filter((text) => text.includes("goes to") && !text.includes("withheld"));
  await expect.poll(() => thread.messages.flatMap(({ files }) => files), { timeout: 20_000 }).toHaveLength(sent.length);
  await atRest(team);
  const uploads = thread.messages.flatMap(({ files }) => files).map(({ name, data }) => [name, new Uint8Array(data)]);
  return { results, files: Object.fromEntries(uploads) };
}

onBothPlatforms((test, platform) => {
  test("a report is shared as Word and as PDF, with its text, picture and repeated header", async ({ team }) => {
    const words = ["Zürich", "Привет", "Καλημέρα", "销售额", "テキスト", "보고서", '#read("x")', "<w:p>"];
    const rows = table([["Region", "Total"], ...range(60).map((at) => [`r${at}`, at])]);
    fill(team, platform, {
      "out/week.md": `# Week 9\n\n${words.join("\n\n")}\n\nשלום\n\n![Sales](<my chart.png>)\n\n${rows}`,
      "out/my chart.png": PNG,
    });
    await team.start();
    const { results, files } = await share(
      team,
      { path: "out/week.md", as: "pdf" },
      { path: "out/week.md", as: "docx" },
    );
    expect(results).toEqual(["week.pdf goes to the thread.", "week.docx goes to the thread."]);

    expect(Buffer.from(files["week.pdf"]).toString("latin1")).toMatch(/\/Subtype ?\/Image/);
    const { text: pages } = await extractText(await getDocumentProxy(files["week.pdf"]));
    for (const word of [...words, "שלום", `1 / ${pages.length}`]) expect(pages[0]).toContain(word);
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.at(-1)).toMatch(/Region Total.*r59/s);

    const parts = unzipSync(files["week.docx"]);
    const xml = strFromU8(parts["word/document.xml"]);
    for (const part of [
      ...words.slice(0, 6),
      "&lt;w:p&gt;",
      "Heading1",
      "<w:tblHeader/>",
      "<w:bidi/>",
      'descr="Sales"',
    ])
      expect(xml).toContain(part);
    expect(Object.keys(parts).filter((name) => name.endsWith(".png"))).toHaveLength(1);
  }, 90_000);
});

describe("what a report may hold", () => {
  const test = teamTest("slack");

  test("nothing is loaded from outside the workspace", async ({ team }) => {
    let requests = 0;
    const server = await listen((_request, response) => response.end(String(++requests)));
    onTestFinished(server.close);
    const outside = join(team.env.DATA_DIR, "outside.png");
    const sources = [`${server.origin}/a.png`, outside, `file://${outside}`, "../../outside.png", "link.png"];
    const workspace = fill(team, "slack", { "a.md": sources.map((source) => `![x](${source})`).join("\n\n") });
    writeFileSync(outside, PNG);
    symlinkSync(outside, join(workspace, "link.png"));
    await team.start();
    const { results, files } = await share(team, { path: "a.md", as: "docx" });
    expect(results[0]).toContain(sources.join(", "));
    expect(Object.keys(unzipSync(files["a.docx"])).filter((name) => name.endsWith(".png"))).toEqual([]);
    expect(requests).toBe(0);
  });

  test("each refusal names its cause, and uploads nothing", async ({ team }) => {
    const cases = [
      ["fake.docx", "# Plan", undefined, 'as: "docx"'],
      ["secret.md", "the-**model**-key", "docx", "withheld"],
      ["tamil.md", "வ", "pdf", "U+0BB5"],
      ["missing.md", "![](gone.png)", "docx", "no such file"],
      ["unread.md", "![](./x/../hr/a.png)", "docx", "denies files/read_text_file"],
      ["unshared.md", "![](own/a.png)", "docx", "denies builtin/share_file"],
      ["a.csv", "a,b", "pdf", "Only Markdown"],
      ["long.md", "a ".repeat(600_000), "pdf", "over 1 MB"],
    ];
    fill(team, "slack", { ...Object.fromEntries(cases), "hr/a.png": PNG, "own/a.png": PNG });
    const tools = [
      { match: "files/*", when: { path: "hr/*" }, policy: "deny" },
      { match: "builtin/share_file", when: { path: "own/*" }, policy: "deny" },
    ];
    await team.start({ tools });
    const { results, files } = await share(team, ...cases.map(([path, , as]) => ({ path, as })));
    expect(results).toEqual(cases.map(([, , , cause]) => expect.stringContaining(cause)));
    expect(files).toEqual({});
  }, 90_000);

  test("an approval covers the report's pictures, and a private one makes the thread private", async ({ team }) => {
    fill(team, "slack", { "a.md": "![](hr/a.png)", "hr/a.png": PNG });
    const send = tool({ name: "send", description: "Sends.", policy: "allow", run: () => "Sent." });
    const tools = [
      { match: "files/*", when: { path: "hr/*" }, policy: "allow", private: true },
      { match: "builtin/share_file", policy: "ask" },
      { match: "*/send", policy: "allow", outward: true },
    ];
    const steps = [uses(["share_file", { path: "a.md", as: "docx" }]), uses(["send", {}]), says("Done.")];
    team.model.script = () => steps.shift();
    await team.start({ tools }, { plugins: [{ name: "own", tools: [send] }] });
    const thread = team.mention("share");
    await thread.press("Approve");
    await expect.poll(() => steps.length, { timeout: 30_000 }).toBe(1);
    await atRest(team);
    expect(team.model.requests[1].results[0]).toContain("a.docx goes to the thread");
    expect(thread.buttons).toContain("Approve");
    expect(steps).toHaveLength(1);
  });
});
