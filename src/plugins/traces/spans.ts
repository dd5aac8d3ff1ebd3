// A run's events as spans, in OpenTelemetry's GenAI conventions. They hold ids, names and numbers, and no text that
// a person, a model or a tool wrote.
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { sumOf, type Usage } from "../../agent/model.ts";
import type { Catalog } from "../../models/settings.ts";
import type { Run, RunListener } from "../../port/run.ts";

interface Dependencies {
  tracer: Tracer;
  startRoot(task: string, name: string, attributes: Attributes): Span;
  catalog: Catalog;
}

export function spansOf(run: Run, { tracer, startRoot, catalog }: Dependencies): RunListener {
  const { task, scope, agent = "threadling", modelId } = run;
  const about = (operation: string): Attributes => ({
    "gen_ai.operation.name": operation,
    "gen_ai.conversation.id": scope.thread,
  });
  const aboutModel = (id: string): Attributes => ({
    "gen_ai.request.model": id,
    "gen_ai.provider.name": providerOf(catalog, id),
  });
  const below = (parent: Span, name: string, attributes: Attributes, kind = SpanKind.INTERNAL): Span =>
    tracer.startSpan(name, { kind, attributes }, trace.setSpan(ROOT_CONTEXT, parent));

  const name = `invoke_agent ${agent}`;
  const own = { ...about("invoke_agent"), ...aboutModel(modelId), "gen_ai.agent.name": agent, "threadling.task": task };
  const root = startRoot(task, name, own);
  // The first run has sent the root. This copy is never ended: it only gives the same ids and the same sampling.
  const span = run.resumed ? below(root, name, own) : root;
  const calls = new Map<string, Span>();
  let request: Span | undefined;
  let total: Usage = { input: 0, output: 0 };

  function startCall(id: string, tool: string): Span {
    const named = { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": id };
    return below(span, `execute_tool ${tool}`, { ...about("execute_tool"), ...named });
  }

  return {
    event(event) {
      if (event.type === "request") {
        // One that is still open has failed, and this is its fallback or its second try.
        close(request, "failed");
        request = below(span, `chat ${event.model}`, { ...about("chat"), ...aboutModel(event.model) }, SpanKind.CLIENT);
      } else if (event.type === "reply" || event.type === "compacted") {
        close(request?.setAttributes(aboutUsage(event.usage)));
        [request, total] = [undefined, sumOf(total, event.usage)];
      } else if (event.type === "tool_start") {
        calls.set(event.id, startCall(event.id, event.name));
      } else if (event.type === "tool_end") {
        // A call that never started has no span, since the model may have made up its name.
        close(calls.get(event.id), event.outcome === "ok" ? undefined : event.outcome);
        calls.delete(event.id);
      } else if (event.type === "done" || event.type === "waiting") {
        span.setAttribute("threadling.outcome", event.type === "done" ? "done" : event.wait.type);
      }
    },
    end(error) {
      for (const open of [request, ...calls.values()]) close(open, error ?? "cancelled");
      // The cost is on each request only: a sum could not show that a part of it is unknown.
      close(span.setAttributes(aboutUsage({ ...total, cost: undefined })), error);
    },
  };
}

function close(span: Span | undefined, error?: string): void {
  if (error) span?.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
  span?.end();
}

const aboutUsage = ({ input, output, cached, cost }: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.output_tokens": output,
  "gen_ai.usage.cache_read.input_tokens": cached,
  "threadling.cost": cost,
});

/** An endpoint is known only by the API that it speaks. */
function providerOf({ model, models, server }: Catalog, id: string): string {
  const { provider, api }: Partial<Catalog["model"]> =
    [model, ...Object.values(models)].find((one) => one.id === id) ?? server;
  return provider ?? (api === "anthropic" ? api : "openai");
}
