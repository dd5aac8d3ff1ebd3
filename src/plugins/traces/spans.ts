// Records runs, model requests and tool calls as spans, in OpenTelemetry's GenAI conventions. Spans hold ids, names
// and numbers, and no text that a person, a model or a tool wrote.
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { ThreadlingError } from "../../lib/errors.ts";
import type { ModelReply, RunHooks } from "../../port/index.ts";

type Usage = ModelReply["usage"];

interface OpenRun {
  span: Span;
  usage: Usage;
  /** The calls that have a span. */
  callIds: Set<string>;
}

/** `startRoot` starts a task's first span, with the same ids on every replica. */
export function spanHooks(
  tracer: Tracer,
  startRoot: (task: string, name: string, attributes: Attributes) => Span,
): Required<RunHooks> {
  /** By thread. */
  const runs = new Map<string, OpenRun>();
  const startChild = (parent: Span, name: string, attributes: Attributes, kind = SpanKind.INTERNAL): Span =>
    tracer.startSpan(name, { kind, attributes }, trace.setSpan(ROOT_CONTEXT, parent));

  return {
    onRun({ task, parent, scope: { thread, agent = "threadling" }, model, provider, resumed }) {
      const name = `invoke_agent ${agent}`;
      const attributes = {
        ...operationAttributes("invoke_agent", thread),
        ...modelAttributes(model, provider),
        "gen_ai.agent.name": agent,
        "threadling.task": task,
      };
      const root = startRoot(parent ?? task, name, attributes);
      // The task's first run has exported the root span. Later runs and sub-tasks recreate it only for its ids and
      // sampling decision, and never end it.
      const span = resumed || parent ? startChild(root, name, attributes) : root;
      const run: OpenRun = { span, usage: { input: 0, output: 0 }, callIds: new Set() };
      runs.set(thread, run);
      return ({ outcome, error }) => {
        // A turn that lost its lease may end after the thread's next turn began.
        if (runs.get(thread) === run) runs.delete(thread);
        endSpan(span.setAttributes({ ...usageAttributes(run.usage), "threadling.outcome": outcome }), error);
      };
    },

    async aroundModel({ model }, next, { thread, provider, host, signal }) {
      const run = runs.get(thread);
      if (!run) return next();
      const attributes = {
        ...operationAttributes("chat", thread),
        ...modelAttributes(model, provider),
        "server.address": host,
      };
      const span = startChild(run.span, `chat ${model}`, attributes, SpanKind.CLIENT);
      const reply = await next().catch((error: unknown) => failSpan(span, error, signal));
      const finish = reply.truncated ? "length" : reply.calls.length ? "tool_call" : "stop";
      endSpan(span.setAttributes({ ...usageAttributes(reply.usage), "gen_ai.response.finish_reasons": [finish] }));
      run.usage = addTokens(run.usage, reply.usage);
      return reply;
    },

    async aroundTool(_call, next, { thread, callId, toolName, signal }) {
      const run = runs.get(thread);
      // A script's inner calls, of which there may be a thousand, are part of the script's span.
      if (!run || run.callIds.has(callId)) return next();
      run.callIds.add(callId);
      const span = startChild(run.span, `execute_tool ${toolName}`, {
        ...operationAttributes("execute_tool", thread),
        "gen_ai.tool.name": toolName,
        "gen_ai.tool.call.id": callId,
      });
      const result = await next().catch((error: unknown) => failSpan(span, error, signal));
      endSpan(span, result.outcome === "ok" ? undefined : result.outcome);
      return result;
    },
  };
}

function endSpan(span: Span, error?: string): void {
  if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

/** A call that waits for a sign-in has no error code, and counts as cancelled. */
function failSpan(span: Span, error: unknown, signal: AbortSignal): never {
  endSpan(span, !signal.aborted && error instanceof ThreadlingError ? error.code : "cancelled");
  throw error;
}

/** Leaves out the cost, since a sum could not show that a part of it is unknown. */
const addTokens = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cached: b.cached === undefined ? a.cached : (a.cached ?? 0) + b.cached,
  cacheWrite: b.cacheWrite === undefined ? a.cacheWrite : (a.cacheWrite ?? 0) + b.cacheWrite,
});

const operationAttributes = (operation: string, thread: string): Attributes => ({
  "gen_ai.operation.name": operation,
  "gen_ai.conversation.id": thread,
});

const modelAttributes = (model: string, provider: string): Attributes => ({
  "gen_ai.request.model": model,
  "gen_ai.provider.name": provider,
});

const usageAttributes = ({ input, output, cached, cacheWrite, cost }: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.output_tokens": output,
  "gen_ai.usage.cache_read.input_tokens": cached,
  "gen_ai.usage.cache_creation.input_tokens": cacheWrite,
  "threadling.cost": cost,
});
