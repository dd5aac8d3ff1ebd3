import type { Credentials, ServerPrompts, SignIns, Toolbox } from "../agent/toolbox.ts";
import type { Command } from "../bot/plugin.ts";
import type { Person } from "../agent/scope.ts";
import type { ServerSettings, Settings } from "../config/settings.ts";
import { browser } from "../plugins/browser/index.ts";
import type { Resolve } from "../plugins/browser/proxy.ts";
import { connections } from "../plugins/connections/index.ts";
import { files } from "../plugins/files/index.ts";
import type { Check } from "../util/check.ts";
import { ThreadlingError } from "../util/errors.ts";
import type { Route } from "../util/http.ts";
import { localUrl } from "../util/http.ts";
import type { Log } from "../util/log.ts";
import { prefixOf } from "./names.ts";
import { createPrompts, type IsDenied } from "./prompts.ts";
import { configured, type Profile } from "./servers/profile.ts";
import { Server, type ServerOptions } from "./servers/server.ts";
import { Accounts } from "./sign-in/accounts.ts";
import { Links } from "./sign-in/links.ts";
import { machineBearer } from "./sign-in/machine.ts";
import { keyFrom, Vault } from "./sign-in/vault.ts";
import { openToolkit } from "./toolkit.ts";

type ToolSettings = Pick<Settings, "servers" | "dataDir" | "secrets" | "secretKey" | "http">;

interface Dependencies {
  log: Log;
  credentials: Credentials;
  isAdmin(person: Person): boolean;
  isDenied?: IsDenied;
  /** Looks up the names that the browser visits. Default: the system's resolver. */
  resolve?: Resolve;
}

export interface Tools extends Toolbox {
  prompts: ServerPrompts;
  signIns: SignIns;
  routes: Route[];
  commands: Command[];
  /** One finding for each server, after its first start. */
  check(): Promise<Check[]>;
  /** Ends every session and child process. */
  stop(): Promise<void>;
}

function profileOf(server: ServerSettings, { secrets }: ToolSettings, { resolve }: Dependencies): Profile {
  if (server.type === "files") return files;
  return server.type === "browser" ? browser(server, secrets, resolve) : configured(server);
}

function accessTo(
  server: ServerSettings,
  credentials: Credentials,
  key: (() => Buffer) | undefined,
): Pick<ServerOptions, "accounts" | "bearer"> {
  if (!("oauth" in server) || !server.oauth) return {};
  const { oauth } = server;
  if (oauth.mode === "client" || oauth.mode === "exchange") return { bearer: machineBearer(server.url, oauth) };
  if (key) return { accounts: new Accounts(server, oauth, new Vault(credentials, key, server)) };
  const remedy = "Put a long random SECRET_KEY in .env.";
  throw new ThreadlingError(
    "settings",
    `${server.name} uses a sign-in, and there is no key to encrypt it with.`,
    remedy,
  );
}

/** The tools of every configured MCP server. Returns at once, and connects in the background. */
export function createTools(settings: ToolSettings, deps: Dependencies): Tools {
  const { dataDir, secrets, secretKey } = settings;
  const key = secretKey ? keyFrom(secretKey) : undefined;
  const names = settings.servers.map(({ name }) => name);
  const servers = settings.servers.map(
    (server) =>
      new Server({
        dataDir,
        secrets,
        settings: server,
        profile: profileOf(server, settings, deps),
        prefix: prefixOf(server.name, names),
        log: deps.log.child({ server: server.name }),
        ...accessTo(server, deps.credentials, key),
      }),
  );
  const accounts = servers.flatMap((server) => server.accounts ?? []);
  const links = new Links(accounts, settings.http.publicUrl ?? localUrl(settings.http), secrets, deps.log);
  return {
    open: (scope) => openToolkit(servers, scope),
    prompts: createPrompts(servers, deps.isDenied),
    signIns: links,
    routes: accounts.length > 0 ? links.routes : [],
    commands: accounts.length > 0 ? [connections(accounts, deps.isAdmin)] : [],
    check: () => Promise.all(servers.map((server) => server.check())),
    stop: async () => void (await Promise.all(servers.map((server) => server.stop()))),
  };
}
