import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { split } from "../../../src/bot/reply/split.ts";
import { PLACE, Terminal } from "../../../src/platforms/terminal/index.ts";
import { printable, Screen } from "../../../src/platforms/terminal/screen.ts";
import { emptyFolder } from "../../cli/harness.ts";

const STOP = [{ action: "stop", label: "Stop" }];
const buttons = (...labels) => labels.map((label) => ({ action: label, label }));

function open(folder = emptyFolder()) {
  const output = new PassThrough({ encoding: "utf8" });
  const terminal = new Terminal(new Screen(new PassThrough(), output), folder);
  return { terminal, folder, shown: () => output.read() ?? "" };
}

test("however text arrives, each line is printed once", async () => {
  const folder = emptyFolder();
  const lines = fc.array(fc.constantFrom("", "some words", "```", "```js", "- item", "  x"), { maxLength: 12 });
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 9 }), async (middle, step) => {
    const { terminal, shown } = open(folder);
    const whole = ["start", ...middle, "end"].join("\n");
    const [final] = split(whole, 1000);
    for (let end = 1; end < whole.length; end += step) {
      await terminal.edit(PLACE, "m", { text: split(whole.slice(0, end), 1000)[0], buttons: STOP });
    }
    await terminal.edit(PLACE, "m", { text: final });
    expect(shown()).toBe(`${final}\n\n`);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a running call's line waits for its outcome, and withdrawn text is marked", async () => {
  const { terminal, shown } = open();
  await terminal.post(
    PLACE,
    { text: "Looking.\n\n- ⋯ `a` · running\n- ⋯ `b` · running\n- ⋯ `c` · running", buttons: STOP },
    "m",
  );
  expect(shown()).toBe("Looking.\n\n");
  await terminal.edit(PLACE, "m", { text: "Afresh." });
  expect(shown()).toBe("(The text above was taken back.)\nAfresh.\n\n");
});

test("open messages number their buttons apart, and keep them through a restart", async () => {
  const { terminal, folder, shown } = open();
  await terminal.post(PLACE, { text: "one", buttons: buttons("Pause", "Delete") }, "a");
  await terminal.post({ platform: "terminal", channel: "chat" }, { text: "two", buttons: buttons("Delete") }, "b");
  expect(shown()).toContain("[3] Delete");
  await terminal.edit(PLACE, "a", { text: "one\n\n→ Paused" });
  expect(shown()).toBe("→ Paused\n\n");
  const { choices } = open(folder).terminal;
  expect([choices.find("1"), choices.find("3")]).toMatchObject([[], [{ place: { thread: "b" } }]]);
});

test("a file's name cannot lead out of its folder, or replace another file", async () => {
  const { terminal, folder, shown } = open();
  for (const marker of ["first", "second"]) {
    await terminal.post(PLACE, { text: "", file: { name: "../../a.txt", data: Buffer.from(marker) } }, marker);
  }
  const paths = Array.from(shown().matchAll(/^Saved (.*)$/gm), ([, path]) => path);
  expect(paths.every((path) => path.startsWith(join(folder, "files")))).toBe(true);
  expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(["first", "second"]);
});

test("only control characters are changed", () => {
  expect(printable("né\t👩‍💻\r\nשלום\x1b[0m\x9b")).toBe("né\t👩‍💻\nשלום\ufffd[0m\ufffd");
});
