import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** Serves `handle(request, response, body)` on loopback, on a free port unless one is given. */
export async function listen(handle, port = 0) {
  const server = createServer((request, response) =>
    buffer(request).then(
      (body) => handle(request, response, body),
      () => response.destroy(),
    ),
  );
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { server, port: server.address().port, origin: `http://127.0.0.1:${server.address().port}`, close };
}

export function json(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(body));
}

/**
 * A port for a program that starts later. The system hands out those from 32,768 on to any connection, so it is one below.
 * Its neighbour stays open for as long as this process lives, which keeps tests that run beside it off the pair.
 */
export async function freePort() {
  const port = 2 * randomInt(10_000, 16_000);
  try {
    (await listen(() => {}, port + 1)).server.unref();
    await (await listen(() => {}, port)).close();
    return port;
  } catch (error) {
    if (error.code !== "EADDRINUSE") throw error;
    return freePort();
  }
}
