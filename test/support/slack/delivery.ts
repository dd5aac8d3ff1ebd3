import { createHmac, randomUUID } from "node:crypto";
import { WebSocketServer } from "ws";
import { APP } from "./workspace.ts";

const ACK_MS = 3000;
export const SIGNING_SECRET = "stand-in-signing-secret";

export function signed(body, secret = SIGNING_SECRET, seconds = Math.floor(Date.now() / 1000)) {
  const signature = createHmac("sha256", secret).update(`v0:${seconds}:${body}`).digest("hex");
  return { "x-slack-request-timestamp": String(seconds), "x-slack-signature": `v0=${signature}` };
}

/** Sends payloads to the bot, over one of its sockets in turn or to `requestUrl`. Only events are sent again. */
export class Delivery {
  sockets = new Set();
  /** By envelope id. */
  unacknowledged = new Map();
  requestUrl;
  #turn = 0;
  #timer = setInterval(() => this.#tick(), 1000).unref();

  constructor(server) {
    new WebSocketServer({ server }).on("connection", (socket) => this.#accept(socket));
  }

  /** Resolves with the acknowledgement's payload, or with undefined when a click or command gets none. */
  send(type, payload) {
    return new Promise((resolve) => this.#push({ type, payload, resolve, attempt: 0, timeouts: 0 }));
  }

  /** Tells each socket that Slack is about to close it. */
  announce(reason) {
    for (const socket of this.sockets) socket.send(JSON.stringify({ type: "disconnect", reason }));
  }

  drop() {
    for (const socket of this.sockets) socket.terminate();
    this.sockets.clear();
  }

  close() {
    clearInterval(this.#timer);
    this.unacknowledged.clear();
    this.drop();
  }

  #accept(socket) {
    const hello = (fields) => socket.send(JSON.stringify(fields));
    socket.on("error", () => {});
    if (this.sockets.size >= 10) {
      hello({ type: "disconnect", reason: "too_many_websockets" });
      return socket.close();
    }
    this.sockets.add(socket);
    socket.on("message", (data) => {
      const { envelope_id, payload } = JSON.parse(data);
      this.#settle(envelope_id, payload);
    });
    socket.on("close", () => {
      this.sockets.delete(socket);
      this.#resendOrphans();
    });
    hello({ type: "hello", num_connections: this.sockets.size, connection_info: { app_id: APP } });
    this.#resendOrphans();
  }

  #settle(id, payload = {}) {
    this.unacknowledged.get(id)?.resolve(payload);
    this.unacknowledged.delete(id);
  }

  #push(item) {
    const id = randomUUID();
    const socket = [...this.sockets][this.#turn++ % this.sockets.size];
    this.unacknowledged.set(id, { ...item, socket, at: performance.now() });
    if (this.requestUrl) return this.#post(id, item).catch(() => {});
    const retry = { retry_attempt: item.attempt, retry_reason: item.attempt ? "timeout" : "" };
    socket?.send(JSON.stringify({ envelope_id: id, type: item.type, payload: item.payload, ...retry }));
  }

  async #post(id, { type, payload, attempt }) {
    const form = type === "interactive" ? { payload: JSON.stringify(payload) } : payload;
    const [body, contentType] =
      type === "events_api"
        ? [JSON.stringify(payload), "application/json"]
        : [String(new URLSearchParams(form)), "application/x-www-form-urlencoded"];
    const headers = { "content-type": contentType, ...signed(body), ...(attempt && { "x-slack-retry-num": attempt }) };
    const response = await fetch(this.requestUrl, { method: "POST", headers, body });
    const reply = await response.text();
    if (response.ok) this.#settle(id, reply ? JSON.parse(reply) : {});
  }

  #resend(id, item, timeouts = item.timeouts) {
    this.unacknowledged.delete(id);
    if (item.type !== "events_api" || timeouts > 3) item.resolve(undefined);
    else this.#push({ ...item, attempt: item.attempt + 1, timeouts });
  }

  #resendOrphans() {
    if (!this.sockets.size) return;
    for (const [id, item] of [...this.unacknowledged]) if (!this.sockets.has(item.socket)) this.#resend(id, item);
  }

  /** Slack's three retries are minutes apart; here they are seconds apart, and wait for a connection. */
  #tick() {
    for (const socket of this.sockets) socket.ping();
    for (const [id, item] of [...this.unacknowledged]) {
      const waits = item.type === "events_api" && !this.sockets.size && !this.requestUrl;
      const patience = item.type === "events_api" ? ACK_MS : 5 * ACK_MS;
      if (!waits && performance.now() - item.at > patience) this.#resend(id, item, item.timeouts + 1);
    }
  }
}
