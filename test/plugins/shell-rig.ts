import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadSettings } from "../../src/loader/settings.ts";
import { start, tempDir } from "../mcp/rig.ts";
import { testWith } from "../support/programs.ts";

export const sandboxed = (title, run) => testWith("bwrap")(title, run, 60_000);

/** The shell as agent.json gives it, for an agent folder with these files. */
export function settingsWith(files = {}, env = {}) {
  const folder = tempDir();
  for (const [path, text] of Object.entries({ "agent.json": '{"servers":[{"builtin":"shell"}]}', ...files })) {
    mkdirSync(join(folder, path, ".."), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: 0o755 });
  }
  const model = { MODEL: "m", ENDPOINT_URL: "http://127.0.0.1:0/v1", ...env };
  return { folder, entry: loadSettings({ folder, cwd: folder, env: model }).servers[0] };
}

export async function shellOf(entry = settingsWith().entry) {
  const rig = await start([entry]);
  return { ...rig, sh: (command, context) => rig.run("shell__run", { command }, context) };
}
