import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { asProxyUrl, type Network, PROXY_VARIABLES } from "../lib/network.ts";
import { inheritedVariables } from "../lib/process-env.ts";
import { resolvePath } from "../lib/text-file.ts";
import type { Environment } from "./environment.ts";

const CERTIFICATES = "NODE_EXTRA_CA_CERTS";

export function readNetwork(env: Environment, cwd: string): Network {
  const variables: Record<string, string> = {};
  for (const name of PROXY_VARIABLES) {
    const value = env.get(name.toLowerCase()) ?? env.get(name);
    if (!value) continue;
    // Programs differ in which spelling they read.
    variables[name] = variables[name.toLowerCase()] = value;
    if (name === "NO_PROXY" || (/^https?:/i.test(asProxyUrl(value)) && URL.canParse(asProxyUrl(value)))) continue;
    env.report(name, "is not the address of an HTTP proxy", "Write http://HOST:PORT, and percent-encode any password.");
  }
  const file = env.get(CERTIFICATES);
  // Node has read the one in the real environment.
  if (!file || file === inheritedVariables()[CERTIFICATES]) return { variables };
  variables[CERTIFICATES] = resolvePath(cwd, file);
  return { variables, authorities: certificatesIn(variables[CERTIFICATES], env) };
}

function certificatesIn(file: string, env: Environment): string | undefined {
  try {
    const data = readFileSync(file);
    const first = new X509Certificate(data);
    // Windows exports one certificate in binary.
    return data.includes("-----BEGIN") ? data.toString() : first.toString();
  } catch {
    env.report(CERTIFICATES, "names no file of certificates that can be read", "Give the path of a .pem or .crt file.");
    return undefined;
  }
}
