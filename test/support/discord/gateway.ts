import { randomUUID } from "node:crypto";
import { WebSocketServer } from "ws";

const MESSAGE_CONTENT = 1 << 15;
const RESUMABLE_MS = 60_000;
const REPLAYABLE = 5000;

/** Discord's gateway. Every session gets every event, and one that lost its socket can be resumed for a while. */
export class Gateway {
  heartbeatMs = 41_250;
  /** Off, the connection stays open but acknowledges no heartbeat. */
  acknowledges = true;
  /** Off, a handshake is answered with 502. */
  accepts = true;
  refusedHandshakes = 0;
  identifies = 0;
  resumes = 0;
  logins = { total: 1000, remaining: 1000, reset_after: 86_400_000, max_concurrency: 1 };
  #sessions = new Map();
  #sockets = new Set();
  #world;

  constructor(world) {
    this.#world = world;
  }

  attach(server) {
    const verifyClient = (_, done) => {
      if (!this.accepts) this.refusedHandshakes++;
      done(this.accepts, 502);
    };
    new WebSocketServer({ server, verifyClient }).on("connection", (socket) => this.#accept(socket));
  }

  get url() {
    return this.#world.origin.replace("http", "ws");
  }

  get connections() {
    return [...this.#sessions.values()].filter(({ socket }) => socket.readyState === socket.OPEN).length;
  }

  dispatch(type, data) {
    const payload = JSON.stringify(data);
    for (const [id, session] of this.#sessions) {
      if (Date.now() - session.lostAt > RESUMABLE_MS) this.#sessions.delete(id);
      else this.#emit(session, type, payload);
    }
  }

  /** Cuts every socket or, given a close code, closes it with that. */
  drop(code?) {
    for (const socket of this.#sockets) code ? socket.close(code) : socket.terminate();
  }

  expireSessions() {
    this.#sessions.clear();
  }

  #emit(session, type, payload) {
    const frame = `{"op":0,"t":"${type}","s":${++session.sequence},"d":${payload}}`;
    session.frames.set(session.sequence, frame).delete(session.sequence - REPLAYABLE);
    if (session.socket.readyState === session.socket.OPEN) session.socket.send(frame);
  }

  #accept(socket) {
    this.#sockets.add(socket);
    socket.on("error", () => {});
    socket.on("close", (code) => {
      this.#sockets.delete(socket);
      for (const [id, session] of this.#sessions) {
        if (session.socket !== socket) continue;
        session.lostAt = Date.now();
        if (code === 1000) this.#sessions.delete(id);
      }
    });
    socket.on("message", (raw) => {
      const { op, d } = JSON.parse(raw);
      if (op === 1 && this.acknowledges) socket.send('{"op":11}');
      if (op === 2) this.#identify(socket, d);
      if (op === 6) this.#resume(socket, d);
    });
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: this.heartbeatMs } }));
  }

  #identify(socket, { token, intents }) {
    const world = this.#world;
    this.identifies++;
    this.logins.remaining--;
    if (token !== world.token) return socket.close(4004);
    if (intents & MESSAGE_CONTENT && !world.application.flags) return socket.close(4014);
    const session = { socket, sequence: 0, frames: new Map(), lostAt: Infinity };
    const ready = {
      v: 10,
      user: world.user(world.botId),
      application: { id: world.botId, flags: world.application.flags },
      guilds: world.joined ? [{ id: world.guildId, unavailable: true }] : [],
      session_id: randomUUID(),
      resume_gateway_url: this.url,
    };
    this.#sessions.set(ready.session_id, session);
    this.#emit(session, "READY", JSON.stringify(ready));
    if (!world.joined) return;
    const guild = {
      ...world.guild(),
      unavailable: false,
      channels: world.guildChannels(),
      threads: world.activeThreads(),
    };
    this.#emit(session, "GUILD_CREATE", JSON.stringify({ ...guild, members: [world.member(world.botId)] }));
  }

  #resume(socket, { token, session_id, seq }) {
    if (token !== this.#world.token) return socket.close(4004);
    const session = this.#sessions.get(session_id);
    if (!session || session.sequence - seq > REPLAYABLE) return socket.send('{"op":9,"d":false}');
    this.resumes++;
    Object.assign(session, { socket, lostAt: Infinity });
    for (let next = seq + 1; next <= session.sequence; next++) socket.send(session.frames.get(next));
    this.#emit(session, "RESUMED", "{}");
  }
}
