// Ends a sign-in at its provider (RFC 7009). The SDK finds the endpoint, and has no call for it.
import {
  assertSecureTokenEndpoint,
  discoverAuthorizationServerMetadata,
  type OAuthDiscoveryState,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import { BLOCKED, routeOf } from "../../lib/addresses.ts";
import { hasCode } from "../../lib/errors.ts";
import { newDispatcher } from "../../lib/network.ts";
import { type Flow, timedFetch } from "./oauth.ts";

const endpointSchema = z.object({
  revocation_endpoint: z.string(),
  revocation_endpoint_auth_methods_supported: z.array(z.string()).optional(),
});

/** The SDK drops these fields from an OpenID provider's metadata, so they are read from the response that it accepts. */
async function findEndpoint(discovery: OAuthDiscoveryState): Promise<z.infer<typeof endpointSchema> | undefined> {
  let metadata: unknown = discovery.authorizationServerMetadata;
  if (!endpointSchema.safeParse(metadata).success) {
    await discoverAuthorizationServerMetadata(discovery.authorizationServerUrl, {
      skipIssuerValidation: true,
      async fetchFn(url, init) {
        const response = await timedFetch(url, init);
        if (response.ok) metadata = await response.clone().json();
        return response;
      },
    });
  }
  return endpointSchema.safeParse(metadata).data;
}

/** Rejects with the reason if a token may still work. */
export async function revoke({ client, discovery, tokens }: Flow): Promise<void> {
  const endpoint = discovery && (await findEndpoint(discovery));
  if (!endpoint || !client || !tokens) throw new Error("its authorization server offers no way to do so");
  const url = assertSecureTokenEndpoint(endpoint.revocation_endpoint);
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = discovery;
  // Tokens go to a private address only if the sign-in itself took place there.
  const allowHosts = [issuer, metadata?.token_endpoint ?? issuer]
    .map((address) => new URL(address))
    .map(({ hostname, port, protocol }) => `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`);
  const { lookup } = await routeOf({ owner: "the server", allowHosts }, url).catch((error: unknown) => {
    throw hasCode(error, BLOCKED) ? new Error("its revocation endpoint is not a public address") : error;
  });

  const { client_id, client_secret } = client;
  const methods =
    endpoint.revocation_endpoint_auth_methods_supported ?? metadata?.token_endpoint_auth_methods_supported;
  const method = selectClientAuthMethod(client, methods ?? []);
  const isBasic = method === "client_secret_basic";
  const headers = isBasic ? { authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}` } : undefined;
  const identity = !isBasic && { client_id, ...(method !== "none" && client_secret && { client_secret }) };

  const dispatcher = await newDispatcher({ connect: { lookup } });
  try {
    const refusals: number[] = [];
    // The refresh token first, since it could make another access token.
    for (const hint of ["refresh_token", "access_token"] as const) {
      const token = tokens[hint];
      if (!token) continue;
      const body = new URLSearchParams({ token, token_type_hint: hint, ...identity });
      const response = await timedFetch(url, {
        method: "POST",
        headers,
        body,
        redirect: "manual",
        dispatcher,
      } as object);
      if (!response.ok) refusals.push(response.status);
    }
    if (refusals.length) throw new Error(`its authorization server answered HTTP ${refusals[0]}`);
  } finally {
    await dispatcher.destroy();
  }
}
