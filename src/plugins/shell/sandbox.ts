// Runs one command in bubblewrap.
import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { ThreadlingError } from "../../lib/errors.ts";
import { MB, SECOND } from "../../lib/limits.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import { confine } from "../../lib/workspace.ts";
import { type DiskGuard, guardDisk } from "./disk.ts";
import { mountFlags, type View } from "./mounts.ts";
import type { Gateway } from "./network.ts";
import { MAX_PROCESSES, MEMORY_BYTES, watchUsage } from "./usage.ts";

/** For the commands that the bot runs by itself. */
const OWN_SECONDS = 120;
const OUTPUT_BYTES = MB;
const FILE_BYTES = 512 * MB;
const REMEDY =
  "Install bubblewrap 0.8 or newer (apt install bubblewrap) on Linux, and let it make user namespaces: " +
  'docs/reference/tools.md says how, for Docker and Ubuntu too. Or remove "shell" from "servers".';

const ISOLATION = [
  ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--hostname", "sandbox"],
  ["--die-with-parent", "--new-session"],
  // When the first process ends, the kernel ends all the others.
  ["--as-pid-1", "--info-fd", "3"],
].flat();

/** Also bubblewrap's whole environment, since a command can read that through /proc. */
const ENVIRONMENT = {
  PATH: "/usr/local/bin:/usr/bin:/bin",
  HOME: "/tmp",
  USER: "sandbox",
  LANG: "C.UTF-8",
  PYTHONUNBUFFERED: "1",
  // Numeric libraries would start a thread for each core.
  OMP_NUM_THREADS: "2",
};

/** The host's /etc/hosts would reveal the names on its network. */
const HOSTS = "127.0.0.1 localhost sandbox\n::1 localhost\n";
/** Descriptors: 3 is bubblewrap's report, 4 says "ready", 5 is the gateway's IPC channel, and files' contents follow. */
const FIRST_FILE_FD = 6;

/** The sandbox's first process. */
const LAUNCHER = `
eval "$3" || exit
# The command must not inherit the channel to the bot.
exec 5>&-
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
# These lie above the limits that are watched, which can say what went wrong. Each fails only where it is lower already.
{ ulimit -c 0; ulimit -f "$2"; ulimit -d ${(2 * MEMORY_BYTES) / 1024}; ulimit -u ${4 * MAX_PROCESSES}; } 2>/dev/null
echo 1000 > /proc/self/oom_score_adj
echo ready >&4
# Node's pipes are sockets, which cannot be opened as /dev/stdout. So the output passes through a real one.
exec 4> >(exec cat 4>&-)
reader=$!
nice -n 19 bash -c "$1" >&4 2>&1 4>&-
status=$?
# What is left in the background would hold that pipe open.
exec 4>&-
cd /proc
for id in [0-9]*; do [[ $id == 1 || $id == "$reader" ]] || kill -9 "$id" 2>/dev/null; done
wait "$reader"
exit "$status"`;

export interface Sandbox extends View {
  /** With none, a command has no network. */
  allowHosts: readonly string[];
  timeoutSeconds: number;
}

export interface Outcome {
  /** Standard output and error, in the order of writing. */
  output: string;
  status: number | null;
  /** The limit that ended it, if one did. */
  limit?: string;
  /** Why the proxy turned requests away. */
  refusals: string[];
}

const noSandbox = (why: string): ThreadlingError =>
  new ThreadlingError("no-sandbox", `The shell has no working sandbox: ${why}.`, REMEDY);

const causeIn = (output: string): string => clip(oneLine(output), 300).replace(/\.$/, "") || "bubblewrap failed";

async function findBubblewrap(): Promise<string> {
  if (process.platform !== "linux") throw noSandbox("this system is not Linux");
  const { default: which } = await import("which");
  const program = await which("bwrap", { nothrow: true });
  if (!program) throw noSandbox("bubblewrap is not installed");
  return program;
}

/** Resolves once the stream is over the limit. It reads on, so that no writer is left waiting. */
function collect(stream: Readable, chunks: Buffer[]): Promise<string> {
  let bytes = 0;
  return new Promise((resolve) => {
    stream.on("data", (chunk: Buffer) => {
      if (bytes < OUTPUT_BYTES) chunks.push(chunk.subarray(0, OUTPUT_BYTES - bytes));
      bytes += chunk.length;
      if (bytes > OUTPUT_BYTES) resolve(`it printed over ${OUTPUT_BYTES / MB} MB`);
    });
  });
}

/** Rejects unless a command can run. This one touches no file, so any folder serves as its workspace. */
export async function probeSandbox(sandbox: Sandbox, signal: AbortSignal): Promise<{ hasGit: boolean }> {
  const probe = { ...sandbox, timeoutSeconds: OWN_SECONDS };
  const { status, output } = await runSandboxed("command -v git; true", tmpdir(), probe, signal);
  if (status !== 0) throw noSandbox(causeIn(output));
  return { hasGit: output.endsWith("/git\n") };
}

/** Settles only when every process of the command has ended. */
export async function runSandboxed(
  command: string,
  workspace: string,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<Outcome> {
  const root = await confine(workspace, ".");
  const disk = await guardDisk(workspace, root, (script) =>
    runGuarded(script, root, { ...sandbox, allowHosts: [], timeoutSeconds: OWN_SECONDS }, new AbortController().signal),
  );
  const outcome = await runGuarded(command, root, sandbox, signal, disk).catch(async (error: unknown) => {
    await disk?.close();
    throw error;
  });
  const overrun = await disk?.close();
  return { ...outcome, limit: overrun ?? outcome.limit };
}

async function runGuarded(
  command: string,
  workspace: string,
  sandbox: Sandbox,
  signal: AbortSignal,
  disk?: DiskGuard,
): Promise<Outcome> {
  const { allowHosts, timeoutSeconds } = sandbox;
  const gateway = allowHosts.length ? await (await import("./network.ts")).openGateway(allowHosts) : undefined;
  const [program, mounts] = await Promise.all([findBubblewrap(), mountFlags(workspace, sandbox)]);
  signal.throwIfAborted();
  const fileKilobytes = Math.floor(Math.min(FILE_BYTES, disk?.fileBytes ?? FILE_BYTES) / 1024);
  const launch = ["bash", "-c", LAUNCHER, "shell", command, String(fileKilobytes), gateway?.handOver ?? ""];
  const child = startBubblewrap(program, [...mounts, ...launch], gateway);
  await once(child, "spawn");
  const [, stdout, stderr, info, ready] = child.stdio as unknown as [null, Readable, Readable, Readable, Readable];
  const chunks: Buffer[] = [];
  const closed = once(child, "close").then(() => undefined);
  const flooded = Promise.race([collect(stdout, chunks), collect(stderr, chunks)]);
  const output = (): string => String(Buffer.concat(chunks));

  const [described, isReady] = await Promise.all([text(info), text(ready)]);
  if (!isReady) {
    await closed;
    throw noSandbox(causeIn(output()));
  }
  const init: number = JSON.parse(described)["child-pid"];
  const done = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<string>((resolve) => {
    timer = setTimeout(resolve, timeoutSeconds * SECOND, `it ran for ${timeoutSeconds} seconds`);
  });
  // If a watcher fails, the command is ended. Usually the watcher failed because the command is exiting.
  const watches = [watchUsage(init, done.signal), ...(disk ? [disk.watch(done.signal)] : [])];
  const overused = Promise.race(watches).catch(() => undefined);
  let limit: string | undefined;
  try {
    limit = await unlessAborted(signal, Promise.race([closed, flooded, late, overused]));
  } finally {
    done.abort();
    clearTimeout(timer);
    if (child.exitCode === null && child.signalCode === null) kill(init);
    await closed;
  }
  return { output: output(), status: child.exitCode, limit, refusals: [...(gateway?.refusals ?? [])] };
}

function startBubblewrap(program: string, args: string[], gateway?: Gateway): ChildProcess {
  const files = Object.entries({ "/etc/hosts": HOSTS, ...gateway?.files });
  const fileFlags = files.flatMap(([path], n) => ["--ro-bind-data", String(FIRST_FILE_FD + n), path]);
  const pipes = (count: number): IOType[] => Array(count).fill("pipe");
  const child = spawn(program, [...ISOLATION, ...fileFlags, ...(gateway?.mounts ?? []), ...args], {
    env: { ...ENVIRONMENT, ...gateway?.environment },
    stdio: ["ignore", ...pipes(4), gateway ? "ipc" : "ignore", ...pipes(files.length)],
  });
  gateway?.serve(child);
  child.once("spawn", () => {
    // A bubblewrap that fails reads none of these, and its own error says why.
    for (const [n, [, content]] of files.entries())
      (child.stdio[FIRST_FILE_FD + n] as Writable).on("error", () => {}).end(content);
  });
  return child;
}

function kill(id: number): void {
  try {
    process.kill(id, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}
