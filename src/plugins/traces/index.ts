// Sends each task to an OpenTelemetry collector as one trace. The SDK is loaded only if there is a collector.
import { faultFrom, ok } from "../../lib/check.ts";
import { problemOf } from "../../lib/errors.ts";
import { definePlugin, type Plugin } from "../../port/index.ts";
import { collectorIn, options } from "./settings.ts";

export default definePlugin(options, ({ options: { variables }, log }) => {
  const plugin: Plugin = {
    name: "traces",
    async start() {
      // The variables may be meant for another program on this machine, so a wrong one does not stop the bot.
      try {
        const collector = collectorIn(variables);
        if (!collector) return;
        const { startTracing } = await import("./sdk.ts");
        // The wrappers are added only now, so that a bot without a collector runs none.
        Object.assign(plugin, await startTracing(collector, variables, log));
      } catch (error) {
        log.warn(problemOf(error), "No traces are sent");
      }
    },
    async check() {
      try {
        const collector = collectorIn(variables);
        return collector ? [ok("Traces", `They go to ${new URL(collector.url).host}, as ${collector.protocol}.`)] : [];
      } catch (error) {
        return [faultFrom("Traces", error)];
      }
    },
  };
  return plugin;
});
