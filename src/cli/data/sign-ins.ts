// Revokes a person's sign-ins before `erase` deletes the tokens.
import { useNetwork } from "../../lib/network.ts";
import { serverOfGrant } from "../../mcp/sign-in/accounts.ts";
import { createAuth } from "../../mcp/sign-in/auth.ts";
import { storedCredentials } from "../../store/credentials.ts";
import type { Db } from "../../store/schema.ts";
import { plain } from "./output.ts";

/** Resolves with a line for each. A failure must not stop the erasing, whatever is wrong with the settings. */
export async function revokeSignIns(db: Db, folder: string | undefined, owner: string): Promise<string[]> {
  const credentials = storedCredentials(db);

  async function revoke(name: string): Promise<string | undefined> {
    const { servers, secretKey, network } = (await import("../../loader/settings.ts")).settingsIn(folder);
    await useNetwork(network);
    const server = servers.find((one) => one.name === name);
    const accounts = server && "url" in server && createAuth(server, { credentials, secretKey, baseUrl: "" }).accounts;
    const result = accounts ? await accounts.disconnect(owner) : undefined;
    return result?.wasConnected ? result.notRevoked : "its entry in the settings, or SECRET_KEY, has changed";
  }

  const lines: string[] = [];
  for (const { key } of await db.selectFrom("credentials").select("key").where("owner", "=", owner).execute()) {
    const name = serverOfGrant(key);
    if (!name || !(await credentials.get(owner, key))) continue;
    const problem = await revoke(name).catch(() => "the settings have a fault, which `threadling doctor` names");
    const remedy = "Remove the bot's access in the provider's own settings.";
    lines.push(plain(`The sign-in to ${name} was ${problem ? `not revoked: ${problem}. ${remedy}` : "revoked."}`));
  }
  return lines;
}
