// What a token must cover, when it is renewed, and how to get one without a person.
import { explain } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Bearer } from "../transport/session.ts";
import type { MachineSettings } from "./oauth.ts";

/** What a server's 401 or 403 asks for. Plain JSON. */
export interface Challenge {
  scope?: string;
  resourceMetadataUrl?: string;
}

export async function challengeOf(refusal: Response): Promise<Challenge> {
  const { extractWWWAuthenticateParams } = await import("@modelcontextprotocol/sdk/client/auth.js");
  const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(refusal);
  return { scope, resourceMetadataUrl: resourceMetadataUrl?.href };
}

export const scopesIn = (...scopes: (string | undefined)[]): string[] => [
  ...new Set(scopes.flatMap((scope) => scope?.split(" ").filter(Boolean) ?? [])),
];

export const joinScopes = (...scopes: (string | undefined)[]): string | undefined =>
  scopesIn(...scopes).join(" ") || undefined;

/** When to renew a token: shortly before it expires. */
export const renewalTime = (expiresIn: number | undefined, now = Date.now()): number | undefined =>
  expiresIn ? now + 0.9 * expiresIn * SECOND : undefined;

/** Adds tokens to those that are masked, and keeps the newest few. */
export function remember(secrets: string[], ...tokens: (string | undefined)[]): void {
  for (const token of tokens) if (token && !secrets.includes(token)) secrets.push(token);
  secrets.splice(0, secrets.length - 6);
}

/** A token that needs no person. It is kept in memory only, since a new token can be requested at any time. */
export function machineBearer(serverUrl: string, settings: MachineSettings): Bearer {
  const secrets: string[] = [];
  const stopped = new AbortController();
  let wanted: Challenge = { scope: settings.scope };
  let current: { token: string; renewAt?: number } | undefined;
  let obtaining: Promise<string> | undefined;

  async function obtain(): Promise<string> {
    try {
      const tokens = await (await import("./oauth.ts")).obtain(serverUrl, settings, wanted, stopped.signal);
      remember(secrets, tokens.access_token);
      current = { token: tokens.access_token, renewAt: renewalTime(tokens.expires_in, performance.now()) };
      return current.token;
    } catch (error) {
      throw new Error(`Its client credentials got no token: ${explain(error)}`);
    } finally {
      obtaining = undefined;
    }
  }
  const obtainOnce = (): Promise<string> => {
    obtaining ??= obtain();
    return obtaining;
  };

  return {
    secrets,
    stop: () => stopped.abort(),
    token: async () => (performance.now() >= (current?.renewAt ?? Infinity) ? obtainOnce() : current?.token),
    async renew(refusal, token, tries) {
      // The first try may have had no token, and the second a token with too few scopes.
      if (tries >= 2)
        throw new Error(`The server refuses the token of its client credentials (HTTP ${refusal.status}).`);
      const challenge = await challengeOf(refusal);
      wanted = { ...challenge, scope: joinScopes(wanted.scope, challenge.scope) };
      return current && current.token !== token ? current.token : obtainOnce();
    },
  };
}
