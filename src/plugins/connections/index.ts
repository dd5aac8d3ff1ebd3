import { ownerOf, TEAM } from "../../agent/toolbox.ts";
import type { Command } from "../../bot/plugin.ts";
import type { Person, Place } from "../../agent/scope.ts";
import type { Accounts } from "../../mcp/sign-in/accounts.ts";
import { idFrom } from "../../util/ids.ts";
import { clip, literal } from "../../util/text.ts";

const WORD = "connections";
const BUTTONS = 25;

/** The `connections` command. */
export function connections(servers: Accounts[], isAdmin: (person: Person) => boolean): Command {
  const ownerAt = (accounts: Accounts, place: Place, person: Person): string =>
    accounts.shared ? TEAM : ownerOf(place, person);
  /** Names a server and an owner, so that someone else's button does nothing. */
  const idOf = (accounts: Accounts, owner: string): string => idFrom(accounts.name, owner);

  return {
    word: WORD,
    summary: "Your sign-ins to tool servers",

    async run(place, person) {
      const rows = await Promise.all(
        servers.map(async (accounts) => {
          const owner = ownerAt(accounts, place, person);
          return { accounts, owner, connected: Boolean(await accounts.grantOf(owner)) };
        }),
      );
      const lines = rows.map(({ accounts, connected }) => {
        const whose = accounts.shared ? "the team's account" : "your own account";
        return `- **${literal(accounts.name)}** (${whose}): ${connected ? "connected" : "not connected"}`;
      });
      const buttons = rows
        .filter(({ accounts, connected }) => connected && (!accounts.shared || isAdmin(person)))
        .slice(0, BUTTONS)
        .map(({ accounts, owner }) => ({
          action: `${WORD}:${idOf(accounts, owner)}`,
          label: clip(`Disconnect ${accounts.name}`, 75),
          style: "danger" as const,
        }));
      return [{ text: [`Connections of ${literal(person.name)}:`, ...lines].join("\n"), buttons }];
    },

    async click({ place, person }, id) {
      const accounts = servers.find((server) => idOf(server, ownerAt(server, place, person)) === id);
      if (!accounts) return `That connection is not yours. Say \`${WORD}\` to see your own.`;
      if (accounts.shared && !isAdmin(person)) return "Only an admin can disconnect the team's account.";
      const was = await accounts.disconnect(ownerAt(accounts, place, person));
      return `${literal(accounts.name)} ${was ? "is disconnected" : "was not connected"}.`;
    },
  };
}
