import { settingsIn } from "../loader/settings.ts";
import { createLink, LINK_MINUTES, OPERATOR } from "../plugins/console/sign-in.ts";
import { withStore } from "./data/store.ts";

/** The link alone goes to standard output, so that a script can open it. */
export async function printConsoleLink(folder: string | undefined): Promise<void> {
  const settings = settingsIn(folder);
  console.log(await withStore(settings, ({ db }) => createLink(db, settings.http, OPERATOR)));
  console.error(`Open it while the bot runs. It signs one browser in, within ${LINK_MINUTES} minutes.`);
}
