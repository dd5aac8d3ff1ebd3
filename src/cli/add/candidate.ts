// The interface between `add` and each kind of server.
import type { ServerEntry } from "../../config/schema.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import type { ServerEntrySettings } from "../../mcp/settings.ts";
import type { AgentFolder } from "./agent-folder.ts";
import type { Keys } from "./keys.ts";

export interface AddOptions {
  folder?: string;
  name?: string;
  url?: string;
  env?: string[];
  keyStdin?: boolean;
  header?: string;
  signIn?: "user" | "shared";
  issuer?: string;
  check: boolean;
}

export interface Context {
  agent: AgentFolder;
  keys: Keys;
  options: AddOptions;
  /** There is a terminal to ask in. */
  attended: boolean;
  /** Aborts at Ctrl-C. */
  signal: AbortSignal;
  /** What is left for the admin to do or to know. It is printed last. */
  notes: string[];
}

/** A server that has been identified, and not yet set up. */
export interface Candidate {
  /** Used without `--name`. */
  name: string;
  builtin?: string;
  isSame(server: ServerEntrySettings): boolean;
  /** Asks for what is missing. Resolves with its entry in agent.json, without the name. */
  setUp(name: string): Promise<ServerEntry>;
}

export const refusal = (cause: string, remedy: string): ThreadlingError => new ThreadlingError("usage", cause, remedy);

/** Refuses the flags that would otherwise be ignored. */
export function refuseFlags(options: AddOptions, flags: (keyof AddOptions)[], what: string): void {
  const stray = flags.find((flag) => options[flag] !== undefined)?.replace(/[A-Z]/, "-$&");
  if (stray) throw refusal(`--${stray.toLowerCase()} does not apply to ${what}.`, "Leave it out.");
}
