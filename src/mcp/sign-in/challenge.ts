import { SECOND } from "../../util/limits.ts";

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

/** For requests to an authorization server. */
export const timelyFetch = (url: string | URL, init?: RequestInit): Promise<Response> =>
  fetch(url, { ...init, signal: AbortSignal.timeout(20 * SECOND) });

/** A little before a token lapses. */
export const renewalTime = (expiresIn: number | undefined): number | undefined =>
  expiresIn ? Date.now() + 0.9 * expiresIn * SECOND : undefined;

/** Adds tokens to those that are masked, and keeps the newest few. */
export function remember(secrets: string[], ...tokens: (string | undefined)[]): void {
  for (const token of tokens) if (token && !secrets.includes(token)) secrets.push(token);
  secrets.splice(0, secrets.length - 6);
}
