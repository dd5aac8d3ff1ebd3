import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { code, fenced } from "../../../src/lib/text.ts";
import { format } from "../../../src/platforms/discord/format.ts";

const SEEDED = { seed: 20_261, numRuns: 1500 };
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(""));
const INLINE = [
  "`",
  "``",
  "```",
  "````",
  "~~~",
  "|",
  "|-|",
  "\\",
  "> ",
  "- ",
  "**",
  " ",
  "a",
  "js",
  "漢",
  "😀",
  "![",
  "](https://a)",
];
const markdown = textOf(...INLINE, "\n", "\n", "\n");
const inert = (text) => text.replace(/`{3,}/g, (ticks) => "ˋ".repeat(ticks.length));

test.each([
  ["**bold**, `code`, ``a`b`` and [a link](https://example.com)", undefined],
  ["- one\n  - two\n> quoted\n\n```js\nconst a = `b`;\n```", undefined],
  ['- ✓ `ops__lookup` `{"key":"a"}` · 12 ms\n- ✓ `ops__find` `{"key":"a|b"}` · 3 ms', undefined],
  ['Run `ops__deploy`?\n```json\n{\n  "to": "<@1> *a* `b`"\n}\n```', undefined],
  ["a | b\nnot a rule | here", undefined],
  ["```\n| a | b |\n|---|---|\n#### kept\n```", undefined],
  ["`C:\\` and \\`", undefined],
  ["##### Deep\r\n![chart](https://example.com/a.png)", "### Deep\n[chart](https://example.com/a.png)"],
  ["~~~python title=x\nprint()\n~~~", "```python\nprint()\n```"],
  ["````md\n```js\nx\n```\n````", "```md\nˋˋˋjs\nx\nˋˋˋ\n```"],
  ["1. Run:\n   ```sh\n   ls\n     -l\n   ```", "1. Run:\n```sh\nls\n  -l\n```"],
  ["> ```\n> a\nafter", "```\na\n```\nafter"],
  ["```js\nstill writ", "```js\nstill writ\n```"],
  ["a stray ``` fence", "a stray \\`\\`\\` fence"],
])("formats %j", (given, expected) => {
  expect(format(given)).toBe(expected ?? given);
});

test("a table becomes an aligned code block", () => {
  const table = "| City | Total |\n|:--|--:|\n| **東京** | 7 |\n| [a\\|b](https://x.y) | `1200` |";
  expect(format(`Sales:\n${table}\n\nDone.`).split("\n")).toEqual([
    "Sales:",
    "```",
    "City               Total",
    "-----------------  -----",
    "東京                   7",
    "a|b (https://x.y)   1200",
    "```",
    "",
    "Done.",
  ]);
});

test("one row of long cells does not pad all the others", () => {
  const row = (cell) => `|${Array(8).fill(cell).join("|")}|`;
  const table = [row("h"), row("-"), row("w".repeat(40)), ...Array(150).fill(row("1"))].join("\n");
  expect(format(table).length).toBeLessThan(4 * table.length);
  expect(format(table).match(/w{40}|1/g)).toHaveLength(8 * 151);
});

test("a huge table stays as written, and a later one is still aligned", () => {
  const huge = `|a|\n|-|${"\n|*b*|".repeat(5000)}`;
  expect(format(`${huge}\n\n|*c*|\n|-|`)).toBe(`${fenced(huge)}\n\n${fenced("c\n-")}`);
});

test("three backticks only ever open or close a block, and every block is closed", () => {
  const property = fc.property(markdown, (text) => {
    const fences = format(text)
      .split("\n")
      .filter((line) => line.includes("```"));
    expect(fences.length % 2).toBe(0);
    for (const [n, fence] of fences.entries()) expect(fence).toMatch(n % 2 ? /^```$/ : /^```[\w+#.-]*$/);
  });
  fc.assert(property, SEEDED);
});

test("fenced text stays whole inside one block, whatever line comes before", () => {
  const property = fc.property(textOf(...INLINE), markdown, (line, content) => {
    const shown = format(`Run ${line}\n\n${fenced(content)}`);
    expect(shown.split("```").slice(1)).toEqual([`\n${inert(content)}\n`, ""]);
  });
  fc.assert(property, SEEDED);
});

test("inline code stays one span", () => {
  const property = fc.property(textOf(...INLINE), (content) => {
    expect(format(`Run ${code(`x${content}`)}`)).toMatch(/^Run (`[^`]+`|`` ((?!``).)+ ``)$/);
  });
  fc.assert(property, SEEDED);
});

test("the columns of a table line up", () => {
  const cell = fc
    .array(fc.constantFrom("a", "é", "漢", "😀"), { minLength: 1, maxLength: 15 })
    .map((parts) => parts.join(""));
  const property = fc.property(fc.array(cell, { minLength: 1, maxLength: 8 }), (cells) => {
    const rows = format(`| h | # |\n|-|-|\n${cells.map((text) => `| ${text} | # |`).join("\n")}`).split("\n");
    expect(new Set(rows.slice(1, -1).map((row) => stringWidth(row))).size).toBe(1);
  });
  fc.assert(property, { ...SEEDED, numRuns: 200 });
});

test.each([
  "`",
  "` ``",
  "![",
  "[a](",
  "> ",
  " ",
  "\\",
  "|",
  "|-",
  "*a",
  "```\n",
  "|a|\n|-|\n",
  "> ```|a\n-|-\n",
  `|${"*_[".repeat(60)}|\n`,
])("a megabyte of %j is formatted, and does not grow out of proportion", (piece) => {
  const text = piece.repeat(2 ** 20 / piece.length);
  for (const lead of ["a ", "", `|${"w".repeat(5000)}|b|\n|-|-|\n`]) {
    expect(format(lead + text).length).toBeLessThan(text.length * 8);
  }
});
