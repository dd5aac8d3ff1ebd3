// The OAuth steps, through the newer MCP SDK, since only that SDK checks issuers and does cross-app access.
import {
  type AuthOptions,
  auth,
  ClientCredentialsProvider,
  CrossAppAccessProvider,
  discoverOAuthServerInfo,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  type OAuthTokens,
  PrivateKeyJwtProvider,
  refreshAuthorization,
  requestJwtAuthorizationGrant,
  type StoredOAuthClientInformation,
} from "@modelcontextprotocol/client";
import { explain } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { OAuthSettings } from "../settings.ts";
import type { Challenge } from "./tokens.ts";

export type PersonalSettings = OAuthSettings & { mode: "user" | "shared" };
export type MachineSettings = OAuthSettings & { mode: "client" | "exchange" };

export interface Client {
  serverUrl: string;
  settings: PersonalSettings;
  metadata: OAuthClientProvider["clientMetadata"];
}

/** The state of one sign-in. Plain JSON, so that any replica can take the next step. */
export interface Flow {
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  verifier?: string;
  authorizationUrl?: string;
  tokens?: OAuthTokens;
}

/** Without a logger of its own, the SDK writes to the console. */
const QUIET = {};

export function timedFetch(url: string | URL, init?: RequestInit, stopped?: AbortSignal): Promise<Response> {
  const control = new AbortController();
  // Not `AbortSignal.any`: in Node 20, a timeout that only it refers to may be collected before it fires.
  setTimeout(() => control.abort(new Error("The authorization server did not answer")), 20 * SECOND).unref();
  return fetch(url, { ...init, signal: stopped ? AbortSignal.any([control.signal, stopped]) : control.signal });
}

function providerOver(flow: Flow, { settings, metadata }: Client, state = ""): OAuthClientProvider {
  const keep =
    <K extends keyof Flow>(key: K) =>
    (value: Flow[K]): void => {
      flow[key] = value;
    };
  const { clientId, clientSecret } = settings;
  return {
    sdkLogger: QUIET,
    redirectUrl: metadata.redirect_uris[0],
    clientMetadata: metadata,
    clientMetadataUrl: settings.clientMetadataUrl,
    state: () => state,
    clientInformation: () =>
      flow.client ?? (clientId ? { client_id: clientId, client_secret: clientSecret } : undefined),
    saveClientInformation: keep("client"),
    discoveryState: () => flow.discovery,
    saveDiscoveryState: keep("discovery"),
    saveResourceUrl: keep("resource"),
    codeVerifier: () => flow.verifier ?? "",
    saveCodeVerifier: keep("verifier"),
    redirectToAuthorization: (url) => keep("authorizationUrl")(url.href),
    tokens: () => undefined,
    saveTokens: keep("tokens"),
  };
}

const optionsFor = (serverUrl: string, { scope, resourceMetadataUrl }: Challenge): AuthOptions => ({
  serverUrl,
  scope,
  resourceMetadataUrl: resourceMetadataUrl ? new URL(resourceMetadataUrl) : undefined,
  fetchFn: timedFetch,
});

const withoutSlash = (url: string | undefined): string | undefined => url?.replace(/\/$/, "");

export class OtherIssuer extends Error {
  /** What the authorization server calls itself. */
  readonly issuer: string;

  constructor(issuer: string, expected: string) {
    const remedy = 'If that is right, give it as the "issuer" in "oauth".';
    super(`Its authorization server's issuer is ${issuer}, not ${expected}. ${remedy}`);
    this.issuer = issuer;
  }
}

/** Finds the authorization server. Its issuer must equal the configured `issuer` or, by default, its own address. */
async function discover({ serverUrl, ...options }: AuthOptions, issuer?: string): Promise<OAuthDiscoveryState> {
  const found = await discoverOAuthServerInfo(serverUrl, { ...options, skipIssuerMetadataValidation: true });
  const claimed = found.authorizationServerMetadata?.issuer ?? found.authorizationServerUrl;
  const expected = issuer ?? found.authorizationServerUrl;
  // A server of revision 2025-03-26 names no issuer to compare with, so any on its own origin is taken.
  const isOwn = !issuer && !found.resourceMetadata && claimed.startsWith(`${new URL(serverUrl).origin}/`);
  if (isOwn || withoutSlash(claimed) === withoutSlash(expected)) {
    return { ...found, resourceMetadataUrl: options.resourceMetadataUrl?.href };
  }
  throw new OtherIssuer(claimed, expected);
}

/** Only discovers the authorization server, and registers no client. */
export const discoverFor = (serverUrl: string, challenge: Challenge, issuer?: string): Promise<OAuthDiscoveryState> =>
  discover(optionsFor(serverUrl, challenge), issuer);

/** Discovers, registers if need be, and makes the URL at which a person signs in. */
export async function begin(client: Client, challenge: Challenge, state: string): Promise<Flow> {
  const options = optionsFor(client.serverUrl, challenge);
  const flow: Flow = { discovery: await discover(options, client.settings.issuer) };
  await auth(providerOver(flow, client, state), options);
  return flow;
}

export async function finish(client: Client, begun: Flow, authorizationCode: string, iss?: string): Promise<Flow> {
  const flow = { ...begun };
  await auth(providerOver(flow, client), { ...optionsFor(client.serverUrl, {}), authorizationCode, iss });
  return { ...flow, verifier: undefined, authorizationUrl: undefined };
}

/** Undefined when only a new sign-in helps. Rejects on a temporary failure of the authorization server. */
export async function refresh({ client, discovery, resource, tokens }: Flow): Promise<OAuthTokens | undefined> {
  if (!client || !discovery || !tokens?.refresh_token) return undefined;
  return refreshAuthorization(discovery.authorizationServerUrl, {
    metadata: discovery.authorizationServerMetadata,
    clientInformation: client,
    refreshToken: tokens.refresh_token,
    resource,
    fetchFn: timedFetch,
  }).catch((error: unknown) => {
    const temporary = ["server_error", "temporarily_unavailable", "too_many_requests"];
    if (error instanceof OAuthError && !temporary.includes(error.code)) return undefined;
    throw error;
  });
}

function machineProvider(settings: MachineSettings, fetchFn: FetchLike): OAuthClientProvider {
  const { clientId, clientSecret = "" } = settings;
  const common = { clientId, clientName: "Threadling", logger: QUIET };
  if (settings.mode === "client") {
    const { privateKey, algorithm = "RS256" } = settings;
    if (privateKey) return new PrivateKeyJwtProvider({ ...common, privateKey, algorithm });
    return new ClientCredentialsProvider({ ...common, clientSecret });
  }
  const { tokenUrl: tokenEndpoint, ...idp } = settings.idp;
  return new CrossAppAccessProvider({
    ...common,
    clientSecret,
    fetchFn,
    async assertion({ authorizationServerUrl: audience, resourceUrl: resource, scope, fetchFn }) {
      const request = { ...idp, tokenEndpoint, audience, resource, scope, fetchFn };
      const { jwtAuthGrant } = await requestJwtAuthorizationGrant(request).catch((error: unknown) => {
        throw new Error(`The identity provider gave no grant: ${explain(error)}`);
      });
      return jwtAuthGrant;
    },
  });
}

/** Gets tokens with client credentials, without a person. */
export async function obtain(
  serverUrl: string,
  settings: MachineSettings,
  challenge: Challenge,
  stopped: AbortSignal,
): Promise<OAuthTokens> {
  const fetchFn: FetchLike = (url, init) => timedFetch(url, init, stopped);
  const options = { ...optionsFor(serverUrl, challenge), fetchFn };
  const discovery = await discover(options, settings.issuer);
  const provider = Object.assign(machineProvider(settings, fetchFn), { discoveryState: () => discovery });
  await auth(provider, options);
  return (await provider.tokens()) as OAuthTokens;
}
