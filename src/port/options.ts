// How a plug-in declares its options. They are checked with the rest of the settings, at each start and reload.
import type { z } from "zod";
import type { Report } from "../lib/report.ts";
import type { Host } from "./host.ts";
import type { Plugin } from "./plugin.ts";

/** Where the bot runs. It changes only with a restart. */
export interface Deployment {
  /** The agent's folder, if there is one. */
  folder?: string;
  http: { host: string; port: number; publicUrl?: string };
  /** The address at which a browser reaches the bot's routes. */
  url: string;
}

export interface OptionsContext {
  /** Reports a problem, by its path below the options. After any report, the bot does not start or reload. */
  report: Report;
  /** The names under `agents` in agent.json. */
  agents: readonly string[];
  deployment: Deployment;
  /** The variables whose names begin with this text, from the environment or a `.env`. */
  variables(prefix: string): Record<string, string>;
  /** The files and folders that hold the bot's code, settings, secrets and data. */
  botFiles: readonly string[];
}

export interface OptionsSpec<Written = unknown, Options = Written> {
  /** The schema of the options in agent.json. A built-in plug-in without a schema takes no options there. */
  schema?: z.ZodType<Written>;
  /**
   * Turns the validated options into `host.options`. If agent.json has none, a built-in plug-in gets undefined, and any
   * other gets the result of validating `{}`.
   */
  read?(written: Written | undefined, context: OptionsContext): Options;
  /** What each environment variable that `read` takes means. The reference lists those of the built-in plug-ins. */
  variables?: Record<string, string>;
  /** The values to mask in tool results, errors and the console. */
  secrets?(options: Options): string[];
  /** The ids that the plug-in passes to `isListed`. Slack's user groups are looked up only if they are named here. */
  people?(options: Options): string[];
  /** Names the options, if they take effect only at a start. A reload that changes them then asks for a restart. */
  needsRestart?: string;
}

/** Makes a plug-in. It runs once, and must not start anything: that is for `Plugin.start`. */
export interface PluginFactory<Options = unknown> {
  (host: Host<Options>): Plugin;
  options?: OptionsSpec<unknown, Options>;
  /**
   * Adds `threadling NAME [FOLDER]` for the built-in plug-in of that name. `run` gets a host with the bot's store and
   * settings, and no running bot. Experimental.
   */
  cli?: { summary: string; run(host: Host<Options>): Promise<void> };
}

/** A plug-in as its module exports it. The loader knows nothing of the type of its options. */
export type PluginExport = Plugin | (((host: Host<never>) => Plugin) & Pick<PluginFactory, keyof PluginFactory>);

/** A plug-in with checked options. */
export const definePlugin = <Written, Options = Written>(
  options: OptionsSpec<Written, Options>,
  create: (host: Host<Options>) => Plugin,
): PluginFactory<Options> => Object.assign((host: Host<Options>) => create(host), { options });
