import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { start } from "./harness.ts";

test("with no terminal the demo runs through by itself, and leaves nothing behind", async () => {
  const { code, stdout, stderr } = await start([], { cwd: process.cwd(), node: ["--import", "tsx", "scripts/demo.ts"] })
    .ended;
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(
    /model is scripted.*✓ Read `changes.txt`.*Who are the notes for\?.*May I go ahead.*Approved.*✓ Wrote `release-notes.md`.*I wrote/s,
  );
  expect(existsSync(stdout.match(/server in (.*), which/)[1])).toBe(false);
});
