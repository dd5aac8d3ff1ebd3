// Tasks that an HTTP request to /hooks/NAME starts.

import { createHmac } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { checkPlatforms } from "../../lib/automation.ts";
import { explain, hasCode } from "../../lib/errors.ts";
import { hasBearer, isSameSecret, respond } from "../../lib/http.ts";
import { randomId } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import { BodyRefused, readBody } from "../../lib/request-body.ts";
import { clip, parseJson } from "../../lib/text.ts";
import { fitOf, valueAt } from "../../lib/when.ts";
import { configuredAutomation, definePlugin, type Host, isPaused, type Route, type Trigger } from "../../port/index.ts";
import { options, type Webhook } from "./settings.ts";

const DELIVERIES_PER_MINUTE = 120;

interface Answer {
  status: number;
  body: object;
  headers?: OutgoingHttpHeaders;
}

const refusal = (status: number, error: string): Answer => ({ status, body: { error } });

const WRONG_SECRET: Answer = {
  ...refusal(401, "Send the webhook's secret as a bearer token, or sign the body with it as GitHub does."),
  headers: { "www-authenticate": "Bearer" },
};

const headerOf = (request: IncomingMessage, name: string): string => String(request.headers[name] ?? "");

const sourceOf = ({ name }: Webhook): string => `webhook:${name}`;

export default definePlugin(options, (host) => {
  function warnOfUnserved(): void {
    for (const { name, place } of host.options) {
      if (host.platforms.includes(place.platform)) continue;
      host.log.warn({ webhook: name }, `A webhook is off, because ${place.platform} is not configured`);
    }
  }
  return {
    name: "webhooks",
    get routes() {
      return host.options.map((hook) => routeFor(host, hook));
    },
    start: warnOfUnserved,
    reload: warnOfUnserved,
    automations: () =>
      Promise.all(
        host.options.map(({ name, place, when }) => {
          const filter = when ? ` that fits ${JSON.stringify(when)}` : "";
          return configuredAutomation(host, {
            kind: "webhook",
            name,
            place,
            when: `Each POST to /hooks/${name}${filter}`,
          });
        }),
      ),
    check: async () => checkPlatforms("Webhook", host.options, host.platforms),
  };
});

const routeFor = (host: Host, hook: Webhook): Route => ({
  method: "POST",
  path: `/hooks/${hook.name}`,
  async handle(request, response) {
    const { status, body, headers } = await receive(host, hook, request);
    host.log[status < 400 ? "info" : "debug"]({ webhook: hook.name, status, ...body }, "A webhook was called");
    // A sender reads no answer until it has sent its whole body, so the rest of the body is read and dropped.
    request.resume();
    respond(response, status, body, headers);
  },
});

async function receive(host: Host, hook: Webhook, request: IncomingMessage): Promise<Answer> {
  const body = await readAuthenticBody(request, hook.secret);
  if (!Buffer.isBuffer(body)) return body;
  const { platform } = hook.place;
  if (!host.platforms.includes(platform)) {
    return refusal(503, `This webhook posts to ${platform}, which is not configured. Set its tokens in .env.`);
  }
  if (headerOf(request, "x-github-event") === "ping") return { status: 200, body: { pong: true } };
  if (!/^(identity)?$/i.test(headerOf(request, "content-encoding"))) return refusal(415, "Send the body uncompressed.");

  const trigger = await buildTrigger(hook, request, body);
  if (!trigger) return { status: 200, body: { dropped: "It does not fit this webhook's `when`." } };
  if (await isPaused(host, sourceOf(hook))) return refusal(503, "This webhook is paused. Resume it in the console.");
  try {
    return { status: 202, body: { thread: await host.startTask(trigger) } };
  } catch (error) {
    if (hasCode(error, "not-yet")) return { ...refusal(429, explain(error)), headers: { "retry-after": "60" } };
    throw error;
  }
}

async function readAuthenticBody(request: IncomingMessage, secret: string): Promise<Buffer | Answer> {
  const bearer = hasBearer(request, secret);
  const signature = headerOf(request, "x-hub-signature-256").toLowerCase();
  if (!bearer && !signature) return WRONG_SECRET;

  try {
    const body = await readBody(request, { limit: LIMITS.httpBodyBytes, authenticated: bearer });
    if (bearer) return body;
    const expected = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return isSameSecret(signature, expected) ? body : WRONG_SECRET;
  } catch (error) {
    if (error instanceof BodyRefused) return refusal(error.status, error.message);
    throw error;
  }
}

/** Undefined for a delivery that does not fit the webhook's `when`. */
async function buildTrigger(hook: Webhook, request: IncomingMessage, body: Buffer): Promise<Trigger | undefined> {
  const { name, place, prompt, threadKey, when, agent } = hook;
  const payload = payloadOf(request, legacyHookDecode(body));
  // Decoding, parsing and storing a large body each get a turn of the event loop.
  await yieldTurn();
  const data = threadKey || when ? parseJson(payload) : undefined;
  // An uncertain match, such as a path through a list, counts as a match, because a dropped delivery is lost for good.
  if (when && fitOf(when, data) === "no") return undefined;
  await yieldTurn();
  // GitHub's payloads do not say which event they describe.
  const event = clip(headerOf(request, "x-github-event"), 100);
  return {
    id: headerOf(request, "idempotency-key") || headerOf(request, "x-github-delivery") || randomId(),
    source: sourceOf(hook),
    place: { ...place, title: name },
    threadKey: threadKey && asKey(valueAt(data, threadKey), payload),
    agent,
    prompt,
    perMinute: DELIVERIES_PER_MINUTE,
    payload: event ? `X-GitHub-Event: ${event}\n\n${payload}` : payload,
  };
}

/**
 * By default GitHub posts a form with the JSON in `payload`. `curl -d` sends plain JSON under the same content type.
 */
function payloadOf(request: IncomingMessage, text: string): string {
  const isForm = /x-www-form-urlencoded/i.test(headerOf(request, "content-type")) && text.startsWith("payload=");
  return (isForm && new URLSearchParams(text).get("payload")) || text;
}

/** Undefined for a missing value, and for one that is nested too deeply to write out. */
function asKey(value: unknown, payload: string): string | undefined {
  // Parsing rounds a 64-bit id, which would give nearby ids the same thread.
  if (typeof value === "number" && value > Number.MAX_SAFE_INTEGER) {
    return payload.match(/\d{16,}/g)?.find((digits) => Number(digits) === value) ?? String(value);
  }
  try {
    return typeof value === "object" && value ? JSON.stringify(value) : value?.toString();
  } catch {
    return undefined;
  }
}
