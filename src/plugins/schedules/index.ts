// Tasks that start at set times. They come from agent.json, or are made in chat.
import { checkPlatforms } from "../../lib/automation.ts";
import { every } from "../../lib/every.ts";
import { MINUTE } from "../../lib/limits.ts";
import { definePlugin } from "../../port/index.ts";
import { rewindSchedules } from "./clock.ts";
import { schedulesCommand } from "./command.ts";
import { automationOf } from "./manage.ts";
import { fireDue } from "./scheduler.ts";
import { options } from "./settings.ts";
import { listSchedules } from "./store.ts";
import { scheduleFrom, syncSchedules } from "./sync.ts";
import { scheduleTools } from "./tools.ts";

const POLL_MS = 500;

export default definePlugin(options, (host) => {
  let polledAt = 0;
  let rewoundAt = -Infinity;
  async function fireSchedules(): Promise<void> {
    // Rewind at once when this clock steps back, and every minute in case another replica's clock was ahead.
    if (Date.now() < polledAt || performance.now() - rewoundAt > MINUTE) {
      const count = await rewindSchedules(host);
      if (count) host.log.warn({ count }, "Schedules were brought forward, because the clock had been ahead");
      rewoundAt = performance.now();
    }
    polledAt = Date.now();
    await fireDue(host, polledAt);
  }
  let stopPolling: (() => void) | undefined;
  return {
    name: "schedules",
    tools: scheduleTools(host),
    commands: [schedulesCommand(host)],
    async start() {
      await syncSchedules(host);
      stopPolling = every(POLL_MS, host.log, fireSchedules);
    },
    reload: () => syncSchedules(host),
    async automations() {
      const stored = await listSchedules(host);
      // A schedule on a platform that is not configured is never stored.
      const unstored = host.options.filter(({ name }) => !stored.some((one) => one.name === name)).map(scheduleFrom);
      return [...stored, ...unstored].map((schedule) => automationOf(host, schedule));
    },
    stop: () => stopPolling?.(),
    check: async () => checkPlatforms("Schedule", host.options, host.platforms),
  };
});
