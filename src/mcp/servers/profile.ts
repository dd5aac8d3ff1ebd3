import { mkdir } from "node:fs/promises";
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../../agent/model.ts";
import type { Tool, ToolResult } from "../../agent/toolbox.ts";
import type { ServerSettings } from "../../config/settings.ts";
import type { Endpoint } from "../wire/session.ts";

/** The folders of one process. They may not exist yet. */
export interface Folders {
  /** What `${workspace}` stands for in its scope. */
  own: string;
  /** The channel's, to which the model's paths are relative. */
  room: string;
}

export type Traits = Pick<Tool, "description" | "parameters" | "readOnly" | "policy" | "grant">;

/** What differs between a configured server and each built-in one. */
export interface Profile {
  /** How many processes or sessions may run at once. */
  places: number;
  /** How long one keeps its place after a call, so that the task's next step still finds what it holds. */
  keepMs?: number;
  instructions?: string;
  /** `listsOnly`: it is started to read its list, and gets no call. */
  endpoint(folders: Folders, listsOnly: boolean): Promise<Endpoint>;
  /** Changes how a tool is offered, or hides it. */
  adapt?(tool: ListedTool, traits: Traits): Traits | undefined;
  /** Stands around each call. */
  call?(args: JsonObject, folders: Folders, send: (args: JsonObject) => Promise<ToolResult>): Promise<ToolResult>;
  stop?(): Promise<void>;
}

/** The code of a fault that leaves the bot usable as it was set up: the default browser is optional. */
export const NO_BROWSER = "no-browser";
export const PROCESSES = 16;
const SESSIONS = 200;
const WORKSPACE = "${workspace}";

export function configured(server: ServerSettings & { type: Endpoint["type"] }): Profile {
  if (server.type !== "stdio") return { places: SESSIONS, endpoint: async () => server };
  const { command, args, env, cwd } = server;
  return {
    places: PROCESSES,
    async endpoint({ own }) {
      const expand = (text: string): string => text.split(WORKSPACE).join(own);
      const needsFolder = [...args, ...Object.values(env), cwd].some((text) => text?.includes(WORKSPACE));
      if (needsFolder) await mkdir(cwd?.includes(WORKSPACE) ? expand(cwd) : own, { recursive: true });
      return {
        type: "stdio",
        command,
        args: args.map(expand),
        env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, expand(value)])),
        cwd: cwd && expand(cwd),
      };
    },
  };
}
