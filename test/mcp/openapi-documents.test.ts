// Which tools a document gives, and what the model is told of them.
import { writeFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { json } from "../support/loopback.ts";
import {
  bodyOf,
  CRM,
  documentOf,
  entryOf,
  fileWith,
  KEY,
  openApi,
  parameter,
  ref,
  STRING,
  serveApi,
} from "./openapi-rig.ts";
import { scopeOf, start } from "./rig.ts";

const taking = (schema, schemas) =>
  documentOf({ "/things": { post: { operationId: "make", requestBody: bodyOf(schema) } } }, { schemas });

async function bodySchema(schema, schemas) {
  const parameters = await (await openApi(taking(schema, schemas))).schemaOf("make");
  new Ajv2020({ strict: false }).validateSchema(parameters, true);
  expect(JSON.stringify(parameters)).not.toContain("$ref");
  return parameters.properties.body;
}

test("GET and HEAD run unasked, and every other method asks and is outward", async () => {
  const methods = ["get", "head", "post", "put", "patch", "delete", "options"];
  const { find } = await openApi(documentOf({ "/a": Object.fromEntries(methods.map((method) => [method, {}])) }));
  for (const method of methods) {
    const { readOnly, policy, outward } = await find(`crm__${method}_a`);
    expect([readOnly, policy, outward]).toEqual(
      /get|head/.test(method) ? [true, "allow", undefined] : [false, "ask", true],
    );
  }
});

test("every operation gets a name of its own that models take, and rules know it by its id", async () => {
  const ids = ["same", "same", undefined, "get_2", "issues/list for repo", "x".repeat(200), 7, "any*"];
  const paths = Object.fromEntries(ids.map((operationId, n) => [`/${n}`, { get: { operationId } }]));
  const { tools, api, run } = await openApi(documentOf(paths));
  const reached = {};
  for (const { id, name } of (await tools.tools(scopeOf())).tools) {
    expect(name).toMatch(/^crm__[\w-]{1,59}$/);
    await run(name);
    reached[api.seen.at(-1).line.at(-1)] = id.slice("crm/".length);
  }
  expect(Object.values(reached)).toEqual(["same", "same_get_1", "get_2_2", "get_2", ids[4], ids[5], "7", "any_"]);
});

test("allowedTools picks from more operations than a server may have", async () => {
  const paths = Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`/p${n}`, { get: {} }]));
  const { names, check } = await openApi(documentOf(paths), { allowedTools: ["get_p2099", "get_p"] });
  expect(await names()).toEqual(["crm__get_p2099"]);
  expect(await check()).toMatchObject({ status: "warning", detail: "It has no tool named get_p." });
});

test("parameters come from the path, the operation and references, and keep their names where they can", async () => {
  const item = {
    parameters: [parameter("id", "query"), parameter("limit", "query"), parameter("gone", "path")],
    post: {
      operationId: "act",
      parameters: [{ $ref: "#/components/parameters/a~1b" }, parameter("body", "query"), parameter("id", "header")],
      requestBody: { $ref: "#/components/requestBodies/Text" },
    },
  };
  const { schemaOf, sent } = await openApi(
    documentOf(
      { "/c/{id}": item },
      {
        parameters: { "a/b": parameter("limit", "query", { schema: { type: "integer" }, description: "How many." }) },
        requestBodies: { Text: { required: true, ...bodyOf(STRING, "text/plain") } },
      },
    ),
  );
  const { properties, required } = await schemaOf("act");
  expect(Object.keys(properties)).toEqual(["id", "query_id", "limit", "query_body", "header_id", "body"]);
  expect([required, properties.limit]).toEqual([["id", "body"], { type: "integer", description: "How many." }]);
  expect(await sent("act", { id: "1", query_id: "2", header_id: "3", query_body: "4", body: "fünf" })).toMatchObject({
    line: "POST /api/c/1?id=2&body=4",
    headers: { id: "3", "content-type": "text/plain" },
    body: "fünf",
  });
});

test("the spellings of 3.0 and of FastAPI become plain JSON Schema", async () => {
  const schemas = {
    Base: { required: ["id", "name"], properties: { id: { ...STRING, readOnly: true }, name: STRING } },
  };
  const properties = {
    name: { maxLength: 9 },
    state: { ...STRING, enum: ["on"], nullable: true, example: "on", "x-order": 1 },
    price: { type: "number", minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
    due: { anyOf: [{ ...STRING, format: "date", maxLength: 5000 }, { type: "null" }], title: "Due" },
    kind: { oneOf: [{ const: "a" }, { type: "integer" }] },
    $ref2: { allOf: [ref("Base/properties/name")], description: "Another." },
  };
  const body = await (await openApi(taking({ allOf: [ref("Base"), { properties }] }, schemas))).schemaOf("make");
  expect(body.properties.body).toEqual({
    type: "object",
    required: ["name"],
    properties: {
      name: { type: "string", maxLength: 9 },
      state: { type: ["string", "null"], enum: ["on", null] },
      price: { type: "number", exclusiveMinimum: 0, maximum: 5 },
      due: { type: ["string", "null"], description: "Format: date." },
      kind: { anyOf: [{ enum: ["a"] }, { type: "integer" }] },
      $ref2: { type: "string", description: "Another." },
    },
  });
});

test("a schema that extends one which lists it has the fields of both", async () => {
  const kind = (field) => ({ allOf: [ref("Pet"), { properties: { [field]: STRING } }] });
  const schemas = {
    Pet: { properties: { name: STRING }, oneOf: [ref("Cat"), ref("Dog")] },
    Cat: kind("purr"),
    Dog: kind("bark"),
  };
  const { pet, cat } = (await bodySchema({ properties: { pet: ref("Pet"), cat: ref("Cat") } }, schemas)).properties;
  expect(cat).toEqual({ type: "object", properties: { name: STRING, purr: STRING } });
  expect(pet.anyOf.map(({ properties }) => Object.keys(properties).join())).toEqual(["name,purr", "name,bark"]);
});

test("cycles end, whichever keyword they go through", async () => {
  const schemas = {
    Note: {
      properties: { text: STRING, replies: { items: ref("Note") }, a: ref("A"), all: ref("All"), one: ref("One") },
    },
    A: ref("B"),
    B: ref("A"),
    All: { allOf: [ref("All"), STRING] },
    One: { oneOf: [ref("One")] },
  };
  const body = await bodySchema(ref("Note"), schemas);
  expect(body.properties).toMatchObject({ text: STRING, replies: { items: { type: "object" } }, a: {}, all: STRING });
  expect(JSON.stringify(body).length).toBeLessThan(1000);
});

test.each(["properties", "allOf", "anyOf"])(
  "references that multiply through %s give a small schema",
  async (keyword) => {
    const level = (n) => {
      const refs = Array.from({ length: 10 }, () => ref(`L${n + 1}`));
      return { [keyword]: keyword === "properties" ? { ...refs } : refs };
    };
    const schemas = { ...Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`L${n}`, level(n)])), L40: STRING };
    const body = await bodySchema({ properties: { deep: ref("L0"), last: STRING } }, schemas);
    expect(body.properties.last).toEqual(STRING);
    expect(JSON.stringify(body).length).toBeLessThan(12_000);
  },
);

test("a body with very many fields names the required ones, and takes the rest", async () => {
  const properties = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`field${n}`, STRING]));
  const body = await bodySchema({ properties, required: ["field1999"] });
  expect(body).toMatchObject({ properties: { field0: STRING }, required: ["field1999"], additionalProperties: true });
  expect(JSON.stringify(body).length).toBeLessThan(12_000);
});

test("what cannot be offered is named with its reason, and no reference is loaded", async () => {
  const other = await serveApi();
  const post = (operationId, requestBody) => ({ post: { operationId, requestBody } });
  const file = { type: "string", format: "binary" };
  const paths = {
    "/a": post("byAddress", bodyOf(ref("Far"))),
    "/b": post("byFile", bodyOf({ $ref: fileWith(STRING) })),
    "/c": post("dangling", bodyOf(ref("Nothing"))),
    "/d": post("upload", bodyOf(file, "application/octet-stream")),
    "/e": post("attach", bodyOf({ required: ["file"], properties: { file, name: STRING } }, "multipart/form-data")),
    "/f": { $ref: "./f.yaml" },
    "/../g": { get: { operationId: "climbs" } },
    "/h": { trace: { operationId: "echo" }, get: { operationId: "search", requestBody: { required: true } } },
    "/i": { get: { operationId: "fine", responses: { 200: { $ref: `${other.origin}/answer` } } } },
    "/j": { get: { operationId: "loop", parameters: [{ $ref: "#/paths/~1j/get/parameters/0" }] } },
  };
  const Far = { properties: { self: ref("Far"), inner: { items: { $ref: `${other.origin}/far.json` } } } };
  const { names, check } = await openApi(documentOf(paths, { schemas: { Far } }));
  expect(await names()).toEqual(["crm__fine"]);
  const { status, detail } = await check();
  expect(status).toBe("warning");
  for (const part of [
    ...["byAddress", "byFile", "/f"].map((name) => `${name} refers to another document`),
    ...["dangling refers to", "upload takes a file", "attach takes a file", "climbs has", "echo uses TRACE"],
    ...["search needs a body", "loop refers to"],
  ]) {
    expect(detail).toContain(part);
  }
  expect(other.seen).toEqual([]);
});

const YAML = `openapi: 3.1.0
x-bomb: [&a [x, x, x, x], ${Array.from({ length: 30 }, (_, n) => `&a${n} [${Array(4).fill(n ? `*a${n - 1}` : "*a")}]`)}]
x-shared: &shared { summary: Größe, parameters: [{ name: on, in: query, schema: { enum: [no, 2024-01-01] } }] }
paths:
  /a:
    get: { <<: *shared, operationId: read }
    post:
      operationId: write
      description: *a29
      requestBody:
        content:
          application/json:
            schema: &tree { properties: { child: *tree, odd: { enum: *a29, default: *a29, type: *a29 } } }
`;

test.each([
  ["UTF-8 with a BOM", Buffer.from(`\ufeff${YAML}`)],
  ["UTF-16", Buffer.from(`\ufeff${YAML.replaceAll("\n", "\r\n")}`, "utf16le")],
])("YAML in %s may use anchors, also cyclic and multiplying ones, under any file name", async (_, bytes) => {
  const { find, schemaOf } = await openApi(bytes);
  expect(await find("crm__read")).toMatchObject({
    title: "Größe",
    parameters: { properties: { on: { enum: ["no", "2024-01-01"] } } },
  });
  const { child, odd } = (await schemaOf("write")).properties.body.properties;
  expect([child.properties.child, odd]).toEqual([{ type: "object" }, {}]);
});

test.each([
  [{ swagger: "2.0", paths: {} }, /Swagger 2\. Convert it .*swagger2openapi/],
  ["<html><body>Swagger UI</body></html>", /no "openapi" version.*not a page/],
  ["openapi: 3.0.0\npaths: [\n", /neither JSON nor YAML: .* in line \d/],
  ["", /neither JSON nor YAML|no "openapi" version/],
])("%j is a fault with a remedy", async (document, words) => {
  const { check, names } = await openApi(document);
  expect(await check()).toMatchObject({ status: "fault", detail: expect.stringMatching(words) });
  expect((await check()).remedy).toContain('"openapi"');
  expect(await names()).toEqual([]);
});

test("a document's address gets the keys only on the API's own host, and not after a redirect", async () => {
  const [api, other] = [await serveApi(), await serveApi()];
  api.answer = (response) => response.writeHead(302, { location: `${other.origin}/moved` }).end();
  other.answer = (response) => json(response, 200, CRM);
  for (const { origin } of [api, other]) {
    const { names } = await start([entryOf(`${origin}/spec`, api.origin, { headers: { "x-api-key": KEY } })]);
    expect(await names()).toEqual(["crm__addNote", "crm__getCustomer"]);
  }
  const keysAt = ({ seen }) => seen.map(({ headers }) => headers["x-api-key"]);
  expect([keysAt(api), keysAt(other)]).toEqual([[KEY], [undefined, undefined]]);
});

test("a reload reads the document again", async () => {
  const { entry, update, tools, names } = await openApi(CRM);
  writeFileSync(entry.openapi, JSON.stringify(documentOf({ "/new": { get: {} } })));
  await update([entry]);
  await tools.check();
  expect(await names()).toEqual(["crm__get_new"]);
});

test("a reload fails whole if a working API's document is broken", async () => {
  const { entry, update, names, call } = await openApi(CRM);
  writeFileSync(entry.openapi, "openapi: 3.0.0\npaths: [\n");
  await expect(update([entry, { ...entry, name: "other", openapi: fileWith(CRM) }])).rejects.toThrow(/crm: .*YAML/);
  expect(await names()).toEqual(["crm__addNote", "crm__getCustomer"]);
  expect((await call("getCustomer", { id: "7" })).outcome).toBe("ok");
});

test("a document that never worked does not block a reload", async () => {
  const { entry, update, names, tools } = await openApi("");
  await update([entry, { ...entry, name: "other", openapi: fileWith(CRM) }]);
  await tools.check();
  expect(await names()).toEqual(["other__addNote", "other__getCustomer"]);
});

test("a check sends no request, and tells when the API is down", async () => {
  const { api, check } = await openApi(CRM);
  expect([await check(), api.seen]).toMatchObject([{ status: "ok", detail: "2 tools" }, []]);
  await api.close();
  expect(await check()).toMatchObject({ status: "warning", detail: expect.stringContaining("ECONNREFUSED") });
});
