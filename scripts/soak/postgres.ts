import { execFile, execFileSync, spawn } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { freePort } from "../../test/support/loopback.ts";

const DEBIAN = "/usr/lib/postgresql";

function findControl() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const installed = versions.map((version) => join(DEBIAN, version, "bin/pg_ctl")).find(existsSync);
  const control = installed ?? which.sync("pg_ctl", { nothrow: true });
  if (!control) throw new Error("Replicas need PostgreSQL's server programs. Install them, or put pg_ctl on PATH.");
  return control;
}

/** PostgreSQL refuses to run as root. */
function owner() {
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
}

/** A server of its own on a free loopback port, with default durability. It is removed as this process exits. */
export async function startPostgres(flags = "") {
  const control = findControl();
  const options = { cwd: mkdtempSync(join(tmpdir(), "threadling-postgres-")), ...owner() };
  if (options.uid) chownSync(options.cwd, options.uid, options.gid);
  const data = join(options.cwd, "data");
  const run = (...args) => promisify(execFile)(control, ["-D", data, ...args], options);
  const port = await freePort();
  const start = () => run("start", "-l", "log", "-o", `-p ${port} -h 127.0.0.1 -k '' ${flags}`);

  // Its input ends when this process does, however that ends.
  const script = 'read -r _; "$0" -D "$1/data" stop -m immediate; rm -rf "$1"';
  const stdio = ["pipe", "ignore", "ignore"];
  spawn("/bin/sh", ["-c", script, control, options.cwd], { ...options, stdio, detached: true }).unref();
  await run("init", "-o", "-U postgres -A trust -E UTF8 --no-locale --no-sync");
  await start();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  return { url, log: join(options.cwd, "log"), start, stop: (mode) => run("stop", "-m", mode) };
}
