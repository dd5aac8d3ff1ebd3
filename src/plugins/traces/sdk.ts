// Sets up the OpenTelemetry SDK and its exporter.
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
import type { Plugin, RunHooks } from "../../port/index.ts";
import type { Collector, Variables } from "./settings.ts";
import { spanHooks } from "./spans.ts";

/** How long a shutdown waits for the last spans. The SDK would try a dead collector for ten seconds. */
const LAST_EXPORT_MS = 500;

type Tracing = RunHooks & Pick<Plugin, "stop">;

export async function startTracing(collector: Collector, variables: Variables, log: Log): Promise<Tracing> {
  // The SDK reads only `process.env`, and some variables may come from a .env.
  exportVariables(variables);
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
    spanProcessors: [new BatchSpanProcessor(withOutageLog(await createExporter(collector), log))],
  });
  const tracer = provider.getTracer("threadling", PACKAGE.version);

  /** Derives the span's ids from the task's id, so any replica can add to the trace without stored state. */
  function startRoot(task: string, name: string, attributes: Attributes): Span {
    fixedId = createHash("sha256").update(task).digest("hex");
    const root = tracer.startSpan(name, { root: true, attributes });
    fixedId = undefined;
    return root;
  }

  return {
    ...spanHooks(tracer, startRoot),
    stop: () =>
      within(
        LAST_EXPORT_MS,
        provider.shutdown().catch(() => {}),
      ),
  };
}

async function createExporter({ url, protocol }: Collector): Promise<SpanExporter> {
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const proxy = proxyFor(url);
  const agent = proxy && new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { keepAlive: true });
  return new OTLPTraceExporter({ url, ...(agent && { httpAgentOptions: () => agent }) });
}

/** Logs once for each outage, since the SDK drops spans silently. */
function withOutageLog(exporter: SpanExporter, log: Log): SpanExporter {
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
