import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { StringDecoder } from "node:string_decoder";
import { getDefaultEnvironment } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { MB, SECOND } from "../../lib/limits.ts";
import { letOthersRun, within } from "../../lib/time.ts";
import type { Program } from "../../port/servers.ts";
import { handshake } from "./sdk-v1.ts";
import { type Attempt, MESSAGE_BYTES, type Session, TOO_LARGE, wantsNewerRevision } from "./session.ts";

const HAS_GROUPS = process.platform !== "win32";
const STDERR_CHARS = 16_000;
const NEWLINE = 0x0a;

/** Starts the program, and starts it again if it speaks only the newer revision. */
export const connect = (program: Program, attempt: Attempt): Promise<Session> =>
  attempt(new ProcessTransport(program), handshake).catch(async (error: unknown) => {
    if (!wantsNewerRevision(error)) throw error;
    return attempt(new ProcessTransport(program), (await import("./sdk-v2.ts")).handshake);
  });

/**
 * The stdio transport. Unlike the SDK's, it ends a server's whole process group (`npx` and shells leave children),
 * and reads a large message in linear time.
 */
export class ProcessTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** How the process ended. */
  ending?: string;
  /** The tail of the process's stderr, unmasked. */
  stderr = "";
  readonly #program: Program;
  #child?: ChildProcessWithoutNullStreams;
  #gone?: Promise<unknown>;
  #closed = false;
  /** Decodes chunk by chunk, since decoding a large message at once would stall the event loop. */
  readonly #decoder = new StringDecoder();
  #line = "";
  #lineBytes = 0;

  constructor(program: Program) {
    this.#program = program;
  }

  /** With `stderr`, this is how the newer SDK tells stdio from HTTP. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    if (this.#closed) throw new Error("The connection was closed.");
    const { command, args, env, cwd } = this.#program;
    const options = { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: HAS_GROUPS, windowsHide: true };
    const child = spawn(command, args, options);
    this.#child = child;
    this.#gone = new Promise((resolve) => child.on("close", resolve));
    const release = child.pid && HAS_GROUPS ? reapIfOrphaned(child.pid) : undefined;
    child.stdin.on("error", () => {});
    // Reading fails only when the pipe is destroyed.
    const reading = this.#readAll(child.stdout).catch(() => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS);
    });
    child.on("exit", async (code, signal) => {
      this.ending ??= `The server's process ended with ${signal ?? `code ${code}`}.`;
      this.#kill("SIGKILL");
      release?.();
      // A daemon that left the group may hold the pipes open.
      await within(SECOND, this.#gone);
      child.stdout.destroy();
      child.stderr.destroy();
    });
    child.on("close", () => reading.then(() => this.onclose?.()));
    await once(child, "spawn").catch((error: NodeJS.ErrnoException) => {
      const folder = cwd ? `, or the folder ${cwd},` : "";
      this.ending = error.code === "ENOENT" ? `The command ${command}${folder} was not found.` : `${error.message}.`;
      throw error;
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#child?.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await within(1.5 * SECOND, this.#gone);
      if (this.#child?.exitCode === null && this.#child.signalCode === null) this.#kill(signal);
    }
    await this.#gone;
  }

  #kill(signal: NodeJS.Signals): void {
    const pid = this.#child?.pid;
    try {
      if (pid) process.kill(HAS_GROUPS ? -pid : pid, signal);
    } catch {
      // It has ended already.
    }
  }

  async #readAll(output: AsyncIterable<Buffer>): Promise<void> {
    for await (const chunk of output) await this.#read(chunk);
  }

  async #read(chunk: Buffer): Promise<void> {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      const line = (this.#line + this.#decoder.end(chunk.subarray(from, end))).trim();
      this.#line = "";
      this.#lineBytes = 0;
      from = end + 1;
      // Joining a large message takes about as long as parsing it.
      if (line.length > MB) await letOthersRun();
      this.#deliver(line);
    }
    this.#line += this.#decoder.write(chunk.subarray(from));
    this.#lineBytes += chunk.length - from;
    if (this.#lineBytes <= MESSAGE_BYTES) return;
    this.ending = TOO_LARGE;
    this.#line = "";
    this.#child?.stdout.destroy();
    this.#kill("SIGKILL");
  }

  #deliver(line: string): void {
    try {
      this.onmessage?.(JSON.parse(line));
    } catch {
      // Many servers print a banner or their log here.
    }
  }
}

/** Kills the servers when its stdin closes, as when the bot dies. Each input line lists the live process groups. */
const REAPER_SCRIPT = `while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
sleep 1; kill -s TERM -- $groups; sleep 3; kill -s KILL -- $groups`;

const groups = new Set<number>();
let reaper: ChildProcess | undefined;

function updateReaper(): void {
  if (!reaper) {
    const env = { PATH: process.env.PATH };
    reaper = spawn("/bin/sh", ["-c", REAPER_SCRIPT], { detached: true, stdio: ["pipe", "ignore", "ignore"], env });
    // Without a shell, servers still see their input close.
    reaper.on("error", () => {}).unref();
    reaper.stdin?.on("error", () => {});
  }
  reaper.stdin?.write(`${[...groups].map((group) => -group).join(" ")}\n`);
  if (groups.size > 0) return;
  reaper.stdin?.end();
  reaper = undefined;
}

/** Hands a process group to the reaper. Returns what to call once the group is gone. */
function reapIfOrphaned(group: number): () => void {
  groups.add(group);
  updateReaper();
  return () => {
    groups.delete(group);
    updateReaper();
  };
}
