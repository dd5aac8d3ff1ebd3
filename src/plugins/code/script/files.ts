// Makes a script's `files` synchronous: the script's thread blocks while the worker in files-thread.ts does the I/O.

import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { RequirePermit } from "../../../lib/isolate.ts";
import { MB } from "../../../lib/limits.ts";
import { builtPath } from "../../../lib/package.ts";
import type { FileRequest } from "../access.ts";
import { SCRIPT } from "../limits.ts";

export interface FilesSetup {
  workspace: string;
  port: MessagePort;
  /** Becomes 1 once the reply is in the port. */
  done: Int32Array;
  /** The script's write count and bytes written. Shared memory, so that the totals survive a restart of the worker. */
  written: Int32Array;
}

export type FilesReply = { json: string; notes: string[]; changed: boolean } | { error: string };

/** What each operation of files-thread.ts does with its path. */
export const USES = {
  read: "read",
  readBytes: "read",
  table: "read",
  list: "list",
  write: "write",
  writeBytes: "write",
  writeTable: "write",
} as const;

/** Longer than any path that a workspace takes. */
const PATH_CHARS = 2000;
const LARGE_REPLY_CHARS = MB;
/** With a heap limit, V8 collects garbage sooner. The process's own memory limit is reached first. */
const resourceLimits = { maxOldGenerationSizeMb: SCRIPT.processBytes / MB, maxYoungGenerationSizeMb: 24 };

/** Returns a call that blocks until its request is served. */
export function filesIn(
  workspace: string,
  timeLeft: () => number,
  requirePermit: RequirePermit,
): (request: string) => FilesReply {
  const [done, written] = [new Int32Array(new SharedArrayBuffer(4)), new Int32Array(new SharedArrayBuffer(8))];
  let thread: { worker: Worker; port: MessagePort } | undefined;

  function start(): NonNullable<typeof thread> {
    const { port1, port2: port } = new MessageChannel();
    const workerData: FilesSetup = { workspace, port, done, written };
    const options = { workerData, transferList: [port], resourceLimits };
    return { worker: new Worker(builtPath("plugins/code/script/files-thread.ts"), options), port: port1 };
  }

  return (request) => {
    const [operation, path] = JSON.parse(request) as [keyof typeof USES, unknown];
    if (typeof path === "string")
      requirePermit({ use: USES[operation], path: path.slice(0, PATH_CHARS) } satisfies FileRequest);
    thread ??= start();
    Atomics.store(done, 0, 0);
    thread.port.postMessage(request);
    Atomics.wait(done, 0, 0, timeLeft());
    const reply: FilesReply = receiveMessageOnPort(thread.port)?.message ?? { error: "The script's time is up." };
    // An idle worker would keep the memory that a large table took, so it is ended to free that for the script.
    if ("json" in reply && reply.json.length > LARGE_REPLY_CHARS) {
      void thread.worker.terminate();
      thread = undefined;
    }
    return reply;
  };
}
