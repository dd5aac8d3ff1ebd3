// The built-in plug-ins. To remove one, delete its folder and its lines here.
import type { Plugin } from "../port/plugin.ts";
import { chat } from "./chat/index.ts";
import { connections } from "./connections/index.ts";
import { webConsole } from "./console/index.ts";
import { consoleSection } from "./console/settings.ts";
import { documents } from "./documents/index.ts";
import type { BuiltinHost } from "./host.ts";
import { notes, personalNotes } from "./notes/index.ts";
import { playbooks } from "./playbooks/index.ts";
import { schedules } from "./schedules/index.ts";
import { schedulesSection } from "./schedules/settings.ts";
import { shareFile } from "./share-file/index.ts";
import { traces } from "./traces/index.ts";
import { watches } from "./watches/index.ts";
import { watchesSection } from "./watches/settings.ts";
import { webhooks } from "./webhooks/index.ts";
import { webhooksSection } from "./webhooks/settings.ts";

export const builtinPlugins = (host: BuiltinHost): Plugin[] => [
  shareFile(),
  schedules(host),
  playbooks(host),
  notes(host),
  personalNotes(host),
  webhooks(host),
  watches(host),
  connections(host),
  chat(host),
  documents(host),
  webConsole(host),
  traces(host),
];

/** The keys that plug-ins add to agent.json, and so to `Settings`. */
export const SECTIONS = {
  schedules: schedulesSection,
  webhooks: webhooksSection,
  watches: watchesSection,
  console: consoleSection,
};

export type PluginSettings = { [Key in keyof typeof SECTIONS]: ReturnType<(typeof SECTIONS)[Key]["read"]> };
