// `threadling add`: identifies a server, sets it up, tries it, and only then writes.
import { text } from "node:stream/consumers";
import * as clack from "@clack/prompts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { useNetwork } from "../../lib/network.ts";
import { mask } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import { BUILTINS } from "../../loader/settings.ts";
import { printable } from "../../platforms/terminal/screen.ts";
import { cancelled } from "../setup/prompts.ts";
import { AgentFolder, type Draft } from "./agent-folder.ts";
import { type AddOptions, type Candidate, type Context, refusal } from "./candidate.ts";
import { identify } from "./identify.ts";
import { Keys, keysIn } from "./keys.ts";

/** Rules use these prefixes for tools that come from no server. */
const RESERVED = ["builtin", "local", "knowledge"];
const RELOAD = "Reload the bot to use it: send it SIGHUP (`kill -HUP PID`), or press Reload in its console.";

export async function add(what: string, args: string[], options: AddOptions): Promise<void> {
  const agent = new AgentFolder(options.folder);
  await useNetwork(agent.settings.network);
  const attended = Boolean(process.stdin.isTTY && process.stdout.isTTY && !options.keyStdin);
  const keys = new Keys(agent, options, attended, options.keyStdin ? await readKey() : undefined);
  keys.secrets.push(...keysIn(what), ...keysIn(options.url ?? ""));
  const stop = new AbortController();
  process.once("SIGINT", () => stop.abort(cancelled()));
  // Errors and lists quote what servers and documents say, which may hold anything.
  const safe = (words: string): string => printable(mask(words, [...agent.settings.secrets, ...keys.secrets]));
  try {
    const lines = await addServer(what, args, { agent, keys, options, attended, signal: stop.signal, notes: [] });
    console.log(safe(lines.join("\n")));
  } catch (error) {
    stop.signal.throwIfAborted();
    throw error instanceof ThreadlingError ? new ThreadlingError(error.code, safe(explain(error)), "") : error;
  }
}

/** Read only with --key-stdin, since a script's standard input may stay open, or hold something else. */
async function readKey(): Promise<string> {
  const key = (await text(process.stdin)).trim();
  if (key) return key;
  throw refusal("--key-stdin found no key on standard input.", "Nothing was written.");
}

/** Resolves with what to print. */
async function addServer(what: string, args: string[], context: Context): Promise<string[]> {
  const { agent, keys, options, attended, signal } = context;
  const candidate = await unlessAborted(signal, identify(what, args, context));
  const name = options.name?.trim() ?? candidate.name;
  const twin = agent.settings.servers.find(
    (server) => candidate.isSame(server) && (!options.name || isSameName(server.name, name)),
  );
  if (twin) {
    const change = "To change it, edit agent.json, or its key in .env. To add a second one, give another --name.";
    return [`The agent has that server already, as "${twin.name}". Nothing was written.`, change];
  }
  assertFree(name, candidate, agent);
  if (attended) clack.intro(`Add ${name}`);
  const draft = agent.draft(name, await candidate.setUp(name), keys.variables);
  keys.secrets.push(...draft.settings.secrets);
  if (attended) clack.outro(options.check ? "Trying it…" : "It is not tried.");
  const findings = options.check ? await (await import("./trial.ts")).tryServer(draft, signal) : [];
  signal.throwIfAborted();
  const written = agent.save(draft);
  return [
    ...findings,
    `Added "${name}". Wrote ${written.join(", ")} in ${agent.folder}.`,
    ...nextSteps(draft, context),
  ];
}

/** Rules ignore letter case. */
const isSameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

function assertFree(name: string, { builtin }: Candidate, agent: AgentFolder): void {
  const isIn = (names: string[]): boolean => names.some((other) => isSameName(other, name));
  const rename = "Choose another with --name.";
  if (!/^[a-z\d][\w-]*$/i.test(name)) {
    throw refusal(`"${name}" cannot be a server's name.`, "Give --name with letters, digits, - and _.");
  }
  if (name !== builtin && isIn([...RESERVED, ...Object.keys(BUILTINS.servers.all)])) {
    throw refusal(`The name "${name}" is kept for tools that are built in.`, rename);
  }
  if (isIn(agent.settings.servers.map((server) => server.name))) {
    throw refusal(`Another server has the name "${name}".`, rename);
  }
  if (isIn(agent.settings.disabledServers.map((server) => server.name))) {
    throw refusal(`"${name}" is in agent.json, switched off.`, `Remove its "disabled", or choose another --name.`);
  }
}

function nextSteps(draft: Draft, { agent, keys, notes }: Context): string[] {
  const stored = Object.keys(draft.variables);
  const overridden = stored.filter(
    (name) => (process.env[name]?.trim() || draft.variables[name]) !== draft.variables[name],
  );
  const without = Object.entries(draft.settings.agents).flatMap(([name, { servers }]) => (servers ? name : []));
  const needsRestart = stored.filter((name) => name === "SECRET_KEY" || name === "PUBLIC_URL");
  return [
    ...(stored.length ? [`In .env: ${stored.join(", ")}.`] : []),
    ...[...keys.missing].map(([name, label]) => `It has no key yet. In .env, set ${name} to ${label}.`),
    ...overridden.map((name) => `Unset ${name} before you start the bot from this shell, or it overrides .env.`),
    ...notes,
    ...(without.length ? [`To give it to the agents ${without.join(", ")}, name it in their own "servers".`] : []),
    ...problemsOf(draft, agent),
    needsRestart.length ? `Restart the bot to use it: a reload does not take up ${needsRestart.join(" or ")}.` : RELOAD,
  ];
}

function problemsOf(draft: Draft, agent: AgentFolder): string[] {
  try {
    agent.assertLoads(draft);
    return [];
  } catch (error) {
    return [`Other settings would stop the bot, if it ran in this shell. ${explain(error)}`];
  }
}
