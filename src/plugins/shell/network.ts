// A command's network. Its namespace has only loopback, where a helper opens a port and passes the listening socket to
// the bot. The bot serves the filtering proxy on that socket, so no relay runs and the host opens no port.

import type { ChildProcess } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Server } from "node:net";
import { basename, join, normalize } from "node:path";
import { rootCertificates } from "node:tls";
import { type HostFilter, parseHost, routeTo } from "../../lib/addresses.ts";
import { explain } from "../../lib/errors.ts";
import { filteringProxy } from "../../lib/filtering-proxy.ts";

/** Unusual, so that the servers which a repository's tests start find their ports free. */
const PORT = 19_128;
/** Each connection takes two of the bot's own file descriptors. */
const MAX_CONNECTIONS = 64;
const MAX_REFUSALS = 5;
const NODE = "/run/node/bin/node";
const AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt";
/** Where Debian, Fedora and SUSE keep theirs. */
const SYSTEM_AUTHORITIES = [AUTHORITIES, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];
const AUTHORITY_VARIABLES = [
  "SSL_CERT_FILE",
  "GIT_SSL_CAINFO",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "NODE_EXTRA_CA_CERTS",
];
const HAND_OVER = `const server = require("net").createServer();
server.listen(${PORT}, "127.0.0.1", () => process.send("port", server, () => process.exit()));`;

/** The network of one command. */
export interface Gateway {
  mounts: string[];
  /** Contents by path in the sandbox. */
  files: Record<string, string>;
  environment: Record<string, string>;
  /** Shell code that hands the port over, by Node's IPC channel. */
  handOver: string;
  /** Serves the port that this process hands over, until the process ends. */
  serve(child: ChildProcess): void;
  /** Why the proxy has turned requests away. */
  refusals: Set<string>;
}

const hostFilterOf = (allowHosts: readonly string[]): HostFilter => ({
  owner: "the shell",
  allowHosts,
  listedOnly: true,
});

/** Windows exports one certificate in binary. */
const asPem = (data: Buffer): string => (data.includes("-----BEGIN") ? data : new X509Certificate(data)).toString();

/**
 * The CA certificates of the system, Node and NODE_EXTRA_CA_CERTS. Only certificates are copied, since a PEM file may
 * hold a key too.
 */
async function readAuthorities(): Promise<string> {
  const paths = [...SYSTEM_AUTHORITIES, process.env.NODE_EXTRA_CA_CERTS ?? []].flat();
  const texts = await Promise.all(
    paths.map((path) =>
      readFile(path)
        .then(asPem)
        .catch(() => ""),
    ),
  );
  const certificates = [...rootCertificates, ...texts]
    .join("\n")
    .match(/-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+/g);
  return `${[...new Set(certificates)].join("\n")}\n`;
}

function environmentFor(allowHosts: readonly string[]): Record<string, string> {
  // A repository's tests reach their own servers on the sandbox's loopback, unless that name is listed for the host's.
  const listed = allowHosts.map((entry) => parseHost(entry).name);
  const direct = ["localhost", "127.0.0.1", "::1"].filter((name) => !listed.includes(name)).join(",");
  const url = `http://127.0.0.1:${PORT}`;
  const proxy = Object.entries({ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct });
  return Object.fromEntries([
    ...proxy.flatMap(([name, value]) => [name, name.toLowerCase()].map((spelling) => [spelling, value])),
    ...AUTHORITY_VARIABLES.map((name) => [name, AUTHORITIES]),
    ["NODE_USE_ENV_PROXY", "1"],
  ]);
}

let libraries: string[] | undefined;

/** Some builds of Node, such as conda's, load libraries from beside their own folder. */
function nodeMounts(): string[] {
  // Without `excludeNetwork`, the report makes a DNS lookup for every open connection.
  const report = Object.assign(process.report, { excludeNetwork: true });
  libraries ??= (report.getReport() as { sharedObjects: string[] }).sharedObjects.filter((path) =>
    normalize(path).startsWith(join(process.execPath, "../../lib/")),
  );
  const beside = libraries.flatMap((path) => ["--ro-bind", path, join(NODE, "../../lib", basename(path))]);
  return ["--ro-bind", process.execPath, NODE, ...beside];
}

export async function openGateway(allowHosts: readonly string[]): Promise<Gateway> {
  const refusals = new Set<string>();
  const proxy = filteringProxy(
    hostFilterOf(allowHosts),
    (reason) => refusals.size < MAX_REFUSALS && refusals.add(reason),
  );
  return {
    mounts: nodeMounts(),
    files: { [AUTHORITIES]: await readAuthorities() },
    environment: environmentFor(allowHosts),
    handOver: `NODE_EXTRA_CA_CERTS= ${NODE} -e '${HAND_OVER}'`,
    serve(child) {
      child.once("message", (_message, handle) => {
        const port = handle as Server;
        port.maxConnections = MAX_CONNECTIONS;
        port.on("connection", (socket) => proxy.server.emit("connection", socket)).on("error", () => {});
        child.once("close", () => {
          port.close();
          proxy.closeConnections();
        });
      });
    },
    refusals,
  };
}

/** Why each listed host cannot be reached, as far as a look-up tells. Nothing connects to it. */
export async function findUnreachable(allowHosts: readonly string[]): Promise<string[]> {
  const named = allowHosts.map(parseHost).filter(({ name }) => !name.startsWith("*"));
  const faults = named.map(({ name, port = 443 }) =>
    routeTo(hostFilterOf(allowHosts), name, port, false).then(() => [], explain),
  );
  return (await Promise.all(faults)).flat();
}
