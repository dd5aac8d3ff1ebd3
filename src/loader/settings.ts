// The settings, read together with the options of the built-in plug-ins.
import type { z } from "zod";
import { agentSchemaWith, readSettings, requireModel, type SettingsSource } from "../config/index.ts";
import type { Builtins } from "../config/plugin-options.ts";
import type { Settings } from "../config/settings.ts";
import { inheritedVariables } from "../lib/process-env.ts";
import { BUILTIN_SERVERS } from "../plugins/defaults.ts";
import * as plugins from "../plugins/index.ts";

export const BUILTINS: Builtins = { plugins, servers: BUILTIN_SERVERS };

export const agentSchema = (): z.ZodObject => agentSchemaWith(BUILTINS);

export const loadSettings = (source: SettingsSource): Settings => readSettings(source, BUILTINS);

/** The settings for a command, with this process's working directory and environment. */
export const settingsIn = (folder: string | undefined): Settings =>
  loadSettings({ folder, cwd: process.cwd(), env: inheritedVariables() });

/** Like `settingsIn`, but throws if no model is set. */
export function botSettingsIn(folder: string | undefined): Settings {
  const settings = settingsIn(folder);
  requireModel(settings);
  return settings;
}
