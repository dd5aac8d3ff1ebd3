import { languageAt } from "../../config/languages.ts";
import type { Settings } from "../../config/settings.ts";
import type { Log } from "../../lib/log.ts";
import type { Inbox, Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Db } from "../../store/schema.ts";
import { refusalOf } from "../access.ts";
import type { Commands } from "../commands.ts";
import type { IsWaking } from "../freeze.ts";
import { reportDeletion } from "../health/channels.ts";
import type { Reports } from "../health/reports.ts";
import { compose } from "../reply/compose.ts";
import type { AuthorityOf } from "../waits/kind.ts";
import { CatchUp } from "./catch-up.ts";
import { clickHandlers } from "./clicks.ts";
import { homePage } from "./home.ts";
import type { Wake } from "./input.ts";
import { Messages } from "./messages.ts";
import { BackgroundRecheck } from "./recheck.ts";
import { revisionHandlers } from "./revisions.ts";

interface Dependencies {
  db: Db;
  settings: Settings;
  commands: Commands;
  authorityOf: AuthorityOf;
  plugins: readonly Plugin[];
  health: Reports;
  wake: Wake;
  log: Log;
  isWaking?: IsWaking;
}

/** Creates the handlers to which one platform delivers its events. */
export function createInbox(
  platform: Platform,
  deps: Dependencies,
): Inbox & { catchUp: CatchUp; recheck: BackgroundRecheck } {
  const { db, settings, commands, log } = deps;
  const { access } = settings;
  const messages = new Messages({ ...deps, platform, onMissed: () => catchUp.fellBehind() });
  const catchUp = new CatchUp(platform, (arrival) => messages.receive(arrival), db, log);
  const recheck = new BackgroundRecheck({ db, settings, platform, log });

  const revisions = revisionHandlers({ ...deps, messages, platform: platform.name });
  return {
    ...clickHandlers(deps),
    ...revisions,
    async placeDeleted(place) {
      await revisions.placeDeleted(place);
      await reportDeletion(deps.health, deps.plugins, place);
    },
    catchUp,
    recheck,
    get commands() {
      const language = languageAt(settings);
      return commands.list.map(({ word, summary }) => ({ word, summary: language.say(summary) }));
    },
    receive: (arrival) => messages.receive(arrival),
    home: async (_platform, person) =>
      languageAt(settings).say(await homePage(platform.name, person, { ...deps, access })),
    async command(word, place, person) {
      const refusal = languageAt(settings, place).say(refusalOf(access, person, place));
      const posts = refusal ? [{ text: refusal }] : await commands.run(word.trim().toLowerCase(), { place, person });
      return posts.flatMap((post) => compose(platform, post));
    },
    connected() {
      recheck.reconnected();
      void catchUp.reconnected();
    },
  };
}
