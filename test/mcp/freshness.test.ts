import { expect, onTestFinished, test } from "vitest";
import { json, listen } from "../support/loopback.ts";
import { remote, start } from "./rig.ts";

/** A server of revision 2026-07-28, with its open streams of changes. */
async function serve({ listChanged, ttlMs }) {
  const server = { tool: "first", streams: [] };
  const http = await listen((_request, response, body) => {
    const { id, method, params } = JSON.parse(body);
    const reply = (result) =>
      json(response, 200, {
        jsonrpc: "2.0",
        id,
        result: { resultType: "complete", ttlMs, cacheScope: "private", ...result },
      });
    if (method === "server/discover")
      return reply({ supportedVersions: ["2026-07-28"], capabilities: { tools: { listChanged } } });
    if (method === "tools/list") return reply({ tools: [{ name: server.tool, inputSchema: { type: "object" } }] });
    if (method !== "subscriptions/listen")
      return json(response, 400, { jsonrpc: "2.0", id, error: { code: -32022, message: "Unsupported" } });
    const _meta = { "io.modelcontextprotocol/subscriptionId": id };
    const notify = (name, more) =>
      response.write(
        `data: ${JSON.stringify({ jsonrpc: "2.0", method: `notifications/${name}`, params: { _meta, ...more } })}\n\n`,
      );
    response.writeHead(200, { "content-type": "text/event-stream" });
    notify("subscriptions/acknowledged", { notifications: params.notifications });
    server.streams.push({ notify, end: () => response.end() });
  });
  onTestFinished(http.close);
  const { names } = await start([remote("s", http.origin)]);
  expect(await names()).toEqual(["s__first"]);
  return { server, names };
}

test("when the stream of changes ends, the list is read again and a new stream is opened", async () => {
  const { server, names } = await serve({ listChanged: true, ttlMs: 0 });
  server.tool = "second";
  server.streams[0].end();
  await expect.poll(names, { timeout: 10_000 }).toEqual(["s__second"]);
  await expect.poll(() => server.streams.length, { timeout: 10_000 }).toBe(2);
  for (const tool of ["third", "fourth"]) {
    server.tool = tool;
    server.streams[1].notify("tools/list_changed");
    await expect.poll(names, { timeout: 10_000 }).toEqual([`s__${tool}`]);
  }
  expect(server.streams).toHaveLength(2);
});

test("a list is read again after its ttlMs", async () => {
  const { server, names } = await serve({ listChanged: false, ttlMs: 20 });
  server.tool = "second";
  await expect.poll(names, { timeout: 10_000 }).toEqual(["s__second"]);
});
