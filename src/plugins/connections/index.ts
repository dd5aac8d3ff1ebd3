import { idFrom } from "../../lib/ids.ts";
import { BUTTONS_PER_POST } from "../../lib/listing.ts";
import { clip, literal } from "../../lib/text.ts";
import type { Accounts } from "../../mcp/sign-in/accounts.ts";
import type { Command } from "../../port/command.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { BuiltinHost } from "../host.ts";

const WORD = "connections";

/** Lets people see and end their sign-ins, where any server uses them. */
export const connections = (host: BuiltinHost): Plugin => ({
  name: WORD,
  get commands() {
    return host.mcp.accounts.length > 0 ? [command(host)] : [];
  },
});

function command(host: BuiltinHost): Command {
  /** Names a server and an owner, so that someone else's button does nothing. */
  const idOf = (accounts: Accounts, owner: string): string => idFrom(accounts.name, owner);

  return {
    word: WORD,
    summary: "Your sign-ins to tool servers",

    async run({ place, person }) {
      const rows = await Promise.all(
        host.mcp.accounts.map(async (accounts) => {
          const owner = accounts.ownerOf(place, person);
          return { accounts, owner, connected: Boolean(await accounts.grantOf(owner)) };
        }),
      );
      const lines = rows.map(({ accounts, connected }) => {
        const whose = accounts.shared ? "the team's account" : "your own account";
        return `- **${literal(accounts.name)}** (${whose}): ${connected ? "connected" : "not connected"}`;
      });
      const buttons = rows
        .filter(({ accounts, connected }) => connected && (!accounts.shared || host.isAdmin(person, place)))
        .slice(0, BUTTONS_PER_POST)
        .map(({ accounts, owner }) => ({
          action: `${WORD}:${idOf(accounts, owner)}`,
          label: clip(`Disconnect ${accounts.name}`, 75),
          style: "danger" as const,
        }));
      return [{ text: [`Connections of ${literal(person.name)}:`, ...lines].join("\n"), buttons }];
    },

    async click({ place, person }, id) {
      const accounts = host.mcp.accounts.find((server) => idOf(server, server.ownerOf(place, person)) === id);
      if (!accounts) return `That connection is not yours. Say \`${WORD}\` to see your own.`;
      if (accounts.shared && !host.isAdmin(person, place)) return "Only an admin can disconnect the team's account.";
      const was = await accounts.disconnect(accounts.ownerOf(place, person));
      return `${literal(accounts.name)} ${was ? "is disconnected" : "was not connected"}.`;
    },
  };
}
