// An on-call rota, as an npm package. A button stores who is on call, a tool reads that, a wrapper keeps some tools
// for that person, and a route starts a task for each page. The bot compiles this file and supplies its imports.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { definePlugin, tool } from "threadling/bot";
import { z } from "zod";

const schema = z.strictObject({
  /** Where pages open their threads. */
  place: z.strictObject({ platform: z.string(), channel: z.string() }),
  /** The bearer token that a pager must send. */
  token: z.string().min(8),
  shiftHours: z.number().positive().default(12),
  /** The ids of the tools that run only in a task of the person on call, such as `ops/restart`. */
  onCallOnly: z.array(z.string()).default([]),
});

const HOUR_MS = 3_600_000;
const MAX_PAGE_BYTES = 100_000;

export default definePlugin({ schema, secrets: ({ token }) => [token] }, (host) => {
  const shifts = host.collection<{ name: string }>("rota");

  async function whoIsOnCall(): Promise<string> {
    const shift = await shifts.get("on-call");
    return shift ? `${shift.value.name} is on call.` : "Nobody is on call.";
  }

  /** Resolves with the HTTP status. */
  async function page(request: IncomingMessage): Promise<number> {
    // Read at each use, since a reload replaces the options.
    const { place, token } = host.options;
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
    async aroundTool(call, next, { person, place }) {
      if (!host.options.onCallOnly.includes(call.tool)) return next();
      const owner = (await shifts.get("on-call"))?.owner;
      if (owner?.platform === place.platform && owner.id === person.id) return next();
      return { outcome: "failed", text: `Only the person on call may ask for this. ${await whoIsOnCall()}` };
    },
    commands: [
      {
        word: "oncall",
        summary: "Who is on call",
        run: async () => [
          { text: asMarkdown(await whoIsOnCall()), buttons: [{ action: "oncall:take", label: "Take over" }] },
        ],
        async click({ person, place }) {
          // With these labels, `threadling erase --person` deletes the row, and so does the end of the shift.
          const owner = { platform: place.platform, id: person.id };
          const expiresAt = Date.now() + Math.round(host.options.shiftHours * HOUR_MS);
          await shifts.put("on-call", { name: person.name }, { owner, expiresAt });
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
});

/** People choose their own names, so a name must not become a link or a heading. */
const asMarkdown = (plain: string): string => plain.replace(/[\\`*_~#|<>[\]]/g, "\\$&");

/** Takes the same time wherever the two differ. */
function isSame(given: string, expected: string): boolean {
  const digest = (secret: string): Buffer => createHash("sha256").update(secret).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
