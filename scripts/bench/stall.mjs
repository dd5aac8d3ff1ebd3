// Loaded into the bot. At each SIGUSR2 it prints the longest stall of the event loop since the one before.
import { monitorEventLoopDelay } from "node:perf_hooks";

const delays = monitorEventLoopDelay({ resolution: 2 });
delays.enable();
process.on("SIGUSR2", () => {
  console.log(`longest stall: ${delays.max / 1e6} ms`);
  delays.reset();
});
