// Checks of the schedules, watches and webhooks in agent.json.
import { type Check, fault, warning } from "./check.ts";
import type { Report } from "./report.ts";
import { BUILTIN_PLATFORMS } from "./schemas.ts";
import { suggest } from "./suggest.ts";

export function reportUnknownAgents(entries: { agent?: string }[], agents: readonly string[], report: Report): void {
  for (const [index, { agent }] of entries.entries()) {
    if (!agent || agents.includes(agent)) continue;
    report([index, "agent"], "names no agent", suggest(agent, [...agents], 'Add it under "agents".'));
  }
}

/** A finding for each entry that posts to a platform which the bot does not serve. */
export function checkPlatforms(
  kind: string,
  entries: { name: string; place: { platform: string } }[],
  served: readonly string[],
): Check[] {
  return entries.flatMap(({ name, place: { platform } }) => {
    if (served.includes(platform)) return [];
    const detail = `It posts to ${platform}, which is not set up.`;
    const otherwise = 'or correct its "channel" in agent.json.';
    // `doctor` cannot see the platforms that a script passes to `startBot`.
    return BUILTIN_PLATFORMS.some((known) => known === platform)
      ? fault(`${kind} ${name}`, detail, `Set the token of ${platform} in .env, ${otherwise}`)
      : warning(`${kind} ${name}`, detail, `Pass that platform to \`startBot\`, ${otherwise}`);
  });
}
