// The plug-in's options are the OTEL_ variables. The SDK reads most of them by itself.

import { ThreadlingError } from "../../lib/errors.ts";
import { urlFault } from "../../lib/report.ts";
import { secretsIn } from "../../lib/secrets.ts";
import type { OptionsSpec } from "../../port/index.ts";

export type Variables = Record<string, string>;

export interface Collector {
  url: string;
  protocol: "http/json" | "http/protobuf";
}

export const options: OptionsSpec<undefined, { variables: Variables }> = {
  variables: {
    OTEL_EXPORTER_OTLP_ENDPOINT:
      "An OpenTelemetry collector, which then gets a trace of each task. The standard `OTEL_` variables for " +
      "headers, resources, sampling and batching work too, as does `OTEL_SDK_DISABLED`.",
    OTEL_EXPORTER_OTLP_PROTOCOL: "`http/protobuf` or `http/json`; gRPC is not supported. Default `http/protobuf`.",
  },
  read: (_, { variables }) => ({ variables: variables("OTEL_") }),
  secrets: ({ variables }) => headerValuesIn(variables).flatMap((value) => secretsIn("key", value)),
  needsRestart: "the OTEL_ variables",
};

/** A shorter header value names a tenant or the like. */
const SHORTEST_KEY = 16;

/** A collector's key is given in a header. */
export const headerValuesIn = (otel: Variables): string[] =>
  Object.entries(otel)
    .filter(([name]) => name.endsWith("_HEADERS"))
    .flatMap(([, list]) => [...new URLSearchParams(list.replaceAll("+", "%2B").replaceAll(",", "&")).values()])
    .filter((value) => value.length >= SHORTEST_KEY);

/** The variable for traces wins over the variable for all signals. */
const exporterVariable = (otel: Variables, name: string): string | undefined =>
  otel[`OTEL_EXPORTER_OTLP_TRACES_${name}`] ?? otel[`OTEL_EXPORTER_OTLP_${name}`];

/** Undefined where traces are off. Throws if they are asked for and cannot be sent. */
export function collectorIn(otel: Variables): Collector | undefined {
  const exporters = (otel.OTEL_TRACES_EXPORTER ?? "otlp").toLowerCase().split(/\s*,\s*/);
  const endpoint = exporterVariable(otel, "ENDPOINT");
  if (!endpoint || !exporters.includes("otlp") || otel.OTEL_SDK_DISABLED?.toLowerCase() === "true") return undefined;
  const [what, remedy] = urlFault(endpoint) ?? [];
  if (remedy) throw new ThreadlingError("traces", `OTEL_EXPORTER_OTLP_ENDPOINT ${what}.`, remedy);
  const protocol = exporterVariable(otel, "PROTOCOL")?.toLowerCase() ?? "http/protobuf";
  if (protocol !== "http/json" && protocol !== "http/protobuf") {
    const remedy =
      "Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, and use the HTTP port, usually 4318.";
    throw new ThreadlingError("traces", `Traces cannot be sent as ${protocol}.`, remedy);
  }
  return { url: otel.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? endpoint.replace(/\/*$/, "/v1/traces"), protocol };
}
