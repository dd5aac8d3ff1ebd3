// The queries of `host.admin`. They go by the settings in force at each call.
import type { Admin } from "../../../port/admin.ts";
import { describeTasks, findNames } from "../../../store/reports/details.ts";
import { readSteps } from "../../../store/reports/events.ts";
import { createReader, type Reader } from "../../../store/reports/reader.ts";
import { searchTasks } from "../../../store/reports/search.ts";
import { countByDay, countRunning, listTasks } from "../../../store/reports/tasks.ts";
import { sumUsage } from "../../../store/reports/usage.ts";
import { countOpenWaits } from "../../../store/reports/waits.ts";
import { listBudgets } from "./budgets.ts";
import type { AdminDependencies } from "./dependencies.ts";
import { listHidden, readSettings } from "./settings.ts";
import { listTools } from "./tools.ts";
import { listWaits } from "./waits.ts";

export type Queries = Omit<Admin, "mask" | "automations" | "readHealth" | "stopTask" | "reload">;

export function createQueries(deps: AdminDependencies): Queries {
  const { db, settings } = deps;
  /** The ids of people and channels in stored rows are looked up, so they stay even if a variable has named them. */
  function reader(): Reader {
    const { users, admins, channels } = settings.access;
    const ids = [...users, ...admins, ...channels];
    return createReader(
      db,
      listHidden(settings).filter((value) => !ids.includes(value)),
    );
  }
  const masked = <T>(value: T): T => createReader(db, listHidden(settings)).parse(JSON.stringify(value));
  return {
    listTasks: (filter, limit) => listTasks(db, filter, limit),
    searchTasks: (search, limit) => searchTasks(reader(), search, limit),
    describeTasks: (tasks) => describeTasks(reader(), tasks),
    readSteps: (task, skip, limit) => readSteps(reader(), task, skip, limit),
    async countTasks(days) {
      const [running, waiting, byDay] = await Promise.all([countRunning(db), countOpenWaits(db), countByDay(db, days)]);
      return { running, waiting, days: byDay };
    },
    listWaits: (...page) => listWaits(deps, reader(), ...page),
    findNames: (ids) => findNames(reader(), ids),
    sumUsage: (by, since, until) => sumUsage(db, by, since, until),
    listBudgets: () => listBudgets(deps),
    readSettings: async () => readSettings(settings),
    listTools: async (viewer, where) => masked(await listTools(deps, viewer, where)),
  };
}
