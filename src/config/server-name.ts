import { isIP } from "node:net";
import { isCredentialName } from "./secrets.ts";

const RUNNERS = /^(npx|npm|pnpm|pnpx|yarn|bunx?|node|tsx|deno|uvx?|pipx|python[\d.]*|py|docker|podman|cmd|java|go)$/;
const RUNNER_WORDS = /^(run|dlx|exec|x|tool|\/c)$/;
const FLAGS_WITH_VALUE = /^(-[evpwu]|--(env|env-file|volume|mount|name|network|import|require|with|python|from))$/;
const GENERIC = /^(mcp|servers?|modelcontextprotocol|index|main|cli|dist|build|src|lib|bin|www|api)$/;

/** A name for a server that has none, from its package, script or host. It does not change with the version. */
export function nameFrom({
  command = "",
  args = [],
  url,
}: {
  command?: string;
  args?: string[];
  url?: string;
}): string {
  const source = url ?? programIn([command, ...args]);
  const candidates = /^https?:/.test(source) && URL.canParse(source) ? hostParts(source) : pathParts(source);
  const wordsOf = (part: string): string[] =>
    part.split(/[^a-z\d]+/).filter((word) => word !== "" && !GENERIC.test(word));
  const names = candidates.map((part) => wordsOf(part.toLowerCase()).join("-").slice(0, 32));
  return names.find(Boolean) ?? "server";
}

function programIn(words: string[]): string {
  const isValue = (flag = ""): boolean =>
    FLAGS_WITH_VALUE.test(flag) || (/^-[^=]+$/.test(flag) && isCredentialName(flag));
  const isRunner = (word: string): boolean => RUNNERS.test(pathParts(word)[0] ?? "") || RUNNER_WORDS.test(word);
  const [program = "", ...rest] = words.filter(
    (word, index) => !word.startsWith("-") && !isRunner(word) && !isValue(words[index - 1]),
  );
  // A bridge to a remote server is known by where it leads.
  return /^mcp-remote(@|$)/.test(program) ? (rest[0] ?? program) : program;
}

/** Last part first, without version or extension. */
const pathParts = (path: string): string[] =>
  path
    .split(/[\\/]/)
    .map((part) => part.replace(/(?<=.)(@|==|:).*$|\.([cm]?[jt]s|py|sh|jar|exe|cmd)$/, ""))
    .reverse();

function hostParts(url: string): string[] {
  const { hostname } = new URL(url);
  return isIP(hostname) || hostname.startsWith("[") || hostname === "localhost" ? ["local"] : hostname.split(".");
}
