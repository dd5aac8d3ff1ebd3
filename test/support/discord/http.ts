import { setTimeout as sleep } from "node:timers/promises";
import { json } from "../loopback.ts";
import { Refusal, refuse } from "./rules.ts";

const IDS = /(?:token)?\d{17,}/g;
const WRITES = { "POST /channels/:id/messages": "post", "PATCH /channels/:id/messages/:id": "edit" };

/** Serves the routes and the attachments, with the stand-in's delays and faults. */
export async function serve(discord, routes, request, response, raw) {
  const url = new URL(request.url, discord.origin);
  if (url.pathname.startsWith("/attachments/")) return serveFile(discord, url, response);
  if (discord.roundTripMs) await sleep(discord.roundTripMs / 2);
  const path = decodeURIComponent(url.pathname).replace("/api/v10", "");
  const method = `${request.method} ${path.replace(IDS, (id) => (id.startsWith("token") ? ":token" : ":id"))}`;
  const ids = path.match(IDS) ?? [];
  const body = await bodyOf(request, raw);
  const query = Object.fromEntries(url.searchParams);
  if (query.channel_id) query.channel_id = url.searchParams.getAll("channel_id");
  discord.calls.push({ method, ids, args: body ?? query });

  const fault =
    (await discord.routeFault(method, ids)) ?? (WRITES[method] && discord.fault(WRITES[method], body.content ?? ""));
  if (fault === "server-error") return json(response, 502, { message: "Bad Gateway" });
  if (fault === "rate-limit") {
    const headers = { "retry-after": "1", "x-ratelimit-scope": "user" };
    return json(response, 429, { message: "You are being rate limited.", retry_after: 1, global: false }, headers);
  }
  const [status, result] = outcome(discord, method, () => {
    const authorised = method.includes(":token") || request.headers.authorization === `Bot ${discord.token}`;
    if (!authorised) refuse(401, 0, "401: Unauthorized");
    return (routes[method] ?? refuse(404, 0, "404: Not Found"))(ids, body, query);
  });
  if (fault === "lose-reply") return response.destroy();
  if (discord.roundTripMs) await sleep(discord.roundTripMs / 2);
  return result === undefined ? response.writeHead(204).end() : json(response, status, result);
}

function outcome(discord, method, run) {
  try {
    return [200, run()];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.misuse) discord.refused.push(`${method}: ${error.message}`);
    return [error.status, { code: error.code, message: error.message }];
  }
}

async function bodyOf(request, raw) {
  const type = request.headers["content-type"] ?? "";
  if (!type.startsWith("multipart/")) return raw.length ? JSON.parse(raw) : undefined;
  const form = await new Response(raw, { headers: { "content-type": type } }).formData();
  const files = [...form.values()].filter((part) => typeof part !== "string");
  const read = async (file) => ({ name: file.name, type: file.type, data: Buffer.from(await file.arrayBuffer()) });
  return { ...JSON.parse(form.get("payload_json") ?? "{}"), uploads: await Promise.all(files.map(read)) };
}

function serveFile(discord, url, response) {
  const file = discord.files.get(url.pathname.split("/")[2]);
  const expired = Number.parseInt(url.searchParams.get("ex"), 16) * 1000 < Date.now();
  if (!file || expired) return response.writeHead(404).end("This content is no longer available.");
  response.writeHead(200, { "content-type": file.type ?? "application/octet-stream" }).end(file.data);
}
