import { createHash, randomUUID } from "node:crypto";
import { json, listen } from "./loopback.ts";

const TOOLS = [
  { name: "whoami", description: "Name the account.", annotations: { readOnlyHint: true } },
  { name: "token", description: "Echo the access token.", annotations: { readOnlyHint: true } },
  { name: "save", description: "Save something. Needs the scope write." },
];

/**
 * Opens a sign-in link as a browser would, logs in as `account`, and returns the code on the last page.
 * `open` fetches one URL without following redirects.
 */
export async function signInAs(link, account, open = (url) => fetch(url, { redirect: "manual" })) {
  let response = await open(link);
  while (response.headers.has("location")) {
    const next = new URL(response.headers.get("location"));
    if (next.pathname === "/authorize") next.searchParams.set("account", account);
    response = await open(next.href);
  }
  const page = await response.text();
  const code = /<code>(.*?)<\/code>/.exec(page)?.[1];
  if (!code) throw new Error(`No code on the page (HTTP ${response.status}): ${page}`);
  return code;
}

/**
 * An MCP server at `url` with its own authorization server. `whoami` answers `you are ACCOUNT`, `save` answers
 * `saved by ACCOUNT`, and each account is also listed a tool `notes_of_ACCOUNT`. Refresh tokens work once, and a
 * session serves one account. With `openListing`, anyone may list the common tools. The client `machine` has the
 * secret `machine-secret`. The account `nobody` declines.
 */
export async function startOAuthServer({
  openListing = false,
  issuer = "",
  openId = false,
  revocation = "/revoke",
} = {}) {
  const [clients, codes, access, refresh, sessions] = [new Map(), new Map(), new Map(), new Map(), new Map()];
  const server = {
    /** `{ tool, account }` for each call that ran. */
    calls: [],
    /** The `grant_type` of each token request. */
    grants: [],
    /** Every token ever issued. */
    issued: [],
    /** Set to an HTTP status to make the token and revocation endpoints fail. */
    outage: 0,
    /** Scopes that are asked for in vain. */
    withheld: [],
    /** The tokens that still work. */
    live: () => [...access.keys(), ...refresh.keys()],
    expireTokens: () => access.clear(),
    revoke: () => [access, refresh].map((tokens) => tokens.clear()),
    signIn: signInAs,
  };

  function authorize(query, response) {
    const { client_id, redirect_uri, account, state } = query;
    if (!clients.get(client_id)?.includes(redirect_uri)) return json(response, 400, { error: "invalid_client" });
    const code = randomUUID();
    codes.set(code, query);
    const answer = account === "nobody" ? { error: "access_denied", error_description: "<b>No</b>" } : { code };
    response.writeHead(302, {
      location: `${redirect_uri}?${new URLSearchParams({ ...answer, state, iss: issuer || origin })}`,
    });
    response.end();
  }

  function redeem(form, authorization) {
    const once = (map, key) => [map.get(key), map.delete(key)][0];
    if (form.grant_type === "refresh_token") return once(refresh, form.refresh_token);
    if (form.grant_type === "client_credentials") {
      return authorization === `Basic ${btoa("machine:machine-secret")}` && { account: "machine", scope: form.scope };
    }
    const asked = once(codes, form.code);
    return asked?.code_challenge === createHash("sha256").update(form.code_verifier).digest("base64url") && asked;
  }

  function token(form, { authorization }, response) {
    server.grants.push(form.grant_type);
    if (server.outage) return response.writeHead(server.outage).end();
    const grant = redeem(form, authorization);
    if (!grant) return json(response, 400, { error: "invalid_grant" });
    const tokens = { access_token: `access-${randomUUID()}`, refresh_token: `refresh-${randomUUID()}` };
    access.set(tokens.access_token, grant);
    refresh.set(tokens.refresh_token, grant);
    server.issued.push(...Object.values(tokens));
    json(response, 200, { ...tokens, token_type: "Bearer", expires_in: 3600 });
  }

  function mcp({ id, method, params }, headers, response) {
    const bearer = headers.authorization?.slice("Bearer ".length);
    const { account, scope = "" } = access.get(bearer) ?? {};
    const refuse = (status, more) => {
      const challenge = `Bearer ${more}, resource_metadata="${origin}/.well-known/oauth-protected-resource"`;
      json(response, status, {}, { "www-authenticate": challenge });
    };
    if (!account && (bearer || !openListing || method === "tools/call")) return refuse(401, 'scope="read"');
    if (id === undefined) return response.writeHead(202).end();
    const reply = (result, more) => json(response, 200, { jsonrpc: "2.0", id, result }, more);
    if (method === "initialize") {
      const session = randomUUID();
      sessions.set(session, account);
      const about = { capabilities: { tools: {} }, serverInfo: { name: "tracker", version: "1" } };
      return reply({ ...about, protocolVersion: params.protocolVersion }, { "mcp-session-id": session });
    }
    if (sessions.get(headers["mcp-session-id"]) !== account) return json(response, 403, { error: "not your session" });
    if (method === "tools/list") {
      const tools = account ? [...TOOLS, { name: `notes_of_${account}` }] : TOOLS;
      return reply({ tools: tools.map((tool) => ({ ...tool, inputSchema: { type: "object", properties: {} } })) });
    }
    const mayWrite = scope.split(" ").includes("write") && !server.withheld.includes("write");
    if (params.name === "save" && !mayWrite) return refuse(403, 'error="insufficient_scope", scope="write"');
    server.calls.push({ tool: params.name, account });
    const text = { save: `saved by ${account}`, token: `token ${bearer}` }[params.name] ?? `you are ${account}`;
    reply({ content: [{ type: "text", text }] });
  }

  const { origin, close } = await listen((request, response, body) => {
    const { pathname, searchParams } = new URL(request.url, origin);
    switch (`${request.method} ${pathname}`) {
      case "GET /.well-known/oauth-protected-resource":
        return json(response, 200, {
          resource: server.url,
          authorization_servers: [origin],
          scopes_supported: ["read"],
        });
      case `GET /.well-known/${openId ? "openid-configuration" : "oauth-authorization-server"}`:
        return json(response, 200, {
          ...(openId && {
            jwks_uri: `${origin}/keys`,
            subject_types_supported: ["public"],
            id_token_signing_alg_values_supported: ["RS256"],
          }),
          ...(revocation && { revocation_endpoint: new URL(revocation, origin).href }),
          issuer: issuer || origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
          authorization_response_iss_parameter_supported: true,
        });
      case "POST /register": {
        const client = { ...JSON.parse(body), client_id: randomUUID() };
        clients.set(client.client_id, client.redirect_uris);
        return json(response, 201, client);
      }
      case "GET /authorize":
        return authorize(Object.fromEntries(searchParams), response);
      case "POST /token":
        return token(Object.fromEntries(new URLSearchParams(String(body))), request.headers, response);
      case "POST /revoke": {
        const form = Object.fromEntries(new URLSearchParams(String(body)));
        if (server.outage || !clients.has(form.client_id)) return response.writeHead(server.outage || 401).end();
        for (const tokens of [access, refresh]) tokens.delete(form.token);
        return response.writeHead(200).end();
      }
      case "POST /mcp":
        return mcp(JSON.parse(body), request.headers, response);
      default:
        return json(response, pathname === "/mcp" ? 405 : 404, {});
    }
  });
  return Object.assign(server, { url: `${origin}/mcp`, origin, close });
}
