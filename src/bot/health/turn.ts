// What a turn reports: whether its channel takes posts, and how an automation's run ended.

import type { Place } from "../../agent/scope.ts";
import { type Check, fault, faultFrom, ok, warning } from "../../lib/check.ts";
import { hasCode } from "../../lib/errors.ts";
import type { Automation } from "../../port/automation.ts";
import { SendError } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import { listTasks } from "../../store/reports/tasks.ts";
import type { Db } from "../../store/schema.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { recentTasks } from "../../store/triggered.ts";
import type { Thread } from "../turn/thread.ts";
import { describe, listActiveAutomations } from "./automations.ts";
import { channelAt, reportChannel } from "./channels.ts";
import { KEEP_MS, type Reports } from "./reports.ts";

const SEE_TASK = "Its last task in the console shows the cause. Pause it there if it is not needed.";

interface Dependencies {
  db: Db;
  health: Reports;
  plugins: readonly Plugin[];
  thread: Pick<Thread, "id" | "place" | "parent">;
}

/** False for a rate limit, and for an error that concerns only one message, one thread or one person's DM. */
function isAboutChannel(error: unknown, { direct }: Place): boolean {
  if (!(error instanceof SendError)) return true;
  if (error.code === "place-gone") return !direct && !error.isAboutThread;
  return error.code === "unavailable" || error.code === "refused";
}

/** Each method returns at once, and a success costs no query. */
export class TurnHealth {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  posted(): void {
    const about = channelAt(this.#deps.thread.place);
    this.#deps.health.report("channel", ok(about.id, "Posted"), about);
  }

  /** `isOwnText`: the post held only the bot's own words, so its refusal was not about its content. */
  notPosted(error: unknown, isOwnText: boolean): void {
    const { db, health, thread } = this.#deps;
    if (!isAboutChannel(error, thread.place) || (hasCode(error, "refused") && !isOwnText)) return;
    const [{ place }, at] = [thread, Date.now()];
    const report = (automation?: Automation): void =>
      reportChannel(health, place, faultFrom("", error), automation, at);
    listTasks(db, { thread: thread.id }, 1)
      .then(([task]) => this.#findAutomation(task?.source))
      .then(report, () => report());
  }

  /** One failed run is a warning, since it may be about one delivery. */
  taskEnded({ source }: Task, outcome: string): void {
    const { db, health, thread } = this.#deps;
    if (!source || thread.parent) return;
    const about = { id: source, source, at: Date.now(), lastsMs: KEEP_MS, onlyOnceFailed: true };
    const report = (finding: Check): void => health.report("automation", finding, about);
    if (outcome === "answered" || outcome === "silent") report(ok(source, "Ran"));
    if (outcome !== "error") return;
    Promise.all([this.#findAutomation(source), recentTasks(db, source, 2)])
      .then(([automation, tasks]) => {
        if (!automation) return;
        // This run's own outcome may not be committed yet.
        const failedBefore = tasks[tasks[0]?.thread === thread.id ? 1 : 0]?.outcome === "error";
        const runs = failedBefore ? "more than once in a row" : "in its last run";
        report((failedBefore ? fault : warning)(source, `${describe(automation)} failed ${runs}.`, SEE_TASK));
      })
      .catch(() => {});
  }

  async #findAutomation(source: string | undefined): Promise<Automation | undefined> {
    return source ? (await listActiveAutomations(this.#deps.plugins)).find((one) => one.source === source) : undefined;
  }
}
