import { type ChildProcess, spawn } from "node:child_process";

/** Each line of input lists the live process groups. The input ends when the bot does, however it ends. */
const SCRIPT = `while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
sleep 1; kill -s TERM -- $groups; sleep 3; kill -s KILL -- $groups`;

const groups = new Set<number>();
let reaper: ChildProcess | undefined;

function announce(): void {
  if (!reaper) {
    const env = { PATH: process.env.PATH };
    reaper = spawn("/bin/sh", ["-c", SCRIPT], { detached: true, stdio: ["pipe", "ignore", "ignore"], env });
    // Without a shell, servers still see their input close.
    reaper.on("error", () => {}).unref();
    reaper.stdin?.on("error", () => {});
  }
  reaper.stdin?.write(`${[...groups].map((group) => -group).join(" ")}\n`);
  if (groups.size > 0) return;
  reaper.stdin?.end();
  reaper = undefined;
}

/** Has a process group ended should the bot be killed. Returns what to call once the group is gone. */
export function reapIfOrphaned(group: number): () => void {
  groups.add(group);
  announce();
  return () => {
    groups.delete(group);
    announce();
  };
}
