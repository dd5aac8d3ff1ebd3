// A REST API from its OpenAPI document, which says where calls go and which key they carry.
import { isAbsolute } from "node:path";
import { z } from "zod";
import type { JsonObject } from "../../agent/model.ts";
import { bareToken } from "../../config/environment.ts";
import type { ServerEntry } from "../../config/schema.ts";
import { nameFrom } from "../../config/servers.ts";
import { MINUTE } from "../../lib/limits.ts";
import { urlFault } from "../../lib/report.ts";
import { dereference, objectOf, parseDocument, readBytes, textOf, Unsupported } from "../../mcp/openapi/document.ts";
import { askText } from "../setup/prompts.ts";
import { type Candidate, type Context, refusal, refuseFlags } from "./candidate.ts";
import { isSameAddress, type KeyKind } from "./keys.ts";

const requirements = z.array(z.record(z.string(), z.unknown()));
const server = z.object({
  url: z.string(),
  variables: z.record(z.string(), z.object({ default: z.unknown().transform(textOf) })).optional(),
});
const scheme = z.union([
  z.object({
    type: z.literal("apiKey"),
    in: z.enum(["header", "query", "cookie"]),
    name: z.string().regex(/^[\w.-]+$/),
  }),
  z.object({
    type: z.literal("http"),
    scheme: z
      .string()
      .toLowerCase()
      .pipe(z.enum(["bearer", "basic"])),
  }),
  z.object({ type: z.enum(["oauth2", "openIdConnect"]) }),
]);
type Scheme = z.infer<typeof scheme>;

const BEARER: Scheme = { type: "http", scheme: "bearer" };

/** `source` is an absolute path or an address. */
export async function apiServer(source: string, context: Context): Promise<Candidate> {
  const { agent, keys, options, notes } = context;
  const isFile = isAbsolute(source);
  const fault = !isFile && urlFault(source);
  if (fault) throw refusal(`The document's address ${fault[0]}.`, fault[1]);
  // A document may need the API's key, which no other host may see.
  const isAtApi = !isFile && URL.parse(options.url ?? "")?.origin === new URL(source).origin;
  const key = isAtApi && keys.given(options.env?.[0]);
  const headers = key && { [options.header ?? "Authorization"]: options.header ? key : `Bearer ${bareToken(key)}` };
  const document = await parseDocument(await readBytes(source, AbortSignal.timeout(MINUTE), headers || {}), source);
  refuseFlags(options, ["signIn", "issuer"], "an OpenAPI document");
  const title = textOf(objectOf(document.info).title).replace(/[^a-z\d]+/gi, "-");
  return {
    name: nameFrom({ command: title }),
    isSame: (one) => one.type === "openapi" && (isFile ? one.openapi === source : isSameAddress(one.openapi, source)),
    async setUp(name) {
      const url = keys.hideIn(name, options.url ?? (await baseOf(document, isFile ? undefined : source, context)));
      const entry = { openapi: isFile ? agent.refer(source, ".") : keys.hideIn(name, source), url };
      const [variable, isAsked] = [keys.variableFor(name), options.header || options.env];
      const { needed, offered } = schemesOf(document);
      const chosen: Scheme[] = options.header ? [{ type: "apiKey", in: "header", name: options.header }] : needed;
      if (!chosen.length && (isAsked || keys.given(variable))) chosen.push(offered[0] ?? BEARER);
      const [first, ...others] = chosen;
      notes.push(`Its calls go to ${url}.${first && options.check ? " No call was made, so the key is untried." : ""}`);
      if (others.length) notes.push('The document asks for more than one key. Put the others in its "headers".');
      return first ? withKey(entry, first, await keys.obtain(variable, kindOf(first, url))) : entry;
    },
  };
}

/** The first address in `servers`. A relative one starts at the document's own address. */
async function baseOf(document: JsonObject, from: string | undefined, { attended }: Context): Promise<string> {
  const { url = "/", variables } = server.safeParse([document.servers].flat()[0]).data ?? {};
  const filled = url.replace(/\{([^{}]*)\}/g, (written, name: string) => variables?.[name]?.default ?? written);
  // A brace that is left could name one of the bot's variables, which agent.json would fill in.
  const found = /[{}]/.test(filled) ? undefined : URL.parse(filled, from)?.href;
  const usual = found && !urlFault(found) ? found : undefined;
  if (attended) return askText("Where do its calls go?", usual);
  if (usual) return usual;
  throw refusal("The document does not give the API's full address.", "Give it with --url. Nothing was written.");
}

/** `needed` are those of the first requirement that can be met, of the whole API or else of an operation. */
function schemesOf(document: JsonObject): { needed: Scheme[]; offered: Scheme[] } {
  const declared = objectOf(objectOf(document.components).securitySchemes);
  function read(name: string): Scheme[] {
    try {
      return [scheme.safeParse(dereference(declared[name], document)).data].filter((one) => one !== undefined);
    } catch (error) {
      if (error instanceof Unsupported) return [];
      throw error;
    }
  }
  const operations = Object.values(Object(document.paths)).flatMap((item) => Object.values(Object(item)));
  const needed = [document, ...operations]
    .flatMap((part) => requirements.safeParse(Object(part).security).data ?? [])
    .map((requirement) => Object.keys(requirement).flatMap(read))
    .filter((schemes) => schemes.length > 0);
  // A token from OAuth soon expires, so a lasting key is taken where there is a choice.
  const lasting = needed.find(([first]) => first?.type === "apiKey" || first?.type === "http");
  return { needed: lasting ?? needed[0] ?? [], offered: Object.keys(declared).flatMap(read) };
}

const isBasic = (one: Scheme): boolean => one.type === "http" && one.scheme === "basic";

function kindOf(one: Scheme, url: string): KeyKind {
  const host = URL.parse(url)?.host;
  if (isBasic(one)) {
    const encode = (pair: string): string => (pair.includes(":") ? Buffer.from(pair).toString("base64") : pair);
    return { label: `USER:PASSWORD for ${host} (in .env, as base64)`, encode };
  }
  if (one.type !== "apiKey") return { label: `a bearer token for ${host}`, encode: bareToken };
  const encode = (key: string): string => (/^([\w.~-]|%[\dA-F]{2})+$/.test(key) ? key : encodeURIComponent(key));
  return { label: `the ${one.name} for ${host}`, encode: one.in === "query" ? encode : undefined };
}

function withKey(entry: { openapi: string; url: string }, one: Scheme, key: string): ServerEntry {
  if (one.type !== "apiKey")
    return { ...entry, headers: { Authorization: `${isBasic(one) ? "Basic" : "Bearer"} ${key}` } };
  if (one.in === "query")
    return { ...entry, url: `${entry.url}${entry.url.includes("?") ? "&" : "?"}${one.name}=${key}` };
  return { ...entry, headers: one.in === "header" ? { [one.name]: key } : { cookie: `${one.name}=${key}` } };
}
