import { once } from "node:events";
import { connect } from "node:net";
import { type Check, warning } from "../../lib/check.ts";
import { SECOND } from "../../lib/limits.ts";
import { proxyFor } from "../../lib/network.ts";
import type { Catalog } from "../catalog.ts";
import type { Api, CommonSettings } from "../settings.ts";

const CONNECT_MS = 5 * SECOND;

export const isApi = (settings: CommonSettings): settings is CommonSettings & Api => "openapi" in settings;

/** A warning if the API is unreachable, has no operations, or has some that cannot be offered. */
export async function checkApi(
  api: CommonSettings & Api,
  { tools, omitted = [] }: Catalog,
): Promise<Check | undefined> {
  const down = await whyUnreachable(new URL(api.url));
  const findings = [
    down && [`Its "url" cannot be reached (${down}).`, "Check that address, and that the API runs."],
    omitted.length > 0 && [
      `Not offered: ${omitted.join(" ")}`,
      'Change those operations in the document, or list the others in "allowedTools".',
    ],
    !tools.length && !omitted.length && !api.allowedTools && ["Its document has no operations.", 'Check its "paths".'],
  ].filter((finding) => Array.isArray(finding));
  if (!findings.length) return undefined;
  const [detail, remedy] = [0, 1].map((part) => findings.map((finding) => finding[part]).join(" "));
  return warning(`Tool server ${api.name}`, `${tools.length} tools. ${detail}`, remedy);
}

/** Only connects, since no request is known to be harmless. Behind a proxy there is no such test. */
async function whyUnreachable(url: URL): Promise<string | undefined> {
  if (proxyFor(url)) return undefined;
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const socket = connect(port, url.hostname.replace(/^\[|\]$/g, ""));
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    return undefined;
  } catch (error) {
    const { name, code } = error as NodeJS.ErrnoException;
    return name === "AbortError" ? "no answer" : (code ?? name);
  } finally {
    socket.destroy();
  }
}
