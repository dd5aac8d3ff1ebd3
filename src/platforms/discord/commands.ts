import { InteractionContextType, Routes } from "discord.js";
import type { Inbox } from "../../bot/platform.ts";
import { idFrom } from "../../util/ids.ts";
import { caption } from "../common/controls.ts";
import type { Api, Cursors } from "./api.ts";

/** Registers the slash commands if they have changed, since Discord allows few registrations a day. */
export async function registerCommands(
  api: Api,
  cursors: Cursors,
  application: string,
  commands: Inbox["commands"],
): Promise<void> {
  const body = commands.map(({ word, summary }) => ({
    name: word,
    description: caption(summary, 100),
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
  }));
  const key = `discord:commands:${application}`;
  const hash = idFrom(JSON.stringify(body));
  if ((await cursors.get(key)) === hash) return;
  await api.call("put", Routes.applicationCommands(application), { body });
  await cursors.set(key, hash);
}
