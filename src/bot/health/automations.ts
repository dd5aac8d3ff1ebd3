// The automations that the health record may speak of.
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

/** The name of one that was made in chat is a person's prompt, and is left out. */
export const describe = ({ kind, name, owner, private: isPrivate }: Automation): string =>
  owner || isPrivate ? `A ${kind} that was made in chat` : `The ${kind} \`${name}\``;
