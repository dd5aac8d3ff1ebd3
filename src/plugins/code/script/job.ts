// Runs one script in QuickJS, in a process of its own. Handles are never freed, since the process ends with the script.
import { setTimeout as sleep } from "node:timers/promises";
import * as quickjs from "quickjs-emscripten-core";
import { explain } from "../../../lib/errors.ts";
import type { RequirePermit } from "../../../lib/isolate.ts";
import { clip, head } from "../../../lib/text.ts";
import type { JsonObject, ToolResult } from "../../../port/index.ts";
import { monotonicMs, SCRIPT } from "../limits.ts";
import { describeFailure, TOO_SLOW } from "./failure.ts";
import { filesIn } from "./files.ts";
import { defineGlobals } from "./globals.ts";
import { compare, format } from "./locale.ts";
import { trackRejections } from "./rejections.ts";
import { FILE, sourceOf, TRACK } from "./source.ts";

export interface ToolCall {
  name: string;
  args: JsonObject;
}

interface Script {
  code: string;
  workspace: string;
  /** When the process is killed, by `monotonicMs`. */
  deadline: number;
}

/** TypeScript declares these types only in its DOM library. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
};

const PAGE_BYTES = 65_536;
/** With more, deep recursion overflows Node's own stack. */
const STACK_BYTES = 128 * 1024;
/** A script is interrupted this long before its process is killed, so that it can hand over what it logged. */
const NOTICE_MS = 500;
const MAX_NOTES = 30;

const NO_OUTPUT = "(No output. End the script with the value that you want, or log it.)";

export default async function job(
  { code, workspace, deadline }: Script,
  ask: (question: unknown) => Promise<string>,
  requirePermit: RequirePermit,
): Promise<Pick<ToolResult, "outcome" | "text" | "unchanged">> {
  // Else the month of "2024-03-01" would depend on where the bot runs.
  process.env.TZ = "UTC";
  const timeLeft = (): number => deadline - NOTICE_MS - monotonicMs();
  // A timer may fire a millisecond early.
  const isLate = (): boolean => timeLeft() <= 1;
  // QuickJS does not enforce its own memory limit, so the WebAssembly memory is capped.
  const memory = new WebAssembly.Memory({ initial: 256, maximum: SCRIPT.memoryBytes / PAGE_BYTES });
  const { default: build } = await import("@jitl/quickjs-wasmfile-release-sync");
  const variant = quickjs.newVariant(build as unknown as quickjs.QuickJSSyncVariant, { wasmMemory: memory });
  const vm = (await quickjs.newQuickJSWASMModuleFromVariant(variant)).newContext();
  vm.runtime.setMaxStackSize(STACK_BYTES);
  vm.runtime.setInterruptHandler(() => timeLeft() <= 0);

  let output = "";
  const notes = new Set<string>();
  const calls = new Set<Promise<unknown>>();
  const failures: string[] = [];
  let callCount = 0;
  const useFiles = filesIn(workspace, timeLeft, requirePermit);
  let changed = false;

  function note(text: string): void {
    notes.add(notes.size < MAX_NOTES ? text : "More notes are left out.");
  }

  function cut(text: string): string {
    if (text.length > SCRIPT.outputChars) notes.add(`Output past ${SCRIPT.outputChars} characters is left out.`);
    return head(text, SCRIPT.outputChars);
  }

  const bridge = vm.newObject();
  function offer(name: string, serve: (...texts: string[]) => quickjs.QuickJSHandle): void {
    const native = vm.newFunction(name, (...handles) => serve(...handles.map((handle) => vm.getString(handle))));
    vm.setProp(bridge, name, native);
  }
  offer("log", (json) => {
    if (output.length <= SCRIPT.outputChars) output += `${JSON.parse(json)}\n`;
    return vm.undefined;
  });
  offer("format", (request) => vm.newString(format(...(JSON.parse(request) as Parameters<typeof format>))));
  offer("compare", (how, a, b) => vm.newNumber(compare(how, a, b)));
  offer("file", (request) => {
    const reply = useFiles(request);
    changed ||= "changed" in reply && reply.changed;
    if ("error" in reply) throw new Error(reply.error);
    reply.notes.forEach(note);
    return vm.newString(reply.json);
  });
  offer("tool", (name, json) => {
    if (!json.startsWith("{")) throw new Error("Give the arguments as one object.");
    if (json.length > SCRIPT.argumentChars)
      throw new Error(`The arguments are over ${SCRIPT.argumentChars} characters.`);
    if (++callCount > SCRIPT.toolCalls) throw new Error(`A script makes at most ${SCRIPT.toolCalls} tool calls.`);
    const promise = vm.newPromise();
    const call = ask({ name, args: JSON.parse(json) } satisfies ToolCall)
      .then(
        (text) => vm.newString(JSON.stringify(text)).consume(promise.resolve),
        (error: unknown) => {
          failures.push(`tools.${name}: ${clip(explain(error), 300)}`);
          promise.reject(vm.newError(explain(error)));
        },
      )
      .finally(() => calls.delete(call));
    calls.add(call);
    return promise.handle;
  });
  const show = vm.callFunction(vm.evalCode(`(${defineGlobals})`, "globals.js").unwrap(), vm.undefined, bridge).unwrap();

  const throwUnhandled = vm.evalCode(`(${trackRejections})("${TRACK}")`, "globals.js").unwrap();

  function unwrap(result: quickjs.VmCallResult<quickjs.QuickJSHandle>): quickjs.QuickJSHandle {
    if (result.error) throw vm.dump(result.error);
    return result.value;
  }

  /** Also waits for calls that the script did not await, since they may still log or write. */
  async function run(): Promise<string> {
    const promise = unwrap(vm.evalCode(sourceOf(code), FILE, { type: "global" }));
    const timeUp = sleep(timeLeft());
    while (true) {
      vm.runtime.executePendingJobs();
      const state = vm.getPromiseState(promise);
      if (state.type === "rejected") throw vm.dump(state.error);
      if (isLate()) throw new Error(TOO_SLOW);
      if (calls.size > 0) {
        await Promise.race([...calls, timeUp]);
        continue;
      }
      unwrap(vm.callFunction(throwUnhandled, vm.undefined));
      if (state.type === "pending") throw new Error("The script waits for a promise that nothing will resolve.");
      return JSON.parse(vm.getString(unwrap(vm.callFunction(show, vm.undefined, state.value))));
    }
  }

  const [outcome, end] = await run().then(
    (text) => ["ok", cut(text)] as const,
    // The line that QuickJS names for an interruption may be an earlier one, so none is given.
    (error: unknown) =>
      ["failed", isLate() ? TOO_SLOW : describeFailure(error, code, memory.buffer.byteLength)] as const,
  );
  // The script may not have awaited them.
  if (outcome === "ok" && failures[0]) notes.add(`Failed tool calls: ${failures.length}. The first: ${failures[0]}`);
  const logged = cut(output).trimEnd();
  // The model sees only the start of a long result, so a failure, and the notes of a long result, come before the log.
  const parts = outcome === "ok" ? [logged, end] : [end, logged && `Logged before that:\n${logged}`];
  const text = parts.filter(Boolean).join("\n") || NO_OUTPUT;
  const remarks = [...notes].map((text) => `[${text}]`);
  return {
    outcome,
    text: (text.length > 1000 ? [...remarks, text] : [text, ...remarks]).join("\n"),
    // A write that the time limit cut off may still have happened.
    unchanged: !changed && !isLate(),
  };
}
