import {
  type Client,
  type ClientOptions,
  GatewayIntentBits as Intent,
  Options,
  SimpleShardingStrategy,
} from "discord.js";
import type { DiscordSettings } from "../../config/settings.ts";
import { baseOf } from "./api.ts";

export type SocketManager = ConstructorParameters<typeof SimpleShardingStrategy>[0];

/** Messages and clicks are read from the raw events, so the client keeps only servers, roles and open channels. */
export function clientOptions({ apiUrl }: DiscordSettings, supervise: (manager: SocketManager) => void): ClientOptions {
  const onlySelf = {
    maxSize: 0,
    keepOverLimit: ({ id, client }: { id: string; client: Client }): boolean => id === client.user?.id,
  };
  return {
    intents: [Intent.Guilds, Intent.GuildMessages, Intent.DirectMessages, Intent.MessageContent],
    rest: baseOf(apiUrl),
    makeCache: Options.cacheWithLimits({
      GuildMemberManager: onlySelf,
      UserManager: onlySelf,
      MessageManager: 0,
      ThreadMemberManager: 0,
      GuildEmojiManager: 0,
      GuildStickerManager: 0,
      GuildScheduledEventManager: 0,
      PresenceManager: 0,
      VoiceStateManager: 0,
    }),
    sweepers: { threads: { interval: 600, lifetime: 600 } },
    ws: {
      buildStrategy: (manager) => {
        supervise(manager);
        return new SimpleShardingStrategy(manager);
      },
    },
  };
}
