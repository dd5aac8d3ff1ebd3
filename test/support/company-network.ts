// A company's network on loopback: a proxy, and servers whose certificates come from a private authority.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { onTestFinished } from "vitest";
import { listen } from "./loopback.ts";

function splice(one, other) {
  one.on("error", () => other.destroy()).on("close", () => other.destroy());
  other.on("error", () => one.destroy());
  one.pipe(other).pipe(one);
  onTestFinished(() => void one.destroy());
}

/** Takes every host for this machine. `seen` has each request as `HOST:PORT` and what was asked of it. */
export async function startProxy() {
  const [user, seen] = ["bot:p%40ss", []];
  const isKnown = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa(decodeURIComponent(user))}`;
  const proxy = await listen((incoming, response, body) => {
    if (!isKnown(incoming)) return response.writeHead(407).end();
    const { host, port, pathname, search } = new URL(incoming.url);
    seen.push(`${host} ${incoming.method} ${pathname}`);
    const onward = {
      host: "127.0.0.1",
      port,
      path: pathname + search,
      method: incoming.method,
      headers: incoming.headers,
    };
    request(onward, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)))
      .on("error", () => response.destroy())
      .end(body);
  });
  proxy.server.on("connect", (incoming, socket) => {
    if (!isKnown(incoming)) return socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", (data) =>
      seen.push(`${incoming.url} ${/upgrade: websocket/i.test(data) ? "websocket" : "tunnel"}`),
    );
    splice(socket, connect(Number(incoming.url.split(":").at(-1)), "127.0.0.1"));
  });
  onTestFinished(() => void proxy.close());
  return { url: `http://${user}@127.0.0.1:${proxy.port}`, seen };
}

/** Writes `ca.pem` into the folder. The result puts TLS in front of a plain server, and gives its new address. */
export function privateAuthority(folder) {
  const subject = "-subj /CN=company -addext subjectAltName=IP:127.0.0.1,DNS:*.company.test";
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ca.key -out ca.pem -days 2 ${subject}`;
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
  const [key, cert] = ["ca.key", "ca.pem"].map((name) => readFileSync(join(folder, name)));
  return async (address, host = "127.0.0.1") => {
    const { port, pathname } = new URL(address);
    const server = createServer({ key, cert }, (socket) => splice(socket, connect(Number(port), "127.0.0.1")));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    return `https://${host}:${server.address().port}${pathname}`;
  };
}
