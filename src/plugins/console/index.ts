// The web page at /console: what the bot did, what it waits for and what it cost.

import { every } from "../../lib/every.ts";
import type { Route } from "../../lib/http.ts";
import { HOUR, MINUTE } from "../../lib/limits.ts";
import type { Command } from "../../port/command.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { BuiltinHost } from "../host.ts";
import { createLink, LINK_MINUTES } from "./sign-in.ts";
import { sumPastDays } from "./spending.ts";

export function webConsole(host: BuiltinHost): Plugin {
  let app: Promise<Route["handle"]> | undefined;
  const handle: Route["handle"] = async (request, response) => {
    app ??= import("./app.ts").then(({ createApp }) => createApp(host));
    await (await app)(request, response);
  };
  const sumUsage = (): Promise<void> => sumPastDays(host.db);
  let stopSumming: (() => void) | undefined;
  return {
    name: "console",
    start() {
      stopSumming = every(HOUR, host.log, sumUsage, MINUTE);
    },
    stop: () => stopSumming?.(),
    commands: [command(host)],
    routes: [
      { method: "GET", path: "/console", handle },
      { method: "GET", path: "/console/", handle },
      { method: "POST", path: "/console/", handle },
    ],
  };
}

const command = (host: BuiltinHost): Command => ({
  word: "console",
  summary: "For admins: a private link to the web console",
  async run({ place, person }) {
    if (!host.isAdmin(person, place))
      return "The console is for admins, who are listed in `access.admins` in agent.json.";
    // A typed word is answered in its thread, where everyone could take the link.
    const platform = host.platform(place.platform);
    if (!platform?.sendPrivate || place.platform === "terminal") {
      return "I cannot send a private link here. While `threadling run` serves, `threadling console` prints one.";
    }
    const { http } = host.settings;
    const reach = http.publicUrl ? "" : " PUBLIC_URL is not set, so it may open only on the bot's own machine.";
    const about = `This link signs one browser in to the console, within ${LINK_MINUTES} minutes. Do not share it.`;
    const link = await createLink(host.db, http, { person, place });
    await platform.sendPrivate(place, person.id, `${about}${reach}\n\n${link}`);
    return "I have sent you a private link.";
  },
});
