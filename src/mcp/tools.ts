// What a server lists, as the agent's tools.
import { createHash } from "node:crypto";
import type { Tool as ListedTool, Resource, ResourceTemplate } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import type { Scope } from "../agent/scope.ts";
import type { Tool, ToolContext, Toolkit, ToolResult } from "../agent/tool.ts";
import { assertNotFull } from "../lib/disk.ts";
import { type Call, call } from "./call.ts";
import type { Catalog } from "./catalog.ts";
import { toResult } from "./results.ts";
import type { Server } from "./server.ts";
import { callTool, cancelTask, wakeTask } from "./tasks.ts";

type Work = (call: Call, args: JsonObject) => Promise<ToolResult>;

const NAME_CHARS = 64;
const hash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8);

/** The result has no "__" and no final "_", so that `SERVER__TOOL` splits in only one way. */
const plain = (server: string): string => server.replace(/[^A-Za-z0-9-]+/g, "_").replace(/_$/, "") || "server";

/** What the names of a server's tools start with. No two servers share it. */
export function prefixOf(server: string, servers: readonly string[]): string {
  const prefix = plain(server);
  const clashes = prefix !== server && servers.some((other) => other !== server && plain(other) === prefix);
  return clashes ? `${prefix}_${hash(server)}` : prefix;
}

/** `SERVER__TOOL`, in the length and characters that models accept. The name is stable when other tools change. */
export function nameOf(prefix: string, tool: string): string {
  const name = `${prefix}__${tool}`;
  if (name.length <= NAME_CHARS && /^[\w-]+$/.test(name)) return name;
  const readable = `${prefix.slice(0, 20)}__${tool.replace(/[^\w-]/g, "_")}`;
  return `${readable.slice(0, NAME_CHARS - 9)}_${hash(name)}`;
}

/** Tools are made once, so that a step costs little and their `parameters` stay the same objects. */
const cache = new WeakMap<Catalog | Server, Tool[]>();

function cached(key: Catalog | Server, make: () => Tool[]): Tool[] {
  const tools = cache.get(key) ?? make();
  cache.set(key, tools);
  return tools;
}

/** A server's tools for one task. If two tools have the same name, the first is kept. */
export async function toolkitOf(server: Server, scope: Scope): Promise<Toolkit> {
  const { catalog, problem, starting, instance } = await server.view(scope);
  const names = new Set<string>();
  const tools = [
    ...(catalog ? cached(catalog, () => toolsIn(server, catalog)) : []),
    // `sign_in` stays listed after the sign-in, since the call that triggered the sign-in then runs again.
    ...(server.listsOnlyAfterSignIn ? cached(server, () => [signInTool(server)]) : []),
  ].filter(({ name }) => !names.has(name) && names.add(name));
  const instructions = tools.length > 0 && catalog?.instructions;
  return {
    tools: instance ? tools.map((tool) => ({ ...tool, instance })) : tools,
    instructions: instructions ? [`About the tools of ${server.settings.name}:\n${instructions}`] : [],
    problems: problem ? [problem] : [],
    starting,
  };
}

function toolsIn(server: Server, catalog: Catalog): Tool[] {
  const { settings, driver } = server;
  const listed = catalog.tools.flatMap((entry) => {
    const tool = toTool(server, entry, (call, args) => callTool(call, entry, args));
    return driver.adapt ? (driver.adapt(entry.name, tool) ?? []) : tool;
  });
  const allowed = settings.allowedTools && new Set(settings.allowedTools.map((name) => `${settings.name}/${name}`));
  const resources = catalog.hasResources ? resourceTools(server) : [];
  return [...listed, ...resources].filter(({ id }) => allowed?.has(id) ?? true);
}

function toTool(server: Server, listed: ListedTool, work: Work): Tool {
  const { name, description, title, inputSchema, annotations } = listed;
  const readOnly = annotations?.readOnlyHint === true;
  async function run(context: ToolContext, work: (call: Call) => Promise<ToolResult>): Promise<ToolResult> {
    const { workspace, paths } = server.filesOf(context);
    if (paths.length) await context.useFiles(workspace, { reads: paths, writes: readOnly ? [] : paths });
    if (paths.length && !readOnly) await assertNotFull(workspace);
    return call(server, readOnly, context, work);
  }
  return {
    name: nameOf(server.prefix, name),
    id: `${server.settings.name}/${name}`,
    title: [title, annotations?.title].find((given) => typeof given === "string"),
    description: String(description ?? title ?? ""),
    parameters: inputSchema && typeof inputSchema === "object" ? inputSchema : { type: "object", properties: {} },
    readOnly,
    policy: readOnly && annotations.openWorldHint !== true ? "allow" : "ask",
    // `openWorldHint` defaults to true in MCP. Few servers set it on reads, so a read is outward only if it says so.
    ...((annotations?.openWorldHint ?? !readOnly) !== false && { outward: true }),
    ...(!readOnly && server.settings.scope === "shared" && { writesShared: true }),
    ...(server.accounts?.shared === false && { personal: true }),
    readsFiles: (_args, scope) => server.filesOf(scope),
    run: (args, context) => run(context, (call) => work(call, args)),
    wake: (_args, context, { state }) => run(context, (call) => wakeTask(call, listed, state)),
    cancel: (state, scope, signal) => cancelTask(server, state, scope, signal),
  };
}

// The tools below are not listed by the server. They give the model its resources and its sign-in.

type Send = (method: string, params: JsonObject) => Promise<JsonObject>;

/** `read` resolves with a result in the shape of `tools/call`'s. */
const reading =
  (read: (args: JsonObject, send: Send) => Promise<JsonObject>): Work =>
  ({ use, signal, caller, onprogress }, args) =>
    use(async (connection) => {
      const send: Send = (method, params) => connection.request(method, params, { signal, caller, onprogress });
      return toResult(await read(args, send), connection.tokens);
    });

/** Stands for the cursor "", since models also send "" for an argument that they mean to leave out. */
const EMPTY_CURSOR = "(empty)";
const STRING = { type: "string" };
const text = (value: string): JsonObject => ({ content: [{ type: "text", text: value }] });
const reader = (name: string, description: string, properties = {}, required: string[] = []): ListedTool => ({
  name,
  description,
  inputSchema: { type: "object", properties, required },
  annotations: { readOnlyHint: true },
});

/** Calling this tool only connects to the server, which triggers the sign-in and then lists the real tools. */
function signInTool(server: Server): Tool {
  const { name } = server.settings;
  const entry = reader("sign_in", `Sign in to ${name}. Call this when you need ${name} and have no other tool of it.`);
  return toTool(
    server,
    entry,
    reading(async () => text(`Signed in. The tools of ${name} are available now.`)),
  );
}

function resourceTools(server: Server): Tool[] {
  const { name } = server.settings;
  const list = reader("list_resources", `List the documents and data of ${name}.`, { cursor: STRING });
  const read = reader("read_resource", `Read a resource of ${name}.`, { uri: STRING }, ["uri"]);
  return [toTool(server, list, reading(listResources)), toTool(server, read, reading(readResource))];
}

async function listResources({ cursor }: JsonObject, send: Send): Promise<JsonObject> {
  const isFirst = cursor === undefined || cursor === null || cursor === "";
  // A server may serve only one of the two lists.
  const [page, templates] = await Promise.allSettled([
    send("resources/list", isFirst ? {} : { cursor: cursor === EMPTY_CURSOR ? "" : cursor }),
    isFirst ? send("resources/templates/list", {}) : Promise.reject(),
  ]);
  if (page.status === "rejected" && templates.status === "rejected") throw page.reason;
  const { resources = [], nextCursor } = page.status === "fulfilled" ? page.value : {};
  const { resourceTemplates = [] } = templates.status === "fulfilled" ? templates.value : {};
  const lines = ([resources, resourceTemplates].flat() as Partial<Resource & ResourceTemplate>[]).map((item) =>
    [item.uri ?? item.uriTemplate, item.title ?? item.name, item.description].filter(Boolean).join(" | "),
  );
  const next = nextCursor === "" && cursor !== EMPTY_CURSOR ? EMPTY_CURSOR : nextCursor;
  return text([...lines, ...(next ? [`There are more: pass the cursor ${next}`] : [])].join("\n"));
}

async function readResource({ uri }: JsonObject, send: Send): Promise<JsonObject> {
  const { contents = [] } = await send("resources/read", { uri });
  return { content: [contents].flat().map((resource) => ({ type: "resource", resource })) };
}
