// Prepares a server's OAuth sign-in. People then sign in from chat, so nothing is registered or stored here.
import * as clack from "@clack/prompts";
import type { ServerEntry } from "../../config/schema.ts";
import { explain } from "../../lib/errors.ts";
import { urlFault } from "../../lib/report.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { Challenge } from "../../mcp/sign-in/tokens.ts";
import { printable } from "../../platforms/terminal/screen.ts";
import { newSecretKey } from "../setup/files.ts";
import { answer, askText } from "../setup/prompts.ts";
import { type Context, refusal } from "./candidate.ts";

interface Protected {
  url: string;
  challenge?: Challenge;
}

/** `otherIssuer`: what the authorization server calls itself, if that is not what was expected. */
async function inspect(
  server: Protected,
  issuer?: string,
  isRetry = false,
): Promise<{ registers: boolean; otherIssuer?: string }> {
  const { discoverFor, OtherIssuer } = await import("../../mcp/sign-in/oauth.ts");
  try {
    const { authorizationServerMetadata } = await discoverFor(server.url, server.challenge ?? {}, issuer);
    return { registers: Boolean(authorizationServerMetadata?.registration_endpoint) };
  } catch (error) {
    if (error instanceof OtherIssuer && !isRetry) {
      return { ...(await inspect(server, error.issuer, true)), otherIssuer: error.issuer };
    }
    throw refusal(`Its sign-in cannot be looked up: ${explain(error)}.`, "Nothing was written.");
  }
}

/** Whether the authorization server supports dynamic client registration. */
export const offersSignIn = (server: Protected): Promise<boolean> =>
  inspect(server).then(
    ({ registers }) => registers,
    () => false,
  );

/** Resolves with the entry's `oauth`. Without a `server`, nothing is tried. */
export async function setUpSignIn(
  mode: "user" | "shared",
  server: Protected | undefined,
  context: Context,
): Promise<ServerEntry["oauth"]> {
  const { agent, keys, notes, options } = context;
  const issuer = server ? await checkedIssuer(server, context) : options.issuer;
  if (!agent.env.get("SECRET_KEY")) keys.store("SECRET_KEY", newSecretKey());
  if (!agent.env.get("PUBLIC_URL")) await askPublicUrl(context);
  notes.push(
    mode === "user"
      ? "Each person gets a sign-in link in chat when they first need it. Webhooks, and the schedules and watches of " +
          "agent.json, act for no person: those need --sign-in shared or a key."
      : "An admin gets a sign-in link in chat when a task first needs it.",
  );
  return issuer ? { mode, issuer } : mode;
}

async function checkedIssuer(server: Protected, { options, attended, signal }: Context): Promise<string | undefined> {
  const { registers, otherIssuer } = await unlessAborted(signal, inspect(server, options.issuer));
  if (!registers) {
    const remedy = 'Give it a key, or write your own app\'s "clientId" under "oauth" in agent.json.';
    throw refusal("The server lets no program register itself for a sign-in.", remedy);
  }
  if (!otherIssuer) return options.issuer;
  const cause = printable(`Its sign-in names the issuer ${otherIssuer}, which is not the one that was expected.`);
  // The server chose this text, and agent.json would fill in a variable in it.
  if (otherIssuer.includes("${")) throw refusal(cause, "That is no address. Nothing was written.");
  const question = { message: `${cause} Is that the service's own?`, initialValue: false };
  if (attended && (await answer(clack.confirm(question)))) return otherIssuer;
  throw refusal(cause, "Nothing was written. If that is the service's own, give it with --issuer.");
}

async function askPublicUrl(context: Context): Promise<void> {
  const { agent, keys, notes, attended } = context;
  const url = attended && (await askText("The bot's address, as people's browsers reach it (Enter for none)", ""));
  const fault = url && urlFault(url);
  if (fault) {
    clack.log.error(`That ${fault.join(". ")}`);
    return askPublicUrl(context);
  }
  const { host, port } = agent.settings.http;
  if (url) keys.store("PUBLIC_URL", url);
  else notes.push(`Set PUBLIC_URL in .env to the bot's address from outside, or links will lead to ${host}:${port}.`);
}
