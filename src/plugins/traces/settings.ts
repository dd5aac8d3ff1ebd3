// The few OTEL_ variables that the SDK does not read by itself.

import { ThreadlingError } from "../../lib/errors.ts";
import { urlFault } from "../../lib/report.ts";

export type Variables = Record<string, string>;

export interface Collector {
  url: string;
  protocol: "http/json" | "http/protobuf";
}

/** The one for traces wins over the one for all signals. */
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
