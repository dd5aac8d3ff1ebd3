import { scopeAt } from "../../agent/toolbox.ts";
import type { Person, Place } from "../../bot/chat.ts";
import { code } from "../../util/text.ts";
import { openToolkit } from "../agent/toolkit.ts";
import type { Bot } from "../bot.ts";
import { ruleFor, rulesAt } from "../rules/channel.ts";

const NAMES_SHOWN = 40;

/** The answer to `tools`: each server's tools by policy, and the servers that are not available. */
export async function describeTools(bot: Bot, place: Place, person: Person): Promise<string> {
  const rules = rulesAt(bot.settings, place);
  const scope = scopeAt(place, person);
  const { tools, problems } = await openToolkit(bot, rules, scope);

  const groups = new Map<string, string[]>();
  for (const tool of tools) {
    const [server = "", ...name] = tool.id.split("/");
    const group = `${code(server)}, ${ruleFor(rules, tool).policy === "ask" ? "with approval" : "unasked"}`;
    groups.set(group, [...(groups.get(group) ?? []), code(name.join("/"))]);
  }
  const lines = [...groups].map(([group, names]) => {
    const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
    return `- ${group}: ${names.slice(0, NAMES_SHOWN).join(", ")}${more}`;
  });
  return ["Tools that I can run here:", ...lines, ...problems.map((problem) => `- ⚠ ${problem}`)].join("\n");
}
