// An on-call rota: a word with a button, a tool that reads what the button stored, and a route that starts a task.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { tool } from "threadling";
import type { Host, Place, Plugin } from "threadling/bot";

interface Options {
  /** Where pages open their threads. */
  place: Place;
  /** The bearer token that a pager must send. */
  token: string;
}

const MAX_PAGE_BYTES = 100_000;

export function rota(host: Host, { place, token }: Options): Plugin {
  const storage = host.storage("rota");

  async function whoIsOnCall(): Promise<string> {
    const name = await storage.get<string>("on-call");
    return name ? `${name} is on call.` : "Nobody is on call.";
  }

  /** Resolves with the HTTP status. */
  async function page(request: IncomingMessage): Promise<number> {
    if (!isSame(request.headers.authorization ?? "", `Bearer ${token}`)) return 401;
    const id = request.headers["idempotency-key"];
    if (typeof id !== "string" || !id) return 400;
    if (!(Number(request.headers["content-length"]) <= MAX_PAGE_BYTES)) return 413;
    const prompt = "Say in two lines what this page is about, and who is on call.";
    await host.startTask({ source: "rota", id, place, prompt, payload: await text(request), perMinute: 10 });
    return 202;
  }

  return {
    name: "rota",
    prompt: "When something is urgent, name the person who is on call.",
    tools: [tool({ name: "on_call", description: "Says who is on call now.", readOnly: true, run: whoIsOnCall })],
    commands: [
      {
        word: "oncall",
        summary: "Who is on call",
        run: async () => [
          { text: asMarkdown(await whoIsOnCall()), buttons: [{ action: "oncall:take", label: "Take over" }] },
        ],
        async click(context) {
          // The last argument lets `threadling erase --person` find the value.
          await storage.set("on-call", context.person.name, context);
          return "You are on call now.";
        },
      },
    ],
    routes: [
      {
        method: "POST",
        path: "/rota/page",
        // If `page` rejects, as past the rate, the bot answers 503 and the pager sends again.
        async handle(request, response) {
          response.writeHead(await page(request)).end();
        },
      },
    ],
  };
}

/** People choose their own names, so a name must not become a link or a heading. */
const asMarkdown = (plain: string): string => plain.replace(/[\\`*_~#|<>[\]]/g, "\\$&");

/** Takes the same time wherever the two differ. */
function isSame(given: string, expected: string): boolean {
  const digest = (secret: string): Buffer => createHash("sha256").update(secret).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
