// The web page at /console: what the bot did, what it waits for and what it cost.
import { type Command, definePlugin, type Host, type Plugin, type Route } from "../../port/index.ts";
import { type ConsoleHost, schema } from "./options.ts";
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
  summary: "For admins: a private link to the web console",
  async run({ place, person }) {
    if (!host.isAdmin(person, place))
      return "The console is for admins, who are listed in `access.admins` in agent.json.";
    // A typed word is answered in its thread, where everyone could take the link.
    const platform = host.platform(place.platform);
    if (!platform?.sendPrivate || place.platform === "terminal") {
      return "I cannot send a private link here. While `threadling run` serves, `threadling console` prints one.";
    }
    const { publicUrl } = host.deployment.http;
    const reach = publicUrl ? "" : " PUBLIC_URL is not set, so it may open only on the bot's own machine.";
    const about = `This link signs one browser in to the console, within ${LINK_MINUTES} minutes. Do not share it.`;
    const link = await createLink(host, { person, place });
    await platform.sendPrivate(place, person.id, `${about}${reach}\n\n${link}`);
    return "I have sent you a private link.";
  },
});

/** The link alone goes to standard output, so that a script can open it. */
async function printLink(host: Host): Promise<void> {
  console.log(await createLink(host, OPERATOR));
  console.error(`Open it while the bot runs. It signs one browser in, within ${LINK_MINUTES} minutes.`);
}
