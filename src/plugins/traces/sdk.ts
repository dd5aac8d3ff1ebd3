import { createHash } from "node:crypto";
import type { Attributes, Span } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  RandomIdGenerator,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import { explain } from "../../lib/errors.ts";
import type { Log } from "../../lib/log.ts";
import { proxyFor } from "../../lib/network.ts";
import { PACKAGE } from "../../lib/package.ts";
import { exportVariables } from "../../lib/process-env.ts";
import { within } from "../../lib/time.ts";
import type { Run, RunListener } from "../../port/run.ts";
import type { BuiltinHost } from "../host.ts";
import type { Collector } from "./settings.ts";
import { spansOf } from "./spans.ts";

/** How long a shutdown waits for the last spans. The SDK would try a dead collector for ten seconds. */
const LAST_EXPORT_MS = 500;

export interface Tracing {
  follow(run: Run): RunListener;
  stop(): Promise<void>;
}

export async function startTracing(collector: Collector, host: BuiltinHost): Promise<Tracing> {
  // The SDK looks for its variables only there, and some may come from a .env.
  exportVariables(host.settings.otel);
  const random = new RandomIdGenerator();
  let fixedId: string | undefined;
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "threadling", "service.version": PACKAGE.version }))
      .merge(detectResources({ detectors: [envDetector] })),
    idGenerator: {
      generateTraceId: () => fixedId?.slice(0, 32) ?? random.generateTraceId(),
      generateSpanId: () => fixedId?.slice(32, 48) ?? random.generateSpanId(),
    },
    spanProcessors: [new BatchSpanProcessor(logging(await exporterFor(collector), host.log))],
  });
  const tracer = provider.getTracer("threadling", PACKAGE.version);

  /** Its ids follow from the task's, so any replica can add to the trace, and nothing is stored for that. */
  function startRoot(task: string, name: string, attributes: Attributes): Span {
    fixedId = createHash("sha256").update(task).digest("hex");
    const root = tracer.startSpan(name, { root: true, attributes });
    fixedId = undefined;
    return root;
  }

  return {
    follow: (run) => spansOf(run, { tracer, startRoot, catalog: host.settings }),
    stop: () =>
      within(
        LAST_EXPORT_MS,
        provider.shutdown().catch(() => {}),
      ),
  };
}

async function exporterFor({ url, protocol }: Collector): Promise<SpanExporter> {
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const proxy = proxyFor(url);
  const agent = proxy && new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { keepAlive: true });
  return new OTLPTraceExporter({ url, ...(agent && { httpAgentOptions: () => agent }) });
}

/** The SDK drops spans in silence. This says so, once for each outage. */
function logging(exporter: SpanExporter, log: Log): SpanExporter {
  let down = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.code && !down) log.warn({ problem: explain(result.error) }, "The collector takes no traces");
        down = Boolean(result.code);
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
