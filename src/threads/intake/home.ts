import type { Person } from "../../bot/chat.ts";
import { getThread } from "../../store/threads.ts";
import { type StoredWait, waitsFor } from "../../store/waits.ts";
import { code, literal } from "../../util/text.ts";
import type { Bot } from "../bot.ts";
import { refusalOf } from "../rules/access.ts";
import { objectionTo } from "../rules/authority.ts";
import { WAITS_FOR } from "../words.ts";
import { help, usage } from "./commands.ts";

const WAITS_READ = 200;
const WAITS_SHOWN = 15;

/** A person's own page. It names a wait without its content, which belongs to that channel. */
export async function homeOf(bot: Bot, platform: string, person: Person): Promise<string> {
  const { settings, db } = bot;
  const place = { platform, channel: "" };
  const refusal = refusalOf({ ...settings.access, channels: [] }, person, place);
  if (refusal) return refusal;

  async function lineFor(wait: StoredWait): Promise<string[]> {
    const thread = await getThread(db, wait.thread);
    const task = thread?.state.task;
    if (!task || thread.place.platform !== platform) return [];
    const own = task.starter?.id === person.id;
    const decides =
      !thread.place.direct && !objectionTo({ settings, place: thread.place, task }, wait, person, "approve");
    if (!own && !decides) return [];
    const where = thread.place.direct ? "our DM" : `<#${thread.place.channel}>`;
    const whose = own ? "your task" : `a task for ${literal(task.starter?.name ?? task.source ?? "")}`;
    const tool = wait.kind === "approval" ? ` of ${code(wait.tool.id)}` : "";
    return [`- In ${where}, ${whose} waits for ${WAITS_FOR[wait.kind]}${tool}.`];
  }

  const lines = (await Promise.all((await waitsFor(db, person.id, WAITS_READ)).map(lineFor))).flat();
  const waiting = lines.slice(0, WAITS_SHOWN).join("\n") || "Nothing.";
  return [help(bot), "## Waiting for you", waiting, "## Usage", await usage(bot, place, person)].join("\n\n");
}
