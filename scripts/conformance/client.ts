// What the suite starts for each scenario. It plays the model and the person, and leaves MCP to the tool layer.
import { tmpdir } from "node:os";
import { SignInNeeded, type Tool, type ToolContext } from "../../src/agent/tool.ts";
import type { OAuthSettings } from "../../src/mcp/settings.ts";
import { memoryCredentials } from "../../test/mcp/credentials.ts";
import { openServers } from "../../test/mcp/open.ts";
import { listen } from "../../test/support/loopback.ts";
import { signInAs } from "../../test/support/oauth-server.ts";

const SIGN_INS = 3;
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? "";
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

// Some scenarios name outside hosts, to see whether a client trusts them. No request leaves the machine.
const { fetch } = globalThis;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (["localhost", "127.0.0.1", "[::1]"].includes(hostname)) return fetch(input, init);
  throw new Error(`${hostname} is not on loopback`);
};

/** What an admin who was handed these credentials would put in agent.json. */
function oauthSettings(): OAuthSettings | undefined {
  if (!scenario.startsWith("auth/")) return undefined;
  const client = { clientId: given.client_id, clientSecret: given.client_secret };
  if (given.idp_id_token) {
    const idp = { tokenUrl: given.idp_token_endpoint, clientId: given.idp_client_id, idToken: given.idp_id_token };
    return { mode: "exchange", ...client, idp };
  }
  if (scenario.includes("client-credentials")) {
    return { mode: "client", ...client, privateKey: given.private_key_pem, algorithm: given.signing_algorithm };
  }
  return { mode: "user", ...client, clientMetadataUrl: "https://conformance-test.local/client-metadata.json" };
}

const front = await listen((request, response) =>
  servers.routes.find((route) => request.url.startsWith(route.path))?.handle(request, response),
);
const url = process.argv.at(-1) ?? "";
const servers = openServers(
  [{ name: "suite", scope: "shared", type: "http", url, headers: {}, oauth: oauthSettings() }],
  {
    sharedWorkspace: tmpdir(),
    signIn: { credentials: memoryCredentials(), secretKey: "for this run only", baseUrl: front.origin },
  },
);

const context = {
  thread: "suite:channel:1",
  place: { platform: "suite", channel: "channel" },
  person: { id: "member", name: "member", standing: "member", groups: [] },
  workspace: tmpdir(),
  threadWorkspace: tmpdir(),
  unattended: false,
  steered: false,
  tainted: false,
  signal: new AbortController().signal,
  progress() {},
  elicit: async () => ({ action: "accept" }),
} satisfies ToolContext;

/** The arguments that the scenario dictates, or else a number for each that takes one. */
function callsOf(tool: Tool, all: Tool[], listed: string): Record<string, unknown>[] {
  // This one asks for the other tool's schema, as the model was given it.
  if (tool.id === "suite/json_schema_echo") return [{ schema: all.find((other) => other !== tool)?.parameters }];
  if (tool.id === "suite/read_resource") return [{ uri: listed.split(" | ")[0] }];
  const dictated = given.toolCalls?.filter(({ name }) => tool.id === `suite/${name}`).map((call) => call.arguments);
  const numbers = Object.entries(tool.parameters.properties ?? {}).filter(([, { type }]) => type === "number");
  return dictated?.length ? dictated : [Object.fromEntries(numbers.map(([name]) => [name, 2]))];
}

async function useEveryTool(): Promise<void> {
  const toolkit = await servers.tools(context);
  if (toolkit.problems?.length) throw new Error(toolkit.problems.join("\n"));
  let last = "";
  for (const tool of toolkit.tools) {
    for (const args of callsOf(tool, toolkit.tools, last)) {
      last = (await tool.run(args, context)).text;
      console.log(tool.name, last);
    }
  }
}

async function work(signInsLeft: number): Promise<void> {
  try {
    await useEveryTool();
  } catch (error) {
    if (!(error instanceof SignInNeeded) || signInsLeft === 0) throw error;
    const code = await signInAs(await servers.signIns.link("suite", context.place, context.person), "member");
    await servers.signIns.confirm("suite", context.place, context.person, code);
    await work(signInsLeft - 1);
  }
}

try {
  await servers.check();
  await work(SIGN_INS);
} finally {
  await Promise.all([servers.stop(), front.close()]);
}
