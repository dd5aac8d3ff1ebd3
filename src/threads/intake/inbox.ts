import { addressOf, type Post } from "../../bot/chat.ts";
import type { Arrival, Inbox, Triggers } from "../../bot/platform.ts";
import { compose, toPost } from "../../bot/reply/compose.ts";
import { inOrder } from "../../util/in-order.ts";
import { type Bot, platformOf } from "../bot.ts";
import { refusalOf } from "../rules/access.ts";
import { CatchUp } from "./catch-up.ts";
import { clickHandlers } from "./clicks.ts";
import { commandsOf } from "./commands.ts";
import { homeOf } from "./home.ts";
import { receiveMessage } from "./messages.ts";
import { Strays } from "./strays.ts";
import { notify, receiveTrigger } from "./triggers.ts";

/** The way in for everything that people, schedules and webhooks send. */
export function createInbox(bot: Bot): Inbox & Triggers & { catchUps: ReadonlyMap<string, CatchUp> } {
  const inThread = inOrder();
  const catchUps = new Map([...bot.platforms].map(([name, platform]) => [name, new CatchUp(bot, platform, receive)]));
  const strays = new Strays(bot.db, receive);

  /** Each waits for the one before it in its thread, so that a slow lookup cannot change their order. */
  function receive(arrival: Arrival): Promise<void> {
    const stored = inThread(addressOf(arrival.place), () => receiveMessage(bot, arrival, strays));
    stored.catch(() => catchUps.get(arrival.place.platform)?.fellBehind());
    return stored;
  }

  return {
    ...clickHandlers(bot),
    catchUps,
    receive,
    trigger: (trigger) => receiveTrigger(bot, trigger),
    notify: (id, place, text) => notify(bot, id, place, text),
    home: (platform, person) => homeOf(bot, platform, person),
    get commands() {
      return commandsOf(bot);
    },
    async command(word, place, person) {
      const refusal = refusalOf(bot.settings.access, person, place);
      const command = commandsOf(bot).find((candidate) => candidate.word === word.trim().toLowerCase());
      const unknown = "I know no such command. `help` lists them; for a task, mention me.";
      const posts: Post[] = refusal || !command ? [{ text: refusal ?? unknown }] : await command.run(place, person);
      return posts.flatMap((post) => compose(platformOf(bot, place.platform), post)).map(toPost);
    },
    connected(platform) {
      catchUps.get(platform)?.fellBehind();
      void catchUps.get(platform)?.advance();
    },
  };
}
