// A platform for a chat service that speaks plain HTTP. Both directions carry the same bearer token.
//   In:  the service sends each message and each press of a button to the bot, as POST /chat/events.
//   Out: the bot writes a message with PUT URL/messages/ID, which creates or replaces it.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { type Inbox, type Person, type Place, type Platform, type Post, SendError } from "threadling/bot";
import { z } from "zod";

const MAX_EVENT_BYTES = 1_000_000;

const id = z.string().regex(/^[\w-]{1,64}$/);
const origin = { channel: id, thread: id, user: z.object({ id, name: z.string() }) };
/** A thread has the id of its first message. */
const chatEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message"), ...origin, id, text: z.string(), mention: z.boolean() }),
  z.object({ type: z.literal("click"), ...origin, action: z.string() }),
]);

export function httpChat({ url, token }: { url: string; token: string }): Platform {
  const authorization = `Bearer ${token}`;
  let inbox: Inbox | undefined;

  /** `note` is for the person who acted, and nobody else. */
  async function receive(request: IncomingMessage): Promise<{ status: number; note?: string }> {
    if (!isSame(request.headers.authorization ?? "", authorization)) return { status: 401 };
    if (!(Number(request.headers["content-length"]) <= MAX_EVENT_BYTES)) return { status: 413 };
    const { data: event } = chatEvent.safeParse(await json(request).catch(() => undefined));
    if (!event) return { status: 400 };
    // Routes are served before `start` and after `stop` too.
    if (!inbox) return { status: 503 };

    const place = { platform: "http-chat", channel: event.channel, thread: event.thread };
    const person: Person = { ...event.user, standing: "member", groups: [] };
    if (event.type === "click") {
      return { status: 200, note: await inbox.click({ place, person, action: event.action }) };
    }
    // The 200 comes only once the message is stored. Until then the service must keep sending it.
    await inbox.receive({
      ids: [event.id],
      place,
      mention: event.mention,
      opensThread: event.id === event.thread,
      read: async () => ({ id: event.id, at: Date.now(), author: person, text: event.text, files: [] }),
    });
    return { status: 200 };
  }

  async function write({ channel, thread }: Place, id: string, { text, buttons = [], file }: Post): Promise<void> {
    if (file) throw new SendError("refused", "This chat takes no files.");
    const response = await fetch(`${url}/messages/${id}`, {
      method: "PUT",
      headers: { authorization, "content-type": "application/json" },
      body: JSON.stringify({ channel, thread: thread ?? id, text, buttons }),
      signal: AbortSignal.timeout(10_000),
    });
    await response.body?.cancel();
    if (response.status === 404) throw new SendError("place-gone", "The channel is gone.");
    // After any other error, the bot tries again.
    if (!response.ok) throw new Error(`The chat answered ${response.status}.`);
  }

  return {
    name: "http-chat",
    messageChars: 4000,
    async start(given) {
      inbox = given;
    },
    async stop() {
      inbox = undefined;
    },
    // The marker serves as the message's id, so a post that is tried again replaces the first and never doubles it.
    async post(place, post, marker) {
      await write(place, marker, post);
      return marker;
    },
    edit: write,
    routes: [
      {
        method: "POST",
        path: "/chat/events",
        async handle(request, response) {
          const { status, note } = await receive(request);
          response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ note }));
        },
      },
    ],
  };
}

/** Takes the same time wherever the two differ. */
function isSame(given: string, expected: string): boolean {
  const digest = (secret: string): Buffer => createHash("sha256").update(secret).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
