import { createHash } from "node:crypto";

const NAME_CHARS = 64;
const hash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8);

/** Holds no "__" and does not end in "_", so that a name splits in only one way. */
const plain = (server: string): string => server.replace(/[^A-Za-z0-9-]+/g, "_").replace(/_$/, "") || "server";

/** What the names of a server's tools start with. No two servers share it. */
export function prefixOf(server: string, servers: readonly string[]): string {
  const prefix = plain(server);
  const clashes = prefix !== server && servers.some((other) => other !== server && plain(other) === prefix);
  return clashes ? `${prefix}_${hash(server)}` : prefix;
}

/** `SERVER__TOOL` as models take it. It depends on no other tool, so it holds when a list changes. */
export function nameOf(prefix: string, tool: string): string {
  const name = `${prefix}__${tool}`;
  if (name.length <= NAME_CHARS && /^[\w-]+$/.test(name)) return name;
  const readable = `${prefix.slice(0, 20)}__${tool.replace(/[^\w-]/g, "_")}`;
  return `${readable.slice(0, NAME_CHARS - 9)}_${hash(name)}`;
}
