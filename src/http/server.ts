import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Settings } from "../config/settings.ts";
import { explain, problemOf, ThreadlingError } from "../lib/errors.ts";
import { type Route, respond } from "../lib/http.ts";
import { SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";

/** Serves the routes. Resolves with a function that closes the server. */
export async function serve({ host, port }: Settings["http"], routes: () => Route[], log: Log): Promise<() => void> {
  const served = routes().map(({ method, path }) => `${method} ${path}`);
  const twice = served.find((route, n) => served.indexOf(route) < n);
  if (twice) throw new ThreadlingError("options", `${twice} is served twice.`, "Give your route another path.");

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ""] = (request.url ?? "").split("?");
    const here = routes().filter((route) =>
      route.path.endsWith("/") ? path.startsWith(route.path) : path === route.path,
    );
    const route = here.find(({ method }) => method === request.method);
    try {
      if (route) await route.handle(request, response);
      else if (here.length)
        respond(response, 405, { error: "Wrong method." }, { allow: here.map(({ method }) => method).join(", ") });
      else respond(response, 404, { error: "Nothing is served here." });
    } catch (error) {
      log.error({ route: route?.path, ...problemOf(error) }, "An HTTP request failed");
      if (response.headersSent) response.destroy();
      else respond(response, 503, { error: "The request could not be handled. Send it again later." });
    }
  }

  const server = createServer({ requestTimeout: 30 * SECOND, headersTimeout: 15 * SECOND }, handle);
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    const remedy = "Stop the program that uses this port, or set another PORT or HOST in .env.";
    throw new ThreadlingError("http", `Could not listen on ${host}:${port}: ${explain(error)}.`, remedy);
  });
  return () => server.close().closeAllConnections();
}
