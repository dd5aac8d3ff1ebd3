// Gives the hooks of a user's plug-in a time limit, and errors that name the plug-in. `hooks.ts` does so for wrappers.

import { isTool } from "../../agent/define-tool.ts";
import { explain, problemOf } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { within } from "../../lib/time.ts";
import type { Host } from "../../port/host.ts";
import type { Plugin } from "../../port/plugin.ts";
import { sourcesSchema } from "../../store/sources.ts";
import { CAUSE_CHARS, PluginError } from "./hooks.ts";

interface Hook {
  /** Says what is wrong with the hook's result, if anything. */
  faultIn?(result: unknown): string | false;
  /** The bot can do without the result, so a failure is only logged. */
  isOptional?: boolean;
}

const TEXT: Hook = { faultIn: (result) => Boolean(result) && typeof result !== "string" && "It did not give text." };

const isSourced = (result: unknown): boolean =>
  typeof Object(result).text === "string" && sourcesSchema.safeParse(Object(result).sources).success;

const HOOKS: Partial<Record<keyof Plugin, Hook>> = {
  tools: {
    faultIn(result) {
      const { tools } = Object(result);
      return !(Array.isArray(tools) && tools.every(isTool)) && "It must give { tools }, each made with `tool()`.";
    },
  },
  prompt: TEXT,
  context: { faultIn: (result) => Boolean(result) && !isSourced(result) && "It did not give { text, sources }." },
  instructions: { faultIn: (result) => !isSourced(result) && (TEXT.faultIn?.(result) ?? false) },
  timezoneOf: { ...TEXT, isOptional: true },
  check: { faultIn: (result) => !Array.isArray(result) && "It did not give a list." },
  reload: {},
};

export function guardPlugin(plugin: Plugin, { log, mask }: Host): Plugin {
  async function callHook(key: string, { faultIn, isOptional }: Hook, call: () => unknown): Promise<unknown> {
    try {
      // Wrapped in an array, since `within` gives undefined for a timeout.
      const settled = await within(LIMITS.wrapperMs, Promise.all([call()]));
      const fault = settled ? faultIn?.(settled[0]) : `It took over ${LIMITS.wrapperMs / SECOND} seconds.`;
      if (fault) throw new Error(fault);
      return settled?.[0];
    } catch (error) {
      const problem = clip(mask(explain(error)), CAUSE_CHARS);
      log.warn({ plugin: plugin.name, hook: key, ...problemOf(error), problem }, "A plug-in's hook failed");
      if (isOptional) return undefined;
      throw new PluginError(plugin.name, `\`${key}\`: ${problem}`);
    }
  }

  // Not a copy: getters must be read anew, and the methods of a class instance need their own `this`.
  return new Proxy({} as Plugin, {
    get(_, key: keyof Plugin) {
      const member: unknown = plugin[key];
      if (typeof member !== "function") return member;
      const [method, hook] = [member.bind(plugin), HOOKS[key]];
      return hook ? (...args: unknown[]) => callHook(key, hook, () => method(...args)) : method;
    },
  });
}
