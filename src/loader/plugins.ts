// The plug-ins of one bot: the built-in ones, the files in tools/, and the user's.

import { isDeepStrictEqual } from "node:util";
import type { Tool } from "../agent/tool.ts";
import { asBuiltin, mapTools } from "../agent/toolkit.ts";
import { guardPlugin } from "../bot/host/guard.ts";
import type { HostFor } from "../bot/host/index.ts";
import { assertPlugins } from "../bot/host/validate.ts";
import { specOf } from "../config/plugin-options.ts";
import type { Settings } from "../config/settings.ts";
import { stageVariables } from "../lib/process-env.ts";
import type { Command } from "../port/command.ts";
import type { Host } from "../port/host.ts";
import type { PluginExport } from "../port/options.ts";
import type { Plugin } from "../port/plugin.ts";
import { assertPhrases } from "./languages.ts";
import { BUILTINS } from "./settings.ts";
import { loadTools } from "./tools.ts";
import { blame, importPlugins, readUserOptions, type UserPlugin } from "./user-plugins.ts";

/** What the agent's folder and the calling program bring. */
export interface UserCode {
  tools: Tool[];
  plugins: UserPlugin[];
}

export async function importUserCode(settings: Settings, given: PluginExport[] = []): Promise<UserCode> {
  const tools = await loadTools(settings);
  const plugins = [...(await importPlugins(settings)), ...given.map((exported) => ({ exported }))];
  await assertPhrases(settings);
  return { tools, plugins };
}

interface Instance extends UserPlugin {
  plugin: Plugin;
  host: Host;
}

export class Plugins {
  readonly #settings: Settings;
  readonly #builtin: Instance[];
  readonly #user: Instance[];
  readonly #ownTools: Plugin;
  /** `host.options` of each: the built-in plug-ins' and then the user's. */
  readonly #options: unknown[];

  /** Throws if a plug-in or its options are wrong. Nothing is started. */
  constructor(settings: Settings, user: UserCode, hostFor: HostFor) {
    this.#settings = settings;
    this.#ownTools = { name: "tools/", tools: user.tools };
    this.#options = this.#readOptions(settings, user.plugins);
    const builtin = Object.values(BUILTINS.plugins).map((exported) => ({ exported }));
    const exports: UserPlugin[] = [...builtin, ...user.plugins];
    // First, since the error of a function that makes a plug-in may quote a secret.
    this.#maskSecrets(exports);
    const instances = exports.map((one, n): Instance => {
      const isBuiltin = n < builtin.length;
      const host = hostFor(isBuiltin ? "builtin" : "local", () => this.#options[n]);
      try {
        const plugin = typeof one.exported === "function" ? one.exported(host as Host<never>) : one.exported;
        assertPlugins([plugin]);
        return { ...one, host, plugin: isBuiltin ? mapTools(plugin, asBuiltin) : guardPlugin(plugin, host) };
      } catch (error) {
        throw blame(settings, one, error);
      }
    });
    this.#user = instances.slice(builtin.length);
    this.#builtin = instances
      .slice(0, builtin.length)
      .map((one) => ({ ...one, plugin: this.#withoutUserWords(one.plugin) }));
    assertPlugins([this.#ownTools, ...this.#userPlugins]);
  }

  /** A user's command word replaces a built-in one, as a user's tool does, so that a new built-in breaks no plug-in. */
  #withoutUserWords(builtin: Plugin): Plugin {
    const isFree = ({ word }: Command): boolean =>
      !this.#userPlugins.some(({ commands }) => commands?.some((command) => command.word === word));
    // A getter, since a reload can change either plug-in's commands.
    return Object.create(builtin, { commands: { get: () => builtin.commands?.filter(isFree) } });
  }

  get #userPlugins(): Plugin[] {
    return this.#user.map(({ plugin }) => plugin);
  }

  get all(): Plugin[] {
    return [...this.#builtin.map(({ plugin }) => plugin), this.#ownTools, ...this.#userPlugins];
  }

  get #instances(): Instance[] {
    return [...this.#builtin, ...this.#user];
  }

  /** The ids of people and groups that the plug-ins' options name. */
  get people(): string[] {
    return this.#instances.flatMap(({ exported }, n) => specOf(exported).people?.(this.#options[n]) ?? []);
  }

  /** Starts each in turn. `onStarted` gets the function that stops it. */
  async start(onStarted: (stop: () => unknown) => void): Promise<void> {
    for (const instance of this.#instances) {
      try {
        await instance.plugin.start?.(instance.host);
      } catch (error) {
        throw blame(this.#settings, instance, error);
      }
      onStarted(() => instance.plugin.stop?.());
    }
  }

  /** Checks new settings, and changes nothing. The result applies them, and returns the changes that need a restart. */
  async prepareReload(next: Settings): Promise<() => string[]> {
    const uses = ({ plugins }: Settings): string[] => plugins.map(({ use }) => use);
    const isSameList = isDeepStrictEqual(uses(next), uses(this.#settings));
    // Options go by their entry's position, so they cannot be matched to the running plug-ins once the list changes.
    const { plugins } = isSameList ? next : this.#settings;
    const [{ tools, options }, commitVariables] = await stageVariables(async () => ({
      tools: await loadTools({ ...next, plugins }),
      options: this.#readOptions({ ...next, plugins }, this.#user),
    }));
    await assertPhrases(next);
    assertPlugins([{ ...this.#ownTools, tools }, ...this.#userPlugins]);

    return () => {
      commitVariables();
      const needRestart = isSameList ? [] : ["plugins"];
      for (const [n, { exported }] of this.#instances.entries()) {
        const { needsRestart } = specOf(exported);
        if (!needsRestart) this.#options[n] = options[n];
        else if (!isDeepStrictEqual(options[n], this.#options[n])) needRestart.push(needsRestart);
      }
      this.#settings.plugins = plugins;
      this.#ownTools.tools = tools;
      this.#maskSecrets(this.#instances);
      return needRestart;
    };
  }

  #readOptions(settings: Settings, user: UserPlugin[]): unknown[] {
    return [...Object.keys(BUILTINS.plugins).map((name) => settings.options[name]), ...readUserOptions(settings, user)];
  }

  #maskSecrets(plugins: UserPlugin[]): void {
    const { secrets } = this.#settings;
    const declared = plugins.flatMap(({ exported }, n) => specOf(exported).secrets?.(this.#options[n]) ?? []);
    secrets.push(...declared.filter((secret) => secret && !secrets.includes(secret)));
  }
}
