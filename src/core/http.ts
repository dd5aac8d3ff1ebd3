import type { IncomingMessage, ServerResponse } from "node:http";

/** One path on the bot's HTTP server. A path that ends in "/" also serves everything below it. */
export interface Route {
  method: "GET" | "POST";
  path: string;
  handle(request: IncomingMessage, response: ServerResponse): void | Promise<void>;
}
