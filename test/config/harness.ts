import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadSettings } from "../../src/loader/settings.ts";

/** A scratch folder with these files. A value that is neither text nor bytes is written as JSON. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-settings-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
  }
  return folder;
}

export const load = (agent, env = {}, files = {}) =>
  loadSettings({ cwd: folderWith({ "agent.json": agent, ...files }), env });

/** The lines of the error that `run` throws, one for each problem. */
export function problemsOf(run) {
  try {
    run();
  } catch (error) {
    expect(error).toMatchObject({ code: "settings" });
    return error.message.split("\n").slice(1);
  }
  return [];
}
