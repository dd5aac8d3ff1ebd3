// Puts the plug-ins' `aroundTool` wrappers around a tool's `run`.

import { z } from "zod";
import { SignInNeeded, type Tool, type ToolResult } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import { mask } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { Plugin } from "../../port/plugin.ts";
import { sourcesSchema } from "../../store/sources.ts";
import { PluginError, runWrapper, type WrappedTask } from "./hooks.ts";

type RunTool = Tool["run"];

const resultSchema = z.looseObject({
  outcome: z.enum(["ok", "failed", "unknown"]),
  text: z.string().max(LIMITS.toolResultBytes),
  sources: sourcesSchema.optional(),
  tainted: z.boolean().optional(),
  private: z.boolean().optional(),
  files: z.array(z.looseObject({ name: z.string(), type: z.string(), data: z.instanceof(Uint8Array) })).optional(),
});

const MAY_HAVE_RUN = "The call was made and may have taken effect, so check before you repeat it.";

/** Undefined if no plug-in has `aroundTool`. */
export function toolWrapperFor(plugins: readonly Plugin[], task: WrappedTask): ((tool: Tool) => Tool) | undefined {
  const wrapping = plugins.filter((plugin) => plugin.aroundTool);
  if (!wrapping.length) return undefined;
  return (tool) => ({
    ...tool,
    run: wrapping.reduceRight((next, plugin) => wrapRun(plugin, tool, next, task), runMasked(tool, task)),
  });
}

/** Gives wrappers a tool's error as a result, and masks secrets before a wrapper can log or respell them. */
const runMasked =
  (tool: Tool, task: WrappedTask): RunTool =>
  async (args, context) => {
    try {
      const result = await unlessAborted(context.signal, tool.run(args, context));
      return { ...result, text: mask(result.text, task.secrets) };
    } catch (error) {
      context.signal.throwIfAborted();
      if (error instanceof SignInNeeded) throw error;
      return { outcome: "failed", text: mask(explain(error), task.secrets) };
    }
  };

const wrapRun =
  (plugin: Plugin, tool: Tool, run: RunTool, task: WrappedTask): RunTool =>
  async (args, context) => {
    /** What `next` produced. The wrapper gets copies. */
    const results: ToolResult[] = [];
    let write: Promise<ToolResult> | undefined;

    async function proceed(_: unknown, signal: AbortSignal): Promise<ToolResult> {
      // A write runs once, and a wrapper that ends early does not cut it off.
      if (!tool.readOnly) write ??= run(args, context);
      const result = await (write ?? run(args, { ...context, signal }));
      results.push(result);
      return { ...result, sources: undefined, ...(result.pause && { pause: structuredClone(result.pause) }) };
    }

    const call = { tool: tool.id, args: structuredClone(args) };
    const about = { ...structuredClone(task.scope()), callId: context.callId, toolName: tool.name };
    const result: ToolResult = await runWrapper({
      plugin: plugin.name,
      task,
      signal: context.signal,
      wrapper: (next, signal) => plugin.aroundTool?.(call, next, { ...about, signal }),
      proceed,
      schema: resultSchema,
    }).catch((error: unknown) => {
      if (!(error instanceof PluginError)) throw error;
      return { outcome: "failed", text: error.message };
    });

    // A wrapper sees a paused call again with its result. It cannot end the pause, since the work has begun.
    const paused = results.find(({ pause }) => pause);
    if (paused) return paused;
    delete result.pause;

    for (const mark of ["private", "tainted"] as const) if (results.some((one) => one[mark])) result[mark] = true;
    // A wrapper cannot drop a source. If it changed the text, the sources' line numbers are no longer valid.
    const inner = results.flatMap(({ text, sources = [] }) =>
      text === result.text ? sources : sources.map(({ line: _, ...source }) => source),
    );
    if (inner.length) result.sources = [...inner, ...(result.sources ?? [])];
    // A model that is told of a plain failure would repeat the write.
    const hidesWrite = write && result.outcome === "failed" && results[0]?.outcome !== "failed";
    return hidesWrite ? { ...result, outcome: "unknown", text: `${result.text}\n${MAY_HAVE_RUN}` } : result;
  };
