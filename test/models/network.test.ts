import { writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor } from "../../src/lib/network.ts";
import { Filter } from "../../src/plugins/browser/proxy.ts";
import { serveEverything } from "../mcp/everything.ts";
import { privateAuthority, startProxy } from "../support/company-network.ts";
import { listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { setUp } from "./harness.ts";

afterEach(() => void vi.unstubAllEnvs());

function useVariables(variables) {
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"]) {
    for (const spelling of [name, name.toLowerCase()]) vi.stubEnv(spelling, variables[name]);
  }
}

test.each([
  ["https://a.example.com", "", true],
  ["wss://a.example.com", "other.com, example.com", false],
  ["https://a.example.com", "*.EXAMPLE.com", false],
  ["https://notexample.com", ".example.com", true],
  ["https://example.com", "example.com:443", false],
  ["https://example.com", "example.com:8443", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8", true],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://example.com", "*", false],
  ["https://localhost:8080", "", false],
  ["http://example.com", "", false],
])("%s with NO_PROXY=%s takes HTTPS_PROXY: %s", (address, NO_PROXY, isProxied) => {
  useVariables({ HTTPS_PROXY: "proxy.test:3128", NO_PROXY });
  expect(proxyFor(address)).toBe(isProxied ? "http://proxy.test:3128" : undefined);
});

test.each(["http", "https"])("a proxy that wants a password is named as the cause, over %s", async (scheme) => {
  const { url } = await startProxy();
  useVariables({ HTTP_PROXY: new URL(url).origin });
  const { ask } = await setUp({ retries: 0 }, (server) => ({ endpointUrl: server.url.replace("http", scheme) }));
  await expect(ask()).rejects.toThrow("the proxy answered HTTP 407");
});

onBothPlatforms((test, platform) => {
  /** Runs a task with a remote tool, with the model, the tool's server and the platform's API behind TLS. */
  async function work(team, variables, hosts = {}) {
    const secure = privateAuthority(team.dir);
    const api = `${platform.toUpperCase()}_API_URL`;
    const endpointUrl = await secure(team.model.url, hosts.model);
    const url = await secure(`${(await serveEverything()).origin}/mcp`, hosts.tools);
    team.env[api] = await secure(team.env[api]);
    writeFileSync(join(team.dir, ".env"), `NODE_EXTRA_CA_CERTS=ca.pem\n${variables}`);
    team.model.script = ({ results }) =>
      results.length ? says(results[0]) : uses(["far__echo", { message: "across" }]);
    await team.spawn({ endpointUrl, servers: [{ name: "far", url }], tools: [{ match: "far/*", policy: "allow" }] });
    await team.mention("hello").shows("Echo: across");
    return [endpointUrl, url, team.env[api]].map((address) => `${new URL(address).host} tunnel`);
  }

  test("a proxy and a private authority in .env hold for the model, tools and platform", async ({ team }) => {
    const { url, seen } = await startProxy();
    const hosts = { model: "model.company.test", tools: "tools.company.test" };
    const tunnels = await work(team, `HTTPS_PROXY=${url}\nHTTP_PROXY=${url}`, hosts);
    expect(seen).toEqual(expect.arrayContaining([...tunnels, `${new URL(team.chat.origin).host} websocket`]));
    expect(team.output).not.toMatch(/p(@|%40)ss/);
  });

  test("NO_PROXY goes round the proxy, and the authority still holds", async ({ team }) => {
    const { url, seen } = await startProxy();
    await work(team, `https_proxy=${url}\nhttp_proxy=${url}\nno_proxy=127.0.0.0/8`);
    expect(seen).toEqual([]);
  });
});

test("the browser's filter checks an address before it hands it to the company's proxy", async () => {
  const { url, seen } = await startProxy();
  useVariables({ HTTP_PROXY: url });
  const page = await listen((_, response) => response.end("the page"));
  const known = async (host) => (host === "private.test" ? [{ address: "127.0.0.1", family: 4 }] : []);
  const filter = new Filter(["wiki.test"], known);
  const { port } = new URL(await filter.listen());
  onTestFinished(() => Promise.all([filter.close(), page.close()]));
  const open = (host) =>
    new Promise((resolve) => get({ host: "127.0.0.1", port, path: `http://${host}:${page.port}/` }, resolve)).then(
      text,
    );
  expect(await open("wiki.test")).toBe("the page");
  expect(await open("private.test")).toContain("not a public address");
  expect(await open("unknown.test")).toContain("not found");
  expect(seen).toEqual([`wiki.test:${page.port} GET /`]);
});
