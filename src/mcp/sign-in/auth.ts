import { ThreadlingError } from "../../lib/errors.ts";
import type { LanguageAt } from "../../lib/language.ts";
import type { Auth } from "../server.ts";
import type { ServerSettings } from "../settings.ts";
import { Accounts } from "./accounts.ts";
import { machineBearer } from "./tokens.ts";
import { type Credentials, Vault } from "./vault.ts";

/** What a person's sign-in needs. `baseUrl` is where their browser reaches the bot. */
export interface SignInOptions {
  credentials: Credentials;
  secretKey?: string;
  baseUrl: string;
  /** For the pages of a sign-in. By default English. */
  languageAt?: LanguageAt;
}

export function createAuth(server: ServerSettings, signIn: SignInOptions | undefined): Auth {
  if (!("oauth" in server && server.oauth)) return {};
  const { name, url, oauth } = server;
  if (oauth.mode === "client" || oauth.mode === "exchange") return { bearer: machineBearer(url, oauth) };
  if (signIn?.secretKey) {
    return { accounts: new Accounts(server, oauth, new Vault(signIn.credentials, signIn.secretKey, server)) };
  }
  const [lack, remedy] = signIn
    ? ["there is no key to encrypt it with", "Put a long random SECRET_KEY in .env."]
    : ["only the bot can ask people for one", 'Give it a token in "headers", or the "oauth" mode "client".'];
  throw new ThreadlingError("settings", `${name} uses a sign-in, and ${lack}.`, remedy);
}
