// MCP servers as tools. A call goes from tools.ts through call.ts, server.ts and client.ts to transport/.
import type { Scope } from "../agent/scope.ts";
import { ThreadlingError } from "../lib/errors.ts";
import type { Route } from "../lib/http.ts";
import { type IsDenied, type Prompts, promptsOf } from "./prompts.ts";
import type { Auth, Server, ServerOptions } from "./server.ts";
import type { ServerSettings } from "./settings.ts";
import { Accounts } from "./sign-in/accounts.ts";
import { SignIns } from "./sign-in/links.ts";
import { machineBearer } from "./sign-in/tokens.ts";
import { type Credentials, Vault } from "./sign-in/vault.ts";

export interface McpOptions extends ServerOptions {
  isDenied?: IsDenied;
  /** For servers that people sign in to. `baseUrl` is where their browsers reach `routes`. */
  signIn?: { credentials: Credentials; secretKey?: string; baseUrl: string };
}

export interface McpServers {
  prompts: Prompts;
  signIns: Pick<SignIns, "link" | "confirm">;
  /** One for each server that people sign in to, as of now. */
  readonly accounts: Accounts[];
  /** The pages of a sign-in, while any server uses one. */
  readonly routes: Route[];
}

export function authFor(server: ServerSettings, { signIn }: McpOptions): Auth {
  if (server.type === "stdio" || !server.oauth) return {};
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

/** A named agent may have only some of the servers. */
export const hasServer = ({ servers }: Scope, name: string): boolean => servers?.includes(name) ?? true;

/** What the servers have beside their tools. It follows `servers`, which a reload changes. */
export function mcpOf(servers: () => Server[], options: Omit<McpOptions, "names">): McpServers {
  const { isDenied, signIn, secrets, log } = options;
  const accounts = (): Accounts[] => servers().flatMap((server) => server.accounts ?? []);
  const signIns = new SignIns(accounts, signIn?.baseUrl ?? "", secrets, log);
  const servedTo = (scope: Scope): Server[] => servers().filter(({ settings }) => hasServer(scope, settings.name));
  return {
    prompts: promptsOf(servedTo, isDenied),
    signIns,
    get accounts() {
      return accounts();
    },
    get routes() {
      return accounts().length > 0 ? signIns.routes : [];
    },
  };
}
