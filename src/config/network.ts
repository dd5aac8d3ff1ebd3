import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { asProxyUrl, type Network, PROXY_VARIABLES } from "../lib/network.ts";
import { inheritedVariables } from "../lib/process-env.ts";
import { resolvePath } from "../lib/text-file.ts";
import type { Environment } from "./environment.ts";

const CERTIFICATES = "NODE_EXTRA_CA_CERTS";

export const NETWORK_MEANINGS: Record<(typeof PROXY_VARIABLES)[number] | typeof CERTIFICATES, string> = {
  HTTPS_PROXY: "The proxy for `https:` and `wss:` addresses, as `http://USER:PASSWORD@HOST:PORT`.",
  HTTP_PROXY: "The proxy for plain addresses, and for secure ones too if `HTTPS_PROXY` is not set.",
  NO_PROXY:
    "Hosts that are reached directly, separated by commas: a name with its subdomains, an address, either " +
    "with a port, a range such as `10.0.0.0/8`, or `*`.",
  NODE_EXTRA_CA_CERTS: "A file of PEM certificates to trust beside the usual ones.",
};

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
  // Node itself loads the file that the process's environment names.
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
