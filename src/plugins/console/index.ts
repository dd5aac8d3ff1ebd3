// The web page at /console: what the bot did, what it waits for and what it cost.
import { sentences } from "../../lib/language.ts";
import { type Command, definePlugin, type Host, type Plugin, type Route } from "../../port/index.ts";
import { type ConsoleHost, schema } from "./options.ts";
import { CONSOLE } from "./phrases.ts";
import { createLink, LINK_MINUTES, OPERATOR } from "./sign-in.ts";

const factory = definePlugin(
  { schema, read: (written) => ({ showPrivate: written?.showPrivate ?? false }) },
  createConsole,
);
factory.cli = { summary: "print a link that signs one browser in to the running bot's console", run: printLink };
export default factory;

function createConsole(host: ConsoleHost): Plugin {
  let app: Promise<Route["handle"]> | undefined;
  const handle: Route["handle"] = async (request, response) => {
    app ??= import("./app.ts").then(({ createApp }) => createApp(host));
    await (await app)(request, response);
  };
  return {
    name: "console",
    commands: [linkCommand(host)],
    routes: [
      { method: "GET", path: "/console", handle },
      { method: "GET", path: "/console/", handle },
      { method: "POST", path: "/console/", handle },
    ],
  };
}

const linkCommand = (host: Host): Command => ({
  word: "console",
  summary: CONSOLE.summary(),
  async run({ place, person, language }) {
    if (!host.isAdmin(person, place)) return CONSOLE.adminsOnly();
    // A typed word is answered in its thread, where everyone could take the link.
    const platform = host.platform(place.platform);
    if (!platform?.sendPrivate || place.platform === "terminal") {
      return CONSOLE.cannotSend();
    }
    const { publicUrl } = host.deployment.http;
    const reach = !publicUrl && CONSOLE.localOnly();
    const about = CONSOLE.link({ minutes: LINK_MINUTES });
    const link = await createLink(host, { person, place });
    await platform.sendPrivate(place, person.id, `${language.say(sentences(about, reach))}\n\n${link}`);
    return CONSOLE.sent();
  },
});

/** The link alone goes to standard output, so that a script can open it. */
async function printLink(host: Host): Promise<void> {
  console.log(await createLink(host, OPERATOR));
  console.error(`Open it while the bot runs. It signs one browser in, within ${LINK_MINUTES} minutes.`);
}
