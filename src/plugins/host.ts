import type { AgentConfig } from "../agent/loop.ts";
import type { Person, Place } from "../agent/scope.ts";
import type { Settings } from "../config/settings.ts";
import type { McpServers } from "../mcp/index.ts";
import type { Automation } from "../port/automation.ts";
import type { Host } from "../port/host.ts";
import type { Platform } from "../port/platform.ts";
import type { Db } from "../store/schema.ts";

/** The public `Host`, and some things that no release promises to keep, so only built-in plug-ins get them. */
export interface BuiltinHost extends Host {
  /** Those in force, so read them when they are needed: a reload replaces them. */
  readonly settings: Settings;
  db: Db;
  mcp: McpServers;
  platform(name: string): Platform | undefined;
  /** The agent at a place, or the one of that name there. */
  agentAt(place: Place, name?: string): AgentConfig;
  /** Every plug-in's schedules, watches and webhooks. */
  automations(): Promise<Automation[]>;
  /** Cancels a thread's task, as the Stop button does. */
  stopTask(thread: string, by: Person): Promise<void>;
  /** Reads the agent's folder again, on every replica. Resolves with what needs a restart; rejects if a file is wrong. */
  reload(): Promise<string[]>;
}
