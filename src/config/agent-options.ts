// The options of `new Agent`, apart from their checks, so that users' compilers need no declarations of any SDK.
import type { History } from "../agent/memory-session.ts";
import type { ToolRule } from "../agent/rules.ts";
import type { Tool } from "../agent/tool.ts";
import type { OAuthSettings } from "../mcp/settings.ts";
import type { ModelSettings } from "../models/settings.ts";

/** `${env:NAME}` in a text is filled in from `process.env`, except in `prompt`. */
export interface AgentOptions {
  /** A name from `models`, or a model's id. Default `openai/gpt-oss-120b`. */
  model?: string;
  /** Models by name, each with its own server, request fields and fallback. */
  models?: Record<string, Partial<Omit<ModelSettings, "name">>>;
  /** A Hugging Face inference provider. Default `auto`. */
  provider?: string;
  /** The base of an OpenAI-compatible API, such as `http://localhost:11434/v1`. It wins over `provider`. */
  endpointUrl?: string;
  /** The model's key. Needed unless there is an `endpointUrl`. */
  apiKey?: string;
  /** MCP servers, as a list or by name. Default none. */
  servers?: readonly ServerOptions[] | Record<string, ServerOptions>;
  /** Your own tools, each made by `tool`. */
  tools?: readonly Tool[];
  /** Folders of documents that the model can search. Each agent indexes them in memory. */
  knowledge?: readonly { name: string; path: string; url?: string; private?: boolean }[];
  /** A name from `models`, asked at `/embeddings`. Documents are then found by meaning too. */
  embeddings?: string;
  /** Which tools run, ask or are hidden. The first rule wins whose `match` fits `SERVER/TOOL` or `local/NAME`. */
  rules?: readonly Omit<ToolRule, "approvers" | "selfApprove">[];
  /** Replaces the default system prompt. */
  prompt?: string;
  /** Model requests in one run before it waits with `limit`. Default 25. */
  maxSteps?: number;
  /** Whether the model can read pictures. Default false. */
  vision?: boolean;
  /** The size of the model's context window, which decides when the history is compacted. Default 128000. */
  contextTokens?: number;
  /** The folder in which the built-in servers work, and which `${workspace}` stands for. */
  workspace?: string;
  /** An earlier agent's `history`, to go on from. */
  history?: History;
}

type Scalar = string | number | boolean;

/** A program, a remote server or a built-in one. */
type ServerOptions = {
  /** Its name in rules and tool names. By default it comes from the program or the host. */
  name?: string;
  /** The only tools to take from it. Default all. */
  allowedTools?: readonly string[];
  disabled?: boolean;
} & (
  | {
      type?: "stdio";
      command: string;
      args?: readonly Scalar[];
      env?: Record<string, Scalar | undefined>;
      cwd?: string;
    }
  | { type?: "http" | "sse"; url: string; headers?: Record<string, Scalar | undefined>; oauth?: MachineOAuth }
  /** `openapi` is the document's path or address. Every call goes to `url`. */
  | { openapi: string; url: string; headers?: Record<string, Scalar | undefined> }
  | { builtin: "files" | "code" }
  | { builtin: "shell"; allowHosts?: readonly string[]; timeoutSeconds?: number }
  | { builtin: "web"; allowHosts?: readonly string[] }
  | { builtin: "browser"; allowHosts?: readonly string[]; executablePath?: string }
);

type MachineOAuth = Extract<OAuthSettings, { mode: "client" | "exchange" }>;
