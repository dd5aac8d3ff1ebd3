// An MCP server at an address: whether it takes a key or a sign-in, and whether that works.

import { unescape as percentDecode } from "node:querystring";
import * as clack from "@clack/prompts";
import { bareToken } from "../../config/environment.ts";
import type { ServerEntry } from "../../config/schema.ts";
import { nameFrom } from "../../config/servers.ts";
import { silentLog as log } from "../../lib/log.ts";
import { unlessAborted } from "../../lib/time.ts";
import { McpClient } from "../../mcp/client.ts";
import { type Challenge, challengeOf } from "../../mcp/sign-in/tokens.ts";
import type { Bearer, Remote } from "../../mcp/transport/session.ts";
import { answer } from "../setup/prompts.ts";
import { type Candidate, type Context, refusal, refuseFlags } from "./candidate.ts";
import type { Service } from "./catalogue.ts";
import { isSameAddress } from "./keys.ts";
import { offersSignIn, setUpSignIn } from "./sign-in.ts";

type Access = "none" | "key" | "user" | "shared";

const ACCESS: Record<Access, string> = {
  user: "Each person signs in with their own account",
  shared: "An admin signs in once, for the team",
  key: "With a key",
  none: "It needs neither a key nor a sign-in",
};

/** "local" is what rules call the team's own tools. */
function nameOfHost(url: string): string {
  const name = nameFrom({ url });
  return name === "local" ? `local-${new URL(url).port || "server"}` : name;
}

/** Without a `service`, the server itself is asked what it takes. */
export function remoteServer(address: string, service: Service | undefined, context: Context): Candidate {
  const signInUrl = (address === service?.url && service.signInUrl) || address;
  return {
    name: service?.name ?? nameOfHost(address),
    isSame: (server) => "oauth" in server && [address, signInUrl].some((url) => isSameAddress(url, server.url)),
    async setUp(name) {
      const { keys, options } = context;
      const { username, password } = new URL(address);
      const url = keys.hideIn(name, address.replace(/(?<=^\w+:\/\/)[^/?#]*@/, ""));
      if (username || password) {
        refuseFlags(options, ["env", "keyStdin", "header", "signIn"], "an address with a password");
        const pair = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString("base64");
        return { url, headers: { Authorization: `Basic ${keys.extract(name, pair)}` } };
      }
      const access = await chooseAccess(name, url, service, context);
      if (access === "key") return withKey(name, url, service, context);
      if (access === "none") {
        const how = `add it again with ${keys.variableFor(name)} set, or with --sign-in user`;
        if (!options.check) context.notes.push(`If it needs a key or a sign-in, remove its entry and ${how}.`);
        return { url };
      }
      const entry = { url: signInUrl === address ? url : signInUrl };
      const reply = options.check ? await probe(name, entry, context) : undefined;
      // A server that is down is reported by the trial that follows.
      return { ...entry, oauth: await setUpSignIn(access, reply?.isUp ? reply : undefined, context) };
    },
  };
}

async function chooseAccess(
  name: string,
  url: string,
  service: Service | undefined,
  context: Context,
): Promise<Access> {
  const { keys, options, attended } = context;
  const wantsKey = options.header || options.env || options.keyStdin;
  if (service && !service.key && wantsKey && !options.header) {
    throw refusal(`${service.label} takes a sign-in, and no key.`, "Leave out --env and --key-stdin.");
  }
  if (service && !service.signInUrl && options.signIn) {
    const remedy = 'Give it a key, or write your own app\'s "clientId" under "oauth" in agent.json.';
    throw refusal(`${service.label} lets no program register itself for a sign-in.`, remedy);
  }
  if (options.signIn) return options.signIn;
  if (wantsKey || ((!service || service.key) && keys.given(keys.variableFor(name)))) return "key";
  const ways = await waysOf(name, url, service, context);
  const [usual = "none"] = ways;
  if (!attended || ways.length === 1) return usual;
  const choices = ways.map((value) => ({ value, label: ACCESS[value] }));
  return answer(clack.select<Access>({ message: `How does the bot get into ${name}?`, options: choices }));
}

/** The ways of access that the server supports, with the default first. */
async function waysOf(name: string, url: string, service: Service | undefined, context: Context): Promise<Access[]> {
  if (service) return !service.signInUrl ? ["key"] : service.key ? ["user", "shared", "key"] : ["user", "shared"];
  if (!context.options.check) return ["none", "key", "user", "shared"];
  const reply = await probe(name, { url }, context);
  if (!reply.challenge) return ["none"];
  if (await unlessAborted(context.signal, offersSignIn(reply))) return ["user", "shared", "key"];
  if (reply.url === url) return ["key"];
  const remedy = `Nothing was written. If it takes another key too, set ${context.keys.variableFor(name)}.`;
  throw refusal("The server refuses the key in its address.", remedy);
}

async function withKey(
  name: string,
  url: string,
  service: Service | undefined,
  context: Context,
): Promise<ServerEntry> {
  const { keys, options, attended } = context;
  const { label = `the key of ${name}`, scheme = "Bearer" } = service?.key ?? {};
  const variable = keys.variableFor(name);
  for (let again = false; ; again = true) {
    const key = await keys.obtain(variable, { label, encode: options.header ? undefined : bareToken }, again);
    const entry = { url, headers: options.header ? { [options.header]: key } : { Authorization: `${scheme} ${key}` } };
    if (!options.check || !(await probe(name, entry, context)).challenge) return entry;
    const remedy = `Nothing was written. It takes ${label}, in ${variable} or with --key-stdin.`;
    if (!attended) throw refusal("The server refuses the key.", `${remedy} --header names another header for it.`);
    clack.log.error("The server refuses that key.");
  }
}

interface Reply {
  /** With its variables filled in. */
  url: string;
  isUp: boolean;
  /** The server's `WWW-Authenticate` challenge, if it refused the connection as unauthorised. */
  challenge?: Challenge;
}

/** Connects to an entry as the bot would. */
function probe(name: string, entry: ServerEntry, { agent, keys, signal }: Context): Promise<Reply> {
  const { server } = agent.draft(name, entry, keys.variables);
  if (server.type !== "http") throw new Error(`${name} is not a remote server.`);
  return connect(server, signal);
}

export async function connect(server: Remote, signal: AbortSignal): Promise<Reply> {
  let challenge: Challenge | undefined;
  const bearer: Bearer = {
    secrets: [],
    token: async () => undefined,
    async renew(response) {
      challenge = await challengeOf(response);
      throw new Error("It wants credentials.");
    },
  };
  const client = new McpClient({ endpoint: async () => ({ ...server, bearer }), secrets: [], log });
  try {
    await unlessAborted(signal, client.start());
    return { url: server.url, isUp: Boolean(challenge ?? client.catalog), challenge };
  } finally {
    await client.stop();
  }
}
