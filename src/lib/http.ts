import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { isIPv6 } from "node:net";

/** One path on the bot's HTTP server. A path that ends in "/" also serves everything below it. */
export interface Route {
  method: "GET" | "POST";
  path: string;
  /** A rejection is answered with 503. */
  handle(request: IncomingMessage, response: ServerResponse): void | Promise<void>;
}

export function respond(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(`${JSON.stringify(body)}\n`);
}

/** Compares in constant time, so that timing reveals nothing about the secret. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

export const hasBearer = (request: IncomingMessage, secret: string): boolean =>
  isSameSecret(/^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "", secret);

/** Where this machine reaches the bot's own server. */
export function localUrl({ host, port }: { host: string; port: number }): string {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}
