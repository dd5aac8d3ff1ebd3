// Sends each task to an OpenTelemetry collector as one trace. The SDK is loaded only if there is a collector.

import { faultFrom, ok } from "../../lib/check.ts";
import { problemOf } from "../../lib/errors.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { BuiltinHost } from "../host.ts";
import type { Tracing } from "./sdk.ts";
import { collectorIn } from "./settings.ts";

export function traces(host: BuiltinHost): Plugin {
  let tracing: Tracing | undefined;
  const plugin: Plugin = {
    name: "traces",
    async start() {
      // The variables may be meant for another program on this machine, so a wrong one does not stop the bot.
      try {
        const collector = collectorIn(host.settings.otel);
        tracing = collector && (await (await import("./sdk.ts")).startTracing(collector, host.settings.otel, host.log));
        // Without a collector the plug-in has no wrappers, and so adds nothing to a task.
        Object.assign(plugin, tracing?.hooks);
      } catch (error) {
        host.log.warn(problemOf(error), "No traces are sent");
      }
    },
    stop: () => tracing?.stop(),
    async check() {
      try {
        const collector = collectorIn(host.settings.otel);
        return collector ? [ok("Traces", `They go to ${new URL(collector.url).host}, as ${collector.protocol}.`)] : [];
      } catch (error) {
        return [faultFrom("Traces", error)];
      }
    },
  };
  return plugin;
}
