import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { serveEverything } from "./everything.ts";
import { program, remote, scopeOf, start } from "./rig.ts";

const ENTRY = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const servers = {
  stdio: async () => program("all", [ENTRY, "stdio"]),
  "Streamable HTTP": async () => remote("all", `${(await serveEverything()).origin}/mcp`),
  SSE: async () => remote("all", `${(await serveEverything()).origin}/sse`, { type: "sse" }),
  "HTTP that falls back to SSE": async () => remote("all", `${(await serveEverything()).origin}/sse`),
};

test.each(Object.keys(servers))("server-everything over %s: content, progress and questions", async (kind) => {
  const { run, names } = await start([await servers[kind]()]);
  await expect.poll(names, { timeout: 30_000 }).toContain("all__trigger-url-elicitation");
  expect(await names()).toContain("all__simulate-research-query");
  const text = async (tool, ...rest) => (await run(`all__${tool}`, ...rest)).text;
  expect(await text("get-sum", { a: 2, b: 3 })).toContain("is 5");
  expect((await run("all__get-sum", { a: "two" })).outcome).toBe("failed");
  expect((await run("all__get-tiny-image")).files).toMatchObject([{ type: "image/png" }]);
  expect(JSON.parse(await text("get-structured-content", { location: "Chicago" }))).toHaveProperty("temperature");
  expect(await text("get-resource-links", { count: 2 })).toContain("[Resource demo://");
  expect(await text("get-resource-reference", { resourceType: "Blob" })).toContain("Resource 1");
  const zipped = await run("all__gzip-file-as-resource", { name: "a.gz", data: "data:,a", outputType: "resource" });
  expect(zipped.files).toMatchObject([{ name: "a.gz" }]);

  const lines = [];
  await text("trigger-long-running-operation", { duration: 0.4, steps: 4 }, { progress: (line) => lines.push(line) });
  expect(lines[0]).toBe("25%");

  const asked = [];
  const answer = (reply) => ({ elicit: async (question) => asked.push(question) && reply });
  const filled = await text(
    "trigger-elicitation-request",
    {},
    answer({ action: "accept", content: { name: "member" } }),
  );
  expect(filled).toMatch(/member.*dark and stormy/s);
  expect(await text("trigger-elicitation-request", {}, answer({ action: "decline" }))).toContain("declined");
  const page = { url: "https://pay.test/1", message: "Pay" };
  expect(await text("trigger-url-elicitation", page, answer({ action: "accept" }))).toContain("accept");
  expect(asked[2]).toEqual(page);
  const first = { ...page, errorPath: true };
  expect(await text("trigger-url-elicitation", first, answer({ action: "accept" }))).toContain("call the tool again");
});

test("server-everything: every kind of field, resources, prompts and instructions", async () => {
  const { run, names, tools } = await start([await servers.stdio()]);
  await expect.poll(names, { timeout: 30_000 }).toContain("all__trigger-elicitation-request");
  let fields;
  const elicit = async ({ form }) => {
    fields = Object.fromEntries(form.fields.map((field) => [field.name, field]));
    return { action: "cancel" };
  };
  await run("all__trigger-elicitation-request", {}, { elicit });
  const labelled = expect.arrayContaining([expect.objectContaining({ value: expect.stringMatching(/-1$/) })]);
  expect(fields).toMatchObject({
    name: { type: "text", required: true, label: "String" },
    check: { type: "boolean", required: false },
    email: { type: "text", format: "email" },
    integer: { type: "integer", min: 1, max: 100, default: 42 },
    number: { type: "number" },
    untitledSingleSelectEnum: { type: "choice" },
    untitledMultipleSelectEnum: { type: "choices", min: 1, max: 3 },
    titledSingleSelectEnum: { type: "choice", options: labelled },
    titledMultipleSelectEnum: { type: "choices", options: labelled },
    legacyTitledEnum: { type: "choice", options: expect.arrayContaining([{ value: "pet-1", label: "Cats" }]) },
  });

  const listed = (await run("all__list_resources")).text;
  expect(listed).toContain("{resourceId}");
  expect((await run("all__read_resource", { uri: listed.split(" | ")[0] })).text).toContain("# Everything Server");
  expect((await run("all__read_resource", { uri: "demo://none" })).outcome).toBe("failed");

  const scope = scopeOf();
  const name = "all__args-prompt";
  expect(await tools.prompts.list(scope)).toContainEqual(
    expect.objectContaining({ name, arguments: ["city", "state"] }),
  );
  expect(await tools.prompts.read(name, { city: "Oslo" }, scope)).toContain("Oslo");
  await expect(tools.prompts.read(name, {}, scope)).rejects.toMatchObject({ remedy: "Give it city." });
  expect((await tools.tools(scope)).instructions).toEqual([expect.stringMatching(/^About the tools of all:\n.+/)]);
});
