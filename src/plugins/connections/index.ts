// Lets people see and end their sign-ins to MCP servers.
import { BUTTONS_PER_POST } from "../../lib/listing.ts";
import { clip, literal } from "../../lib/text.ts";
import type { Command, Host, Plugin } from "../../port/index.ts";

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
  summary: "Your sign-ins to tool servers",

  async run({ place, person }) {
    const connections = await host.servers.connections(place, person);
    const lines = connections.map(({ server, shared, connected }) => {
      const whose = shared ? "the team's account" : "your own account";
      return `- **${literal(server)}** (${whose}): ${connected ? "connected" : "not connected"}`;
    });
    const buttons = connections
      .filter(({ shared, connected }) => connected && (!shared || host.isAdmin(person, place)))
      .slice(0, BUTTONS_PER_POST)
      .map(({ server, id }) => ({
        action: `${WORD}:${id}`,
        label: clip(`Disconnect ${server}`, 75),
        style: "danger" as const,
      }));
    return [{ text: [`Connections of ${literal(person.name)}:`, ...lines].join("\n"), buttons }];
  },

  async click({ place, person }, id) {
    // An id names the account's owner too, so a button from someone else's list matches nothing.
    const connection = (await host.servers.connections(place, person)).find((candidate) => candidate.id === id);
    if (!connection) return `That connection is not yours. Say \`${WORD}\` to see your own.`;
    if (connection.shared && !host.isAdmin(person, place)) return "Only an admin can disconnect the team's account.";
    const { wasConnected, notRevoked } = await connection.disconnect();
    const done = `${literal(connection.server)} ${wasConnected ? "is disconnected" : "was not connected"}.`;
    if (!notRevoked) return done;
    return `${done} Its tokens are deleted here, but were not revoked: ${literal(notRevoked)}. Remove the bot's access in the provider's own settings.`;
  },
});
