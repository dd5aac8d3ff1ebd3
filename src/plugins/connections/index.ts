// Lets people see and end their sign-ins to MCP servers.
import { sentences } from "../../lib/language.ts";
import { BUTTONS_PER_POST } from "../../lib/listing.ts";
import { clip, literal } from "../../lib/text.ts";
import type { Command, Host, Plugin } from "../../port/index.ts";
import { CONNECTIONS } from "./phrases.ts";

const WORD = "connections";

export default (host: Host): Plugin => ({
  name: WORD,
  // A getter, since a reload may add the first server that needs a sign-in.
  get commands() {
    return host.servers.needSignIn ? [connectionsCommand(host)] : [];
  },
});

const connectionsCommand = (host: Host): Command => ({
  word: WORD,
  summary: CONNECTIONS.summary(),

  async run({ place, person, language }) {
    const connections = await host.servers.connections(place, person);
    const lines = connections.map(({ server, shared, connected }) => {
      const whose = shared ? CONNECTIONS.teamAccount() : CONNECTIONS.ownAccount();
      const state = connected ? CONNECTIONS.connected() : CONNECTIONS.notConnected();
      return `- **${literal(server)}** (${language.say(whose)}): ${language.say(state)}`;
    });
    const buttons = connections
      .filter(({ shared, connected }) => connected && (!shared || host.isAdmin(person, place)))
      .slice(0, BUTTONS_PER_POST)
      .map(({ server, id }) => ({
        action: `${WORD}:${id}`,
        label: clip(language.say(CONNECTIONS.disconnect({ server })), 75),
        style: "danger" as const,
      }));
    return [
      { text: [language.say(CONNECTIONS.heading({ name: literal(person.name) })), ...lines].join("\n"), buttons },
    ];
  },

  async click({ place, person }, id) {
    // An id names the account's owner too, so a button from someone else's list matches nothing.
    const connection = (await host.servers.connections(place, person)).find((candidate) => candidate.id === id);
    if (!connection) return CONNECTIONS.notYours();
    if (connection.shared && !host.isAdmin(person, place)) return CONNECTIONS.adminsOnly();
    const { wasConnected, notRevoked } = await connection.disconnect();
    const done = CONNECTIONS[wasConnected ? "disconnected" : "wasNotConnected"]({ server: literal(connection.server) });
    if (!notRevoked) return done;
    return sentences(done, CONNECTIONS.notRevoked({ reason: literal(notRevoked) }));
  },
});
