import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { says, uses } from "../support/model.ts";
import { BUILT_BOT } from "../support/team.ts";
import { atRest } from "../support/team-test.ts";

export const PRICED = { model: "main", models: { main: { id: "scripted", price: { input: 3, output: 15 } } } };

/** What `threadling console` prints for the bot at this address. */
export async function printedLink(team, url = team.url) {
  const env = { PATH: process.env.PATH, ...team.env, PORT: new URL(url).port };
  const { stdout } = await promisify(execFile)(process.execPath, [BUILT_BOT, "console"], { cwd: team.dir, env });
  return stdout.trim();
}

/** The model makes each call that a request spells as `[NAME {ARGS}]`, and then answers. */
export function followRequests(team) {
  team.model.script = (request) => {
    const calls = [...request.body.messages[1].content.matchAll(/\[(\w+) (\{.*?\})\]/g)];
    const [, name, args] = calls[request.results.length] ?? [];
    return name ? uses([name, args]) : says("All done.", { usage: { input: 100_000, output: 10_000 } });
  };
}

/** Resolves with the thread, once its task is over. */
export async function finished(team, thread) {
  await thread.shows("All done.");
  await atRest(team);
  return thread;
}
