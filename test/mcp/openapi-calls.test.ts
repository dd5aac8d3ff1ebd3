// What a call sends, what it can never send, and what its answer becomes.
import { expect, test } from "vitest";
import { LIMITS, MINUTE } from "../../src/lib/limits.ts";
import { json } from "../support/loopback.ts";
import { until } from "../support/until.ts";
import { bodyOf, CRM, documentOf, KEY, openApi, parameter, STRING, serveApi } from "./openapi-rig.ts";
import { skippableTime } from "./rig.ts";

const reading = (parameters, path = "/c") => documentOf({ [path]: { get: { operationId: "read", parameters } } });
const writing = (requestBody) => documentOf({ "/c": { post: { operationId: "write", requestBody } } });
const [LIST, OBJECT] = [["a,b", "c d"], { r: 1, g: "&" }];

test.each([
  ["query", {}, LIST, "?v=a%2Cb&v=c%20d"],
  ["query", {}, OBJECT, "?r=1&g=%26"],
  ["query", {}, false, "?v=false"],
  ["query", {}, [], ""],
  ["query", { explode: false }, LIST, "?v=a%2Cb,c%20d"],
  ["query", { explode: false }, OBJECT, "?v=r,1,g,%26"],
  ["query", { style: "pipeDelimited" }, [1, 2], "?v=1%7C2"],
  ["query", { style: "spaceDelimited" }, [1, 2], "?v=1%202"],
  ["query", { style: "deepObject" }, { a: { b: 1 }, c: [2] }, "?v%5Ba%5D%5Bb%5D=1&v%5Bc%5D%5B%5D=2"],
  ["query", { schema: undefined, content: { "application/json": {} } }, { a: 1 }, "?v=%7B%22a%22%3A1%7D"],
  ["path", {}, "a/b?c#d é", "/a%2Fb%3Fc%23d%20%C3%A9"],
  ["path", {}, "main...v1.2", "/main...v1.2"],
  ["path", {}, 0, "/0"],
  ["path", {}, LIST, "/a%2Cb,c%20d"],
  ["path", { explode: true }, OBJECT, "/r=1,g=%26"],
  ["path", { style: "label", explode: true }, [1, 2], "/.1.2"],
  ["path", { style: "matrix", explode: true }, [1, 2], "/;v=1;v=2"],
])("in the %s with %j, %j is sent as %s", async (location, style, v, ending) => {
  const schema = { type: Array.isArray(v) ? "array" : typeof v };
  const path = location === "path" ? "/c/{v}" : "/c";
  const { sent } = await openApi(reading([parameter("v", location, { schema, ...style })], path), { base: "/api/" });
  expect((await sent("read", { v })).line).toBe(`GET /api/c${ending}`);
});

test("no value leaves its place in the path", async () => {
  const paths = { ...CRM.paths, "/customers/export": { get: { operationId: "exportAll" } } };
  const { api, call } = await openApi(documentOf(paths), { allowedTools: ["getCustomer"] });
  const climbing = [
    "..",
    ".",
    "%2e%2e",
    ".%2E",
    "%252e%252e",
    "../admin",
    "a/../../b",
    "..\\b",
    "..%2fb",
    "..;x",
    " .. ",
    "．．",
  ];
  for (const id of [...climbing, "", " ", "/", null, undefined, [".."], [], {}, "export", "EXPORT"]) {
    expect(await call("getCustomer", { id }), String(id)).toMatchObject({
      outcome: "failed",
      text: expect.stringMatching(/^Not sent: /),
    });
  }
  expect(api.seen).toEqual([]);
});

test("no value makes the path another operation's", async () => {
  const others = ["/customers/{id}/cards", "/customers/{id}:export", "/{kind}/7"].map((path) => [path, { get: {} }]);
  const { call, sent } = await openApi(documentOf({ ...CRM.paths, ...Object.fromEntries(others) }));
  for (const id of ["7/cards", "7/Cards/", "7:export"]) {
    expect((await call("getCustomer", { id })).text).toMatch(/^Not sent: .* another operation, get_customers_id_/);
  }
  for (const id of ["7", "7/other", "cards"]) {
    expect((await sent("getCustomer", { id })).line).toBe(`GET /api/customers/${encodeURIComponent(id)}`);
  }
});

test("neither the document nor a value changes the host", async () => {
  const other = await serveApi();
  const [servers, host] = [[{ url: other.origin }], `127.0.0.1:${other.port}`];
  const get = (operationId) => ({ servers, get: { operationId, servers } });
  const paths = { "{to}": get("bare"), [`//${host}/x`]: get("slashes"), [`@${host}/y?beta=true#one`]: get("at") };
  const { api, sent } = await openApi({ ...documentOf(paths), servers }, { base: "" });
  await sent("bare", { to: `${other.origin}/z` });
  await sent("slashes");
  expect((await sent("at")).line).toBe(`GET /@${host}/y?beta=true`);
  expect([api.seen.length, other.seen]).toEqual([3, []]);
});

test("what the settings give is not an argument, in any letter case, and cannot be replaced", async () => {
  const own = {
    header: ["X-TENANT", "x_tenant", "Host", "X-HTTP-Method-Override"],
    query: ["API_KEY", "api_key[0]"],
    cookie: ["Session"],
  };
  const fixed = Object.entries(own).flatMap(([location, names]) => names.map((name) => parameter(name, location)));
  const free = [
    parameter("filter", "query", { schema: { type: "object" } }),
    parameter("q", "query"),
    parameter("X-Trace", "header"),
    parameter("theme", "cookie"),
  ];
  const { api, call, sent, schemaOf } = await openApi(reading([...fixed, ...free]), {
    base: "/api?api_key=k%2B1",
    headers: { "X-Tenant": "ours", Cookie: "session=ours" },
  });
  expect(Object.keys((await schemaOf("read")).properties)).toEqual(["filter", "q", "X-Trace", "theme"]);
  const args = Object.fromEntries(fixed.map(({ name }) => [name, "theirs"]));
  const request = await sent("read", { ...args, q: "&api_key=x", "X-Trace": "t", theme: "a; session=x" });
  expect(request).toMatchObject({
    line: "GET /api/c?api_key=k%2B1&q=%26api_key%3Dx",
    headers: { "x-tenant": "ours", "x-trace": "t", cookie: "session=ours; theme=a%3B%20session%3Dx" },
  });
  expect(JSON.stringify(request)).not.toContain("theirs");

  const filters = ["api_key", "Api.Key", "api_key[]", "q"].map((key) => ({ filter: { [key]: "x" } }));
  for (const bad of [...filters, { q: { admin: true } }, { "X-Trace": "a\r\nX-Tenant: theirs" }]) {
    expect((await call("read", bad)).text).toMatch(/^Not sent: /);
  }
  expect(api.seen).toHaveLength(1);
});

test("an unknown or missing argument sends nothing, and the error names the right ones", async () => {
  const { api, call } = await openApi(CRM);
  expect(await call("addNote", { text: "called" })).toEqual({
    outcome: "failed",
    text: "Not sent: there is no argument text, and id must be given. Call it again with these arguments: id, body. The request's fields go inside body.",
  });
  expect(api.seen).toEqual([]);
});

test("a body is sent as JSON where the operation takes that", async () => {
  const content = { "application/xml": {}, "application/merge-patch+json": {} };
  const responses = { 201: { content: { "text/html": {}, "application/vnd.api+json": {} } } };
  const { sent } = await openApi(
    documentOf({ "/c": { post: { operationId: "write", requestBody: { content }, responses } } }),
  );
  expect(await sent("write", { body: { gone: null } })).toMatchObject({
    headers: { "content-type": "application/merge-patch+json", accept: "application/vnd.api+json" },
    body: '{"gone":null}',
  });
  expect((await sent("write", {})).body).toBe("");
});

test("a form nests as its encoding says", async () => {
  const encoding = { items: { style: "deepObject", explode: true } };
  const { sent } = await openApi(writing(bodyOf({}, "application/x-www-form-urlencoded", { encoding })));
  const { body } = await sent("write", {
    body: { name: "a+b&c", tags: [1, 2], items: [{ price: "p" }], meta: { a: 1 }, none: null },
  });
  expect([...new URLSearchParams(body)].map((pair) => pair.join(" "))).toEqual([
    "name a+b&c",
    "tags 1",
    "tags 2",
    "items[0][price] p",
    'meta {"a":1}',
  ]);
});

test("a multipart form is offered without its optional files", async () => {
  const properties = { name: STRING, logo: { ...STRING, format: "binary" } };
  const { sent, schemaOf } = await openApi(writing(bodyOf({ properties }, "multipart/form-data")));
  expect((await schemaOf("write")).properties.body.properties).toEqual({ name: STRING });
  const { body, headers } = await sent("write", { body: { name: "Zoë" } });
  expect([...(await new Response(body, { headers }).formData())]).toEqual([["name", "Zoë"]]);
});

/** The results of a read and of a write that are answered so. Each is sent once. */
async function answered(answer) {
  const { api, call } = await openApi(CRM);
  api.answer = answer;
  const results = [await call("getCustomer", { id: "7" }), await call("addNote", { id: "7" })];
  expect(api.seen).toHaveLength(2);
  return results;
}

test.each([
  [404, "failed"],
  [401, "failed"],
  [429, "failed"],
  [500, "unknown"],
  [503, "unknown"],
])("HTTP %i fails a read, leaves a write %s, and gives the API's words", async (status, outcome) => {
  const text = expect.stringMatching(new RegExp(`HTTP ${status}.*retry-after: 9.*its reason`, "s"));
  const results = await answered((response) => json(response, status, { error: "its reason" }, { "retry-after": 9 }));
  expect(results).toEqual([
    { outcome: "failed", text },
    { outcome, text },
  ]);
});

test.each([
  [301, "failed"],
  [302, "unknown"],
  [303, "ok"],
  [307, "failed"],
])("HTTP %i is not followed, and a write is then %s", async (status, outcome) => {
  const other = await serveApi();
  const text = expect.stringContaining(`location: ${other.origin}/there`);
  const results = await answered((response) => response.writeHead(status, { location: `${other.origin}/there` }).end());
  expect([results, other.seen]).toEqual([
    [
      { outcome: "failed", text },
      { outcome, text },
    ],
    [],
  ]);
});

test.each([
  [301, "/api/customers/7/", ["GET"]],
  [307, "/api/customers/7/?other=1", ["GET", "POST"]],
  [307, "/api/customers/8", []],
  [307, "/api/export", []],
])("HTTP %i to %s is followed for %j", async (status, location, methods) => {
  const { api, call } = await openApi(CRM);
  api.answer = (response, { url }) =>
    url === "/api/customers/7" ? response.writeHead(status, { location }).end() : json(response, 200, {});
  await call("getCustomer", { id: "7" });
  await call("addNote", { id: "7", body: { text: "Hi" } });
  expect(api.seen.filter(({ line }) => !line.endsWith("/7"))).toMatchObject(
    methods.map((method) => ({
      line: `${method} /api/customers/7/`,
      headers: { authorization: `Bearer ${KEY}` },
      body: method === "POST" ? '{"text":"Hi"}' : "",
    })),
  );
});

test("a trailing slash that leads to another operation is not followed", async () => {
  const { api, call } = await openApi(documentOf({ "/a": { get: { operationId: "one" } }, "/a/": { get: {} } }));
  api.answer = (response) => response.writeHead(307, { location: "/api/a/" }).end();
  expect([(await call("one", {})).outcome, api.seen.length]).toEqual(["failed", 1]);
});

test.each([
  ["before its answer", (response) => response.destroy()],
  ["within its answer", (response) => response.writeHead(200).write("{", () => response.destroy())],
])("a write whose connection drops %s has an unknown outcome", async (_, answer) => {
  expect((await answered(answer)).map(({ outcome }) => outcome)).toEqual(["failed", "unknown"]);
});

test("a write to an API that is down has failed for certain", async () => {
  const { api, call } = await openApi(CRM);
  await api.close();
  expect(await call("addNote", { id: "7" })).toEqual({
    outcome: "failed",
    text: "The server cannot be reached (ECONNREFUSED).",
  });
});

test.each([
  [200, { "content-type": "application/json" }, '{"id": 12345678901234567890}', '{"id": 12345678901234567890}'],
  [201, { location: "/c/8" }, "", "HTTP 201 Created\nlocation: /c/8"],
  [204, {}, "", "HTTP 204 No Content"],
  [200, { "content-type": "text/csv; charset=ISO-8859-1" }, Buffer.from("Zoë", "latin1"), "Zoë"],
  [200, { "content-type": "application/vnd.github.diff" }, "+a", "+a"],
  [200, { link: '</c?page=2>; rel="next"' }, "[]", '[]\n[There are more pages. link: </c?page=2>; rel="next"]'],
])("HTTP %i with %j is passed on as text", async (status, headers, body, text) => {
  const [read] = await answered((response) => response.writeHead(status, headers).end(body));
  expect(read).toMatchObject({ outcome: "ok", text });
});

test("a binary answer is a file", async () => {
  const data = Buffer.from([0x25, 0x50, 0xff, 0]);
  const headers = { "content-type": "application/pdf", "content-disposition": 'attachment; filename="../bill 7.pdf"' };
  const [read] = await answered((response) => response.writeHead(200, headers).end(data));
  expect(read).toMatchObject({ outcome: "ok", files: [{ name: "bill_7.pdf", type: "application/pdf", data }] });
});

test("too large an answer fails a read, and a write is known to be done", async () => {
  const text = expect.stringContaining("larger than 32 MB");
  const results = await answered((response) => response.end(Buffer.alloc(LIMITS.toolResultBytes + 1, "a")));
  expect(results).toEqual([
    { outcome: "failed", text },
    { outcome: "ok", text },
  ]);
});

test.each(["a stop", "the deadline"])("%s ends a call that is never answered, and its connection", async (cause) => {
  const { api, call } = await openApi(CRM);
  let isClosed = false;
  api.answer = (response) =>
    response.on("close", () => {
      isClosed = true;
    });
  const [skip, stop] = [skippableTime(), new AbortController()];
  const result = call("addNote", { id: "7" }, { signal: stop.signal });
  await until("the request", () => api.seen.length);
  await (cause === "a stop" ? stop.abort() : skip(5 * MINUTE));
  expect((await result).outcome).toBe("unknown");
  await until("the connection's end", () => isClosed);
});

test("an error that quotes the key is masked", async () => {
  const [read] = await answered((response) => json(response, 401, { error: `${KEY} has expired` }));
  expect(read.text).toContain("[secret] has expired");
});
