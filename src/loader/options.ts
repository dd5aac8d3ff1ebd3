// Reads plug-ins' options from settings that are loaded already.
import { deploymentOf, specOf } from "../config/plugin-options.ts";
import type { Settings } from "../config/settings.ts";
import { inheritedVariables } from "../lib/process-env.ts";
import type { Report } from "../lib/report.ts";
import type { OptionsContext } from "../port/options.ts";
import { BUILTINS } from "./settings.ts";

export const optionsContext = (settings: Settings, report: Report): OptionsContext => ({
  report,
  agents: Object.keys(settings.agents),
  deployment: deploymentOf(settings),
  variables(prefix) {
    const all = Object.entries({ ...settings.toolVariables, ...inheritedVariables() });
    return Object.fromEntries(
      all.flatMap(([name, value]) => (value && name.startsWith(prefix) ? [[name, value]] : [])),
    );
  },
  botFiles: settings.botFiles,
});

/** The settings as if agent.json configured no built-in plug-in, and so had no schedules or webhooks. */
export function withoutBuiltinKeys(settings: Settings): Settings {
  const options = { ...settings.options };
  for (const [name, plugin] of Object.entries(BUILTINS.plugins)) {
    const { schema, read } = specOf(plugin);
    if (schema)
      options[name] = read?.(
        undefined,
        optionsContext(settings, () => {}),
      );
  }
  return { ...settings, options };
}
