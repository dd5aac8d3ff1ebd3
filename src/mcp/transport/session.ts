import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type {
  ElicitRequestParams,
  ElicitResult,
  Tool as ListedTool,
  Progress,
  ServerCapabilities,
} from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../../agent/model.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { PACKAGE } from "../../lib/package.ts";
import type { Program } from "../../port/servers.ts";
import type { Api } from "../settings.ts";

export interface Remote {
  type: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  bearer?: Bearer;
  /** Joins this session, with no handshake, and leaves it open afterwards. */
  session?: HttpSession;
}

/** All that another process needs to use a Streamable HTTP session. */
export interface HttpSession {
  id: string;
  revision?: string;
}

export type Endpoint = Program | Remote | (Api & Pick<Remote, "bearer">);

/** Supplies one connection's access token. */
export interface Bearer {
  /** The tokens that the server may echo. */
  readonly secrets: readonly string[];
  token(): Promise<string | undefined>;
  /** Resolves with a new token after a 401 or 403, or rejects. `tries` counts this request's earlier refusals. */
  renew(refusal: Response, token: string | undefined, tries: number): Promise<string>;
  /** Aborts a running token request. */
  stop?(): void;
}

export interface RequestOptions {
  signal: AbortSignal;
  onprogress?(progress: Progress): void;
  onresumptiontoken?(): void;
  /** The tool that is called. Revision 2026-07-28 mirrors some of its arguments in headers. */
  tool?: ListedTool;
}

/** A client after its handshake, from either SDK. */
export interface Session {
  capabilities: ServerCapabilities;
  instructions?: string;
  /** Why each of these operations of an API is not a tool. */
  omitted?: string[];
  /** A question reaches the listener in the async context of the request that caused it. */
  tracesQuestions: boolean;
  /** Never times out by itself. An error that the server sent is a `Refused`. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject>;
}

export interface Listener {
  elicit(params: ElicitRequestParams): Promise<ElicitResult>;
  changed(list: "tools" | "prompts" | "resources"): void;
  closed(): void;
}

export type Handshake = (transport: Transport, listener: Listener) => Promise<Session>;
/** Tries a handshake over a transport, which the connection owns from then on. */
export type Attempt = (transport: Transport, handshake: Handshake) => Promise<Session>;

/** The request's outcome is known: it was never sent, or the server answered with an error. */
export class Refused extends Error {
  /** A JSON-RPC code or an HTTP status. */
  readonly code?: number;
  readonly data?: unknown;

  constructor(message: string, code?: number, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export class SessionExpired extends Refused {}

/** A request was sent and then cut off, so it may or may not have had its effect. */
export class Interrupted extends Error {}

/** Servers turn `initialize` down with one of these codes, or answer it with a revision that the older SDK lacks. */
export const wantsNewerRevision = (error: unknown): boolean =>
  /-(32022|32020|32601|32602)\b|protocol version is not supported/.test(explain(error));

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";
/** The key in a result's `_meta` that holds its `ToolResult.note`. */
export const NOTE_META = "threadling/note";
export const CLIENT = { name: PACKAGE.name, version: PACKAGE.version };
export const CAPABILITIES = { elicitation: { form: { applyDefaults: true }, url: {} } };
/** The longest delay that a timer takes. Calls have their own deadlines, which stand still while a form is open. */
export const NO_TIMEOUT = 2 ** 31 - 1;
/** The largest result, and its envelope. */
export const MESSAGE_BYTES = LIMITS.toolResultBytes + MB;
export const TOO_LARGE = `The server sent more than ${LIMITS.toolResultBytes / MB} MB at once. Ask it for less.`;
