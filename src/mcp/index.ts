// MCP servers as tools. A call goes from tools.ts through call.ts, server.ts and client.ts to transport/.
import type { Scope } from "../agent/scope.ts";
import type { Toolkit } from "../agent/toolbox.ts";
import type { Check } from "../util/check.ts";
import { ThreadlingError } from "../util/errors.ts";
import type { Route } from "../util/http.ts";
import { type IsDenied, type Prompts, promptsOf } from "./prompts.ts";
import { type Auth, driverFor, Server, type ServerOptions } from "./server.ts";
import type { ServerSettings } from "./settings.ts";
import { Accounts } from "./sign-in/accounts.ts";
import { SignIns } from "./sign-in/links.ts";
import { machineBearer } from "./sign-in/tokens.ts";
import { type Credentials, Vault } from "./sign-in/vault.ts";
import { toolkitOf } from "./tools.ts";

export interface McpOptions extends ServerOptions {
  isDenied?: IsDenied;
  /** For servers that people sign in to. `baseUrl` is where their browsers reach `routes`. */
  signIn?: { credentials: Credentials; secretKey?: string; baseUrl: string };
}

export interface McpServers {
  name: "mcp";
  tools(scope: Scope): Promise<Toolkit>;
  prompts: Prompts;
  signIns: Pick<SignIns, "link" | "confirm">;
  /** One for each server that people sign in to. */
  accounts: Accounts[];
  routes: Route[];
  /** One finding for each server, after its first start. */
  check(): Promise<Check[]>;
  /** Ends every session and child process. */
  stop(): Promise<void>;
}

function authFor(server: ServerSettings, { signIn }: McpOptions): Auth {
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

/** Returns at once, and connects in the background. */
export function startMcp(entries: ServerSettings[], options: McpOptions): McpServers {
  // Wrong settings throw before any server has started.
  const auths = entries.map((entry) => authFor(entry, options));
  const servers = entries.map((entry, index) => new Server(entry, driverFor(entry), options, auths[index]));
  const accounts = auths.flatMap((auth) => auth.accounts ?? []);
  const signIns = new SignIns(accounts, options.signIn?.baseUrl ?? "", options.secrets, options.log);
  return {
    name: "mcp",
    tools: (scope) => toolkitOf(servers, scope),
    prompts: promptsOf(servers, options.isDenied),
    signIns,
    accounts,
    routes: accounts.length > 0 ? signIns.routes : [],
    check: () => Promise.all(servers.map((server) => server.check())),
    stop: async () => void (await Promise.all(servers.map((server) => server.stop()))),
  };
}
