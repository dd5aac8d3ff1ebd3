import { ThreadlingError } from "../../util/errors.ts";

export const TOKEN_REFUSED = new ThreadlingError(
  "discord-token",
  "Discord refused the bot token.",
  "In the Developer Portal, open Bot, press Reset Token, put the new token in DISCORD_TOKEN and restart.",
);

export const INTENT_OFF = new ThreadlingError(
  "discord-intent",
  "The Message Content intent is off, so the bot cannot read messages.",
  "In the Developer Portal, open Bot, turn on Message Content Intent, save and restart.",
);

export const REACH_DISCORD = "Check the network, DISCORD_API_URL if it is set, and https://discordstatus.com.";
