// What a plug-in can do with MCP servers.
import type { JsonObject } from "../agent/model.ts";
import type { Person, Place, Scope } from "../agent/scope.ts";
import type { Tool, Toolkit } from "../agent/tool.ts";
import type { Check } from "../lib/check.ts";

export interface Servers {
  /** The names of the built-in servers of one kind, such as `code`, that offer this tool. */
  offering(builtin: string, tool: string): string[];
  /** The prompts that the agent's MCP servers list. */
  readonly prompts: Prompts;
  /** Whether any of the agent's MCP servers needs a sign-in. */
  readonly needSignIn: boolean;
  /** The agent's MCP servers that need a sign-in, with this person's state on each. */
  connections(place: Place, person: Person): Promise<Connection[]>;
  /** Runs an MCP server for this plug-in, with a process for each thread, channel or for all. Call its `stop` in yours. */
  launch(name: string, scope: Sharing, driver: Driver): LaunchedServer;
}

export interface Prompts {
  list(scope: Scope): Promise<{ name: string; description: string; arguments: string[] }[]>;
  read(name: string, args: Record<string, string>, scope: Scope): Promise<string>;
}

export interface Connection {
  server: string;
  /** Names the server and the account's owner, and is the same on every replica. */
  id: string;
  /** The account is the team's, and not this person's. */
  shared: boolean;
  connected: boolean;
  /** Deletes the tokens, and revokes them at the provider. */
  disconnect(): Promise<Disconnected>;
}

export interface Disconnected {
  wasConnected: boolean;
  /** Why the provider may still accept the tokens. */
  notRevoked?: string;
}

/** Who shares one process of a server. */
export type Sharing = "shared" | "channel" | "thread";

/** `workspace` is the task's. `own` is the same, unless the process serves one thread. They may not exist yet. */
export interface Folders {
  workspace: string;
  own: string;
}

/** A program that speaks MCP on its standard input and output. */
export interface Program {
  type: "stdio";
  command: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
}

/** How a server's processes are started, and how its tools are offered. */
export interface Driver<Endpoint = Program> {
  /** How many processes or sessions may run at once. */
  maxClients: number;
  /** For how long after a call a process is not ended to make room. By default a second. */
  reserveMs?: number;
  /** The server's `tools/list`, if that is known without starting it. A rejection says why it cannot start. */
  tools?(): Promise<JsonObject[] | undefined>;
  /** `listsOnly`: the process is started to list its tools, and gets no call. */
  endpoint(folders: Folders, listsOnly: boolean): Promise<Endpoint>;
  /** Changes or hides a tool. `name` is the server's own name for it. */
  adapt?(name: string, tool: Tool): Tool | undefined;
}

export interface LaunchedServer {
  /** For `Plugin.tools`. Rules call each of them `SERVER/TOOL`. */
  tools(scope: Scope): Promise<Toolkit>;
  /** The folders of the process that serves a task or, without a scope, of one that serves everyone. */
  foldersOf(scope?: Scope): Folders;
  /** Why its last start failed. */
  readonly error: Error | undefined;
  check(): Promise<Check>;
  stop(): Promise<void>;
}

/** What a built-in server finds in `host.options`, beside its own: the common keys of its entry in `servers`. */
export interface ServerEntry {
  name: string;
  scope?: Sharing;
}
