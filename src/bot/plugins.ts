// The bot's side of the plug-in port.
import type { Place } from "../agent/scope.ts";
import { isTool } from "../agent/tool.ts";
import { assertUniqueNames } from "../agent/tools.ts";
import type { Access } from "../config/settings.ts";
import type { Db } from "../store/schema.ts";
import { storageOf } from "../store/storage.ts";
import { ThreadlingError } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { isAdmin, refusalOf } from "./access.ts";
import type { Wake } from "./inbox/input.ts";
import { notify, startTask } from "./inbox/triggers.ts";
import type { Platform } from "./platform.ts";
import type { Host, Plugin } from "./plugin.ts";

interface Dependencies {
  db: Db;
  access: Access;
  platforms: readonly Platform[];
  wake: Wake;
  log: Log;
}

export function createHost({ db, access, platforms, wake, log }: Dependencies): Host {
  const names = platforms.map(({ name }) => name);

  function platformAt(place: Place): Platform {
    const platform = platforms.find(({ name }) => name === place?.platform);
    if (platform && place.channel) return platform;
    const remedy = `Give { platform, channel }, with one of these platforms: ${names.join(", ")}.`;
    throw new ThreadlingError("options", `The bot does not serve the place ${JSON.stringify(place)}.`, remedy);
  }

  return {
    log,
    platforms: names,
    async startTask(trigger) {
      platformAt(trigger.place);
      const missing = (["source", "id", "prompt"] as const).find((key) => !trigger[key]);
      if (missing) throw new ThreadlingError("options", `The task has no ${missing}.`, "Give it as a string.");
      return startTask(db, wake, trigger);
    },
    notify: async (id, place, text) => notify(db, wake, platformAt(place), { id, place, text }),
    person: async (place, id) => platformAt(place).person?.(place, id),
    refusalOf: (person, place) => refusalOf(access, person, place),
    isAdmin: (person, place) => isAdmin(access, person, place),
    storage: (name) => storageOf(db, name),
  };
}

/** Finds a programmer's slips at the start, rather than in the middle of a task. */
export function assertPlugins(plugins: readonly Plugin[]): void {
  const refuse = (message: string, remedy: string): never => {
    throw new ThreadlingError("options", message, remedy);
  };
  for (const plugin of plugins) {
    if (!plugin?.name) refuse("A plug-in has no name.", "Give each a `name`.");
    const { name, tools = [], routes = [] } = plugin;
    const singular = ["tool", "command", "route"].find((key) => key in plugin && !(`${key}s` in plugin));
    if (singular) refuse(`The plug-in port has no member ${singular}.`, `Did you mean "${singular}s"?`);
    if (typeof tools !== "function" && !(Array.isArray(tools) && tools.every(isTool))) {
      refuse(`The tools of ${name} are not a list of tools.`, "Make each with `tool()`.");
    }
    if (!routes.every(({ method, path, handle }) => /^(GET|POST) \//.test(`${method} ${path}`) && handle)) {
      refuse(`A route of ${name} is not valid.`, 'Give { method: "GET" or "POST", path: "/…", handle }.');
    }
  }
  assertUniqueNames(plugins);
}
