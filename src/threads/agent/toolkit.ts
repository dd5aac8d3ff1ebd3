import type { Scope, Toolkit } from "../../agent/toolbox.ts";
import type { Bot } from "../bot.ts";
import { readMore } from "../builtins/read-more.ts";
import { shareFile } from "../builtins/share-file.ts";
import { type Rules, ruleFor } from "../rules/channel.ts";

/** Every tool that the rules do not deny here. */
export async function openToolkit(bot: Bot, rules: Rules, scope: Scope): Promise<Required<Toolkit>> {
  const kits = await Promise.all(bot.toolboxes.map((toolbox) => toolbox.open(scope)));
  const tools = [readMore(bot.db, rules), shareFile(bot.settings.dataDir), ...kits.flatMap((kit) => kit.tools)];
  return {
    tools: tools.filter((tool) => ruleFor(rules, tool).policy !== "deny"),
    instructions: kits.flatMap((kit) => kit.instructions ?? []),
    problems: kits.flatMap((kit) => kit.problems ?? []),
    starting: kits.some((kit) => kit.starting),
  };
}
