// The built-in plug-ins. To remove one, delete its folder and its lines here.
import type { Plugin } from "../bot/plugin.ts";
import { connections } from "./connections/index.ts";
import type { BuiltinHost } from "./host.ts";
import { notes } from "./notes/index.ts";
import { playbooks } from "./playbooks/index.ts";
import { schedules } from "./schedules/index.ts";
import { schedulesSection } from "./schedules/settings.ts";
import { shareFile } from "./share-file/index.ts";
import { webhooks } from "./webhooks/index.ts";
import { webhooksSection } from "./webhooks/settings.ts";

export const builtinPlugins = (host: BuiltinHost): Plugin[] => [
  shareFile(),
  schedules(host),
  playbooks(host),
  notes(host),
  webhooks(host),
  connections(host),
];

/** The keys that plug-ins add to agent.json, and so to `Settings`. */
export const SECTIONS = {
  schedules: schedulesSection,
  webhooks: webhooksSection,
};

export type PluginSettings = { [Key in keyof typeof SECTIONS]: ReturnType<(typeof SECTIONS)[Key]["read"]> };
