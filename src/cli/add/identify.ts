// Decides which kind of server the command's argument names.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../lib/errors.ts";
import { nearest } from "../../lib/suggest.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { BUILTINS } from "../../loader/settings.ts";
import { apiServer } from "./api.ts";
import { type Candidate, type Context, refusal, refuseFlags } from "./candidate.ts";
import { CATALOGUE } from "./catalogue.ts";
import { npmServer, PACKAGE_SPEC } from "./npm.ts";
import { connect, remoteServer } from "./remote.ts";

const BUILT_IN = Object.keys(BUILTINS.servers.all);
const KNOWN = [...CATALOGUE.flatMap(({ name, aliases = [] }) => [name, ...aliases]), ...BUILT_IN];
const LABELS = CATALOGUE.map(({ label }) => label).join(", ");
const KINDS = `Name one of ${LABELS}; an MCP server's address; an npm package; or an OpenAPI document.`;
const DOCUMENT = /\.(json|ya?ml)$/i;

export async function identify(given: string, args: string[], context: Context): Promise<Candidate> {
  // A shell splits "Hugging Face".
  const known = knownServer([given, ...args].join(""), context);
  if (known) return known;
  const what = given.trim();
  const spec = knownServer(what, context) ? undefined : packageIn(what);
  if (spec) return npmServer(spec, args, context);
  if (args.length) throw refusal("Only an npm package takes arguments.", "Add one server at a time.");
  return /^https?:\/\//i.test(what) ? atAddress(what, context) : apiServer(resolvePath(process.cwd(), what), context);
}

function knownServer(what: string, context: Context): Candidate | undefined {
  const word = what.toLowerCase().replace(/[\s_-]/g, "");
  const service = CATALOGUE.find(({ name, aliases }) => name === word || aliases?.includes(word));
  if (service) return remoteServer(checked(context.options.url ?? service.url), service, context);
  if (!BUILT_IN.includes(word)) return undefined;
  refuseFlags(context.options, ["url", "env", "keyStdin", "header", "signIn", "issuer"], "a built-in server");
  return {
    name: word,
    builtin: word,
    isSame: (server) => server.type === "builtin" && server.builtin === word,
    setUp: async () => ({ builtin: word }),
  };
}

/**
 * Undefined for an address or a file. Adding a package runs its code, so a likely typo of a catalogue name is refused.
 */
function packageIn(what: string): string | undefined {
  if (/^https?:\/\//i.test(what)) return undefined;
  if (what.startsWith("npm:") && PACKAGE_SPEC.test(what.slice(4))) return what.slice(4);
  const path = resolvePath(process.cwd(), what);
  const isPath = /^[.~/]|\\/.test(what);
  if (existsSync(path) && !statSync(path).isDirectory()) return undefined;
  if (isPath && existsSync(join(path, "package.json"))) return path;
  if (isPath || DOCUMENT.test(what)) {
    throw refusal(`${path} is neither a file nor a folder with a package.json.`, "Check the path.");
  }
  if (/^(localhost|[\w-]+(\.[\w-]+)+)([:/?]|$)/.test(what)) {
    throw refusal("That looks like an address.", "Start it with https:// or http://, or with npm: for a package.");
  }
  const [, name] = PACKAGE_SPEC.exec(what) ?? [];
  const asPackage = name ? ` For the npm package of that name, write npm:${what}.` : "";
  const meant = !what.startsWith("@") && nearest(name ?? what, KNOWN, Math.max(2, (name ?? what).length / 3));
  if (meant) throw refusal(`"${what}" is not in the catalogue.`, `Did you mean "${meant}"?${asPackage}`);
  if (name) return what;
  throw refusal("That names no server.", KINDS);
}

function checked(address: string): string {
  if (/^https?:\/\/\S+$/i.test(address) && URL.canParse(address)) return address;
  throw refusal("That is not a web address.", "Write it in full, starting with http:// or https://.");
}

/** Tells an MCP server from an OpenAPI document by the address's path or, failing that, by trying both. */
async function atAddress(address: string, context: Context): Promise<Candidate> {
  const { options, signal } = context;
  const { pathname, username } = new URL(checked(address));
  const isMcp = /\/(mcp|sse)\/?$/i.test(pathname);
  if (DOCUMENT.test(pathname) || options.url || (!isMcp && /openapi|swagger|api-docs/i.test(pathname))) {
    return apiServer(address, context);
  }
  const remote = remoteServer(address, undefined, context);
  if (isMcp || username || options.signIn || !options.check) return remote;
  if ((await connect({ type: "http", url: address, headers: {} }, signal)).isUp) return remote;
  return apiServer(address, context).catch((error: unknown) => {
    if (hasCode(error, "not-openapi") || hasCode(error, "openapi-unreadable")) return remote;
    throw error;
  });
}
