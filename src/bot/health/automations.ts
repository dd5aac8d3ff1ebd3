// Lists the plug-ins' automations, and describes them for the health record.
import type { Place } from "../../agent/scope.ts";
import type { Automation } from "../../port/automation.ts";
import type { Plugin } from "../../port/plugin.ts";

export const listAutomations = async (plugins: readonly Plugin[]): Promise<Automation[]> =>
  (await Promise.all(plugins.map((plugin) => plugin.automations?.() ?? []))).flat();

/** The automations that start tasks and are not paused. */
export const listActiveAutomations = async (plugins: readonly Plugin[]): Promise<Automation[]> =>
  (await listAutomations(plugins)).filter(({ source, paused }) => source && !paused);

export const postsIn = ({ place }: Automation, { platform, channel }: Place): boolean =>
  place.platform === platform && place.channel === channel;

/** Omits the name of an automation that was made in chat, since that name is a person's prompt. */
export const describe = ({ kind, name, owner, private: isPrivate }: Automation): string =>
  owner || isPrivate ? `A ${kind} that was made in chat` : `The ${kind} \`${name}\``;
