import { createHash } from "node:crypto";
import { InteractionContextType, Routes } from "discord.js";
import type { Cursors, Inbox } from "../../core/platform.ts";
import type { Api } from "./api.ts";
import { caption } from "./payload.ts";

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
  const hash = createHash("sha256").update(JSON.stringify(body)).digest("hex");
  if ((await cursors.get(key)) === hash) return;
  await api.call("put", Routes.applicationCommands(application), { body });
  await cursors.set(key, hash);
}
