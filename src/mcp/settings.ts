import type { PluginExport } from "../port/options.ts";
import type { Sharing } from "../port/servers.ts";

export type OAuthSettings = {
  scope?: string;
  /** What the authorization server calls itself, where that is not the address of its metadata. */
  issuer?: string;
} & (
  | { mode: "user" | "shared"; clientId?: string; clientSecret?: string; clientMetadataUrl?: string }
  | { mode: "client"; clientId: string; clientSecret?: string; privateKey?: string; algorithm?: string }
  /** Cross-app access: an identity provider's ID token is exchanged for the server's. */
  | {
      mode: "exchange";
      clientId: string;
      clientSecret?: string;
      idp: { tokenUrl: string; clientId: string; clientSecret?: string; idToken: string };
    }
);

/** What every entry of `servers` has. */
export interface CommonSettings {
  /** Unique, and free of "/" and "*". */
  name: string;
  /** Who shares one process or session. */
  scope: Sharing;
  /** Absent means all. */
  allowedTools?: string[];
}

export type ServerSettings =
  /** `${workspace}` may stand in `args`, `env` and `cwd`. */
  | (CommonSettings & { type: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string })
  /** `http` falls back to SSE. */
  | (CommonSettings & { type: "http" | "sse"; url: string; headers: Record<string, string>; oauth?: OAuthSettings })
  | (CommonSettings & Api);

/** A REST API that an OpenAPI document describes. */
export interface Api {
  type: "openapi";
  /** The document's absolute path, or its address. */
  openapi: string;
  /** Every call goes below this address, and carries its query. */
  url: string;
  headers: Record<string, string>;
  allowedTools?: string[];
}

/** `{ "builtin": NAME }`: a plug-in that takes the place of an MCP server. `options` becomes its `host.options`. */
export type BuiltinSettings = CommonSettings & {
  type: "builtin";
  builtin: string;
  plugin: PluginExport;
  options: unknown;
};

export type ServerEntrySettings = ServerSettings | BuiltinSettings;
