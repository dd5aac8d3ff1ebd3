// Each command from its start to its exit, on a store with two threads and on a full one.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { says, uses } from "../../test/support/model.ts";
import { amount, table } from "./figures.ts";
import { Rig } from "./rig.ts";
import { fill, storeTwoThreads } from "./store.ts";

/** In this order, since `restore` needs the backup, and `erase` empties the store. */
const commandsFor = ({ team }) => [
  ["--help"],
  ["manifest"],
  ["phrases"],
  ["rules", "ops/lookup_0"],
  ["doctor"],
  ["chat"],
  ["rehearse"],
  ["audit", "--since", "24h"],
  ["audit", "--format", "csv"],
  ["backup", "--to", join(team.dir, "backup")],
  ["restore", "--from", join(team.dir, "backup"), "--replace"],
  ["erase", "--person", `slack:${team.people.admin}`, "--yes"],
  ["erase", "--person", `slack:${team.people.member}`, "--yes"],
];

async function timeOf({ entry, team }, args) {
  const env = { PATH: process.env.PATH, HOME: team.dir, ...(await team.configure()) };
  const from = performance.now();
  const running = promisify(execFile)(process.execPath, [entry, ...args], { cwd: team.dir, env, maxBuffer: 2 ** 30 });
  running.child.stdin.end("Hello.\n");
  await running.catch(({ stdout, stderr }) => Promise.reject(new Error(`${args[0]} failed: ${stdout}${stderr}`)));
  return amount(performance.now() - from, "ms");
}

export const commands = ({ entry, threads }) =>
  Rig.with("slack", [entry, entry], async (rigs) => {
    for (const rig of rigs) {
      await storeTwoThreads(rig);
      // `doctor` offers a single tool, and wants it called.
      rig.model.script = ({ tools }) => (tools.length === 1 ? uses([tools[0], {}]) : says("Done."));
    }
    await fill(rigs[1].team.env.DATA_DIR, threads);
    const rows = commandsFor(rigs[0]).map((args) => [args.filter((arg) => !arg.startsWith("/")).join(" ")]);
    for (const rig of rigs) for (const [n, args] of commandsFor(rig).entries()) rows[n].push(await timeOf(rig, args));
    return table(["Command", "2 threads", `${amount(threads)} threads`], rows);
  });
