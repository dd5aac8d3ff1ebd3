import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { json, listen } from "../support/loopback.ts";
import { start, tempDir } from "./rig.ts";

export const STRING = { type: "string" };
export const KEY = "crm-secret-token";
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const documentOf = (paths, components = {}) => ({ openapi: "3.0.3", info: { title: "CRM" }, paths, components });
export const parameter = (name, location, more = {}) => ({ name, in: location, schema: STRING, ...more });
export const bodyOf = (schema, type = "application/json", more = {}) => ({ content: { [type]: { schema, ...more } } });

export const CRM = documentOf({
  "/customers/{id}": {
    parameters: [parameter("id", "path")],
    get: { operationId: "getCustomer", summary: "Look up a customer." },
    post: { operationId: "addNote", requestBody: bodyOf({ properties: { text: STRING } }) },
  },
});

/** An API on loopback, which answers as `answer` says, and the requests that reached it. */
export async function serveApi() {
  const api = { seen: [], answer: (response) => json(response, 200, { name: "Northwind" }) };
  const server = await listen((request, response, body) => {
    api.seen.push({ line: `${request.method} ${request.url}`, headers: request.headers, body: String(body) });
    return api.answer(response, request);
  });
  onTestFinished(server.close);
  return Object.assign(api, server);
}

export function fileWith(content, name = "api.json") {
  const file = join(tempDir(), name);
  writeFileSync(file, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}

export const entryOf = (openapi, url, more = {}) => ({
  name: "crm",
  scope: "shared",
  type: "openapi",
  openapi,
  url,
  headers: { Authorization: `Bearer ${KEY}` },
  ...more,
});

/** The server `crm`, with no bot around it. `sent` makes a call, and gives the request that it became. */
export async function openApi(document, { base = "/api", ...more } = {}) {
  const api = await serveApi();
  const entry = entryOf(fileWith(document), api.origin + base, more);
  const rig = await start([entry], { secrets: [KEY] });
  const call = (name, args, context) => rig.run(`crm__${name}`, args, context);
  async function sent(name, args) {
    const { outcome, text } = await call(name, args);
    if (outcome !== "ok") throw new Error(text);
    return api.seen.at(-1);
  }
  const schemaOf = async (name) => (await rig.find(`crm__${name}`)).parameters;
  return { ...rig, api, entry, call, sent, schemaOf, check: async () => (await rig.tools.check())[0] };
}
