import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { closeFences, split } from "../../src/bot/reply/split.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const word = fc.constantFrom("word", "Zürich", "😀😀", "日本語", "a".repeat(700), "😀".repeat(400), "`code`", "x");
const line = fc.array(word, { minLength: 1, maxLength: 40 }).map((words) => words.join(" "));
const prose = line.map((text) => ({ source: text, prose: text, code: "" }));
const block = fc
  .tuple(
    fc.constantFrom("```", "````", "~~~"),
    fc.constantFrom("", "ts"),
    fc.array(fc.oneof(line, fc.constant("")), { maxLength: 30 }),
  )
  .map(([fence, language, lines]) => {
    const code = [...lines, ...(fence === "```" ? [] : ["```"])].join("\n");
    return { source: `${fence}${language}\n${code}\n${fence}`, prose: "", code };
  });
const dense = (texts) => texts.join("").replace(/\s/g, "");

test("parts fit, and keep every character in its place: code as code, prose as prose", () => {
  fc.assert(
    fc.property(
      fc.array(fc.oneof(prose, block), { maxLength: 12 }),
      fc.integer({ min: 300, max: 3000 }),
      (blocks, limit) => {
        const parts = split(blocks.map(({ source }) => source).join("\n\n"), limit);
        expect(
          parts.filter((part) => part.length > limit || !part.isWellFormed() || closeFences(part) !== part),
        ).toEqual([]);
        const tokens = parts.flatMap((part) => new MarkdownIt().parse(part, {}));
        expect(dense(tokens.map((token) => (token.tag === "code" ? token.content : "")))).toBe(
          dense(blocks.map(({ code }) => code)),
        );
        expect(dense(tokens.map((token) => (token.tag === "code" ? "" : token.content)))).toBe(
          dense(blocks.map(({ prose }) => prose)),
        );
      },
    ),
    SEEDED,
  );
});

test("no text at all makes a part too long or empty", () => {
  const piece = fc.constantFrom(
    "`",
    "```",
    "`".repeat(39),
    "~~~",
    "\n",
    "\r\n",
    " ",
    " ".repeat(12),
    "x".repeat(170),
    "😀",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 200, size: "max" }), (pieces) => {
      expect(split(pieces.join(""), 300).filter((part) => part.length > 300 || !part.trim())).toEqual([]);
    }),
    SEEDED,
  );
});

test("text that fits stays one message", () => {
  expect(split("a".repeat(1990), 2000)).toHaveLength(1);
});

test("it cuts between paragraphs, and reopens a code block with its language", () => {
  const [first, second] = ["a".repeat(160), `${"b".repeat(80)}\n${"c".repeat(80)}`];
  expect(split(`${first}\n\n${second}`, 300)).toEqual([first, second]);
  const long = "x".repeat(150);
  expect(split(`\`\`\`py\n${long}\n${long}`, 300)).toEqual(Array(2).fill(`\`\`\`py\n${long}\n\`\`\``));
});

test.each(["|---|---|", "| :---    |    ---: |", "  | --- | --- |  ", "--- | ---", "-----  -----"])(
  "a table with the rule %j has its header in each part",
  (rule) => {
    const parts = split(["| Berth | Vessel |", rule, ...Array(60).fill("| 7 | ferry |")].join("\n"), 300);
    expect(parts.length).toBeGreaterThan(2);
    for (const part of parts) expect(part).toContain(`| Berth | Vessel |\n${rule}\n`);
  },
);
