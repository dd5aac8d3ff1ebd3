// Where in agent.json each tool rule is written.
import type { ToolRule } from "../agent/rules.ts";
import type { Settings } from "./settings.ts";

export interface Written {
  rule: ToolRule;
  /** Its place in agent.json, such as `channels.C012.tools[0]`. */
  key: string;
  channel?: string;
  agent?: string;
}

export function writtenRules({ tools, channels, agents }: Settings): Written[] {
  const listed = (prefix: string, rules: ToolRule[] = [], where?: Partial<Written>): Written[] =>
    rules.map((rule, index) => ({ rule, key: `${prefix}tools[${index}]`, ...where }));
  return [
    ...listed("", tools),
    ...Object.entries(agents).flatMap(([agent, own]) => listed(`agents.${agent}.`, own.tools, { agent })),
    ...Object.entries(channels).flatMap(([channel, own]) => listed(`channels.${channel}.`, own.tools, { channel })),
  ];
}
