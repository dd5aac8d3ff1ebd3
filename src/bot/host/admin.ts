// Makes `host.admin`. Its queries are in admin/, which is loaded when the first one is made.
import type { Admin } from "../../port/admin.ts";
import { listAutomations } from "../health/automations.ts";
import type { AdminDependencies } from "./admin/dependencies.ts";
import type { Queries } from "./admin/queries.ts";
import { listHidden, maskWords } from "./admin/settings.ts";

export function createAdmin(deps: AdminDependencies): Admin {
  const load = async (): Promise<Queries> => (await import("./admin/queries.ts")).createQueries(deps);
  return {
    listTasks: async (...args) => (await load()).listTasks(...args),
    searchTasks: async (...args) => (await load()).searchTasks(...args),
    describeTasks: async (...args) => (await load()).describeTasks(...args),
    readSteps: async (...args) => (await load()).readSteps(...args),
    countTasks: async (...args) => (await load()).countTasks(...args),
    listWaits: async (...args) => (await load()).listWaits(...args),
    findNames: async (...args) => (await load()).findNames(...args),
    sumUsage: async (...args) => (await load()).sumUsage(...args),
    listBudgets: async () => (await load()).listBudgets(),
    readHealth: deps.readHealth,
    mask: (text) => maskWords(text, listHidden(deps.settings)),
    readSettings: async () => (await load()).readSettings(),
    listTools: async (...args) => (await load()).listTools(...args),
    automations: () => listAutomations(deps.plugins()),
    stopTask: deps.stopTask,
    reload: deps.reload,
  };
}
