import { setTimeout as sleep } from "node:timers/promises";
import { json } from "../loopback.ts";
import { checkMessage, pingsIn, refuse, taggedIn, visibleText } from "./content.ts";
import { methodsOf, NEEDS } from "./methods.ts";
import { APP } from "./workspace.ts";

const WRITES = { "chat.postMessage": "post", "files.completeUploadExternal": "post", "chat.update": "edit" };
const NESTED = ["blocks", "metadata", "files", "view"];
const LOGIN_PAGE = "<!DOCTYPE html><html><title>Slack</title><body>Sign in to your workspace</body></html>";

function argsOf(request, body) {
  if (request.headers["content-type"]?.includes("json")) return JSON.parse(body);
  const fields = [...new URLSearchParams(String(body))];
  return Object.fromEntries(fields.map(([key, value]) => [key, NESTED.includes(key) ? JSON.parse(value) : value]));
}

/** Slack over HTTP: the Web API, the file host and response URLs. */
export function webOf(slack) {
  const methods = methodsOf(slack);
  const tokenOf = (request) => request.headers.authorization?.replace("Bearer ", "");
  const travel = () => slack.roundTripMs && sleep(slack.roundTripMs / 2);

  function run(method, args, token) {
    if (!methods[method]) refuse("unknown_method");
    if (!token) refuse("not_authed");
    if (slack.revoked.has(token)) refuse("token_revoked", false);
    const isApp = token === slack.env.SLACK_APP_TOKEN;
    if (!isApp && token !== slack.env.SLACK_BOT_TOKEN) refuse("invalid_auth", false);
    if (isApp && method === "auth.test") return { app_name: "threadling", app_id: APP };
    if (isApp !== (method === "apps.connections.open")) refuse("not_allowed_token_type", false);
    const needed = NEEDS[method].find((scope) => !slack.scopes.has(scope));
    if (needed) return { ok: false, error: "missing_scope", needed };
    const result = methods[method](args);
    const tagged = /^chat\.(postMessage|update)$/.test(method) ? taggedIn(args) : [];
    if (method === "chat.postMessage")
      slack.notifications.push(...tagged.map((to) => ({ to, text: visibleText(args) })));
    slack.pings.push(...pingsIn(args, tagged));
    return result;
  }

  function attempt(name, action) {
    try {
      return { ok: true, ...action() };
    } catch (error) {
      if (!error.slack) throw error;
      if (error.misuse) slack.refused.push(`${name}: ${error.message}`);
      return { ok: false, error: error.message };
    }
  }

  const areas = {
    async api(method, request, response, body) {
      const args = argsOf(request, body);
      slack.calls.push({ method, args });
      const fault = slack.callFault(method, args) ?? (WRITES[method] && slack.fault(WRITES[method], visibleText(args)));
      if (fault === "rate-limit") return json(response, 429, { ok: false }, { "retry-after": `${slack.retryAfter}` });
      if (fault === "server-error") return response.writeHead(503).end("upstream error");
      if (fault && fault !== "lose-reply") return json(response, 200, { ok: false, error: fault });
      const result = attempt(method, () => run(method, args, args.token ?? tokenOf(request)));
      if (fault) return response.destroy();
      await travel();
      json(response, 200, result, { "x-oauth-scopes": [...slack.scopes].join(",") });
    },
    files(id, request, response) {
      const file = slack.workspace.files.get(id);
      const allowed = tokenOf(request) === slack.env.SLACK_BOT_TOKEN && slack.scopes.has("files:read");
      if (!allowed) return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(LOGIN_PAGE);
      if (!file) return response.writeHead(404).end();
      if (file.redirect) return response.writeHead(302, { location: file.redirect }).end();
      response.writeHead(200, { "content-type": file.meta.mimetype }).end(file.data);
    },
    upload(id, _request, response, body) {
      const file = slack.workspace.files.get(id);
      file.data = body;
      file.meta.size = body.length;
      response.end("OK");
    },
    respond(id, _request, response, body) {
      const reply = JSON.parse(body);
      const target = slack.responseUrls.get(id);
      const result = attempt("response_url", () => {
        if (++target.uses > 5) refuse("used_url");
        if (reply.markdown_text || reply.blocks?.some((block) => block.type === "markdown")) refuse("invalid_blocks");
        checkMessage(reply);
        slack.pings.push(...pingsIn(reply));
        slack.showPrivately(target.person, { ...reply, channel: target.channel });
      });
      json(response, result.ok ? 200 : 404, result);
    },
  };

  return async (request, response, body) => {
    const [, area, id] = new URL(request.url, slack.origin).pathname.split("/");
    await travel();
    response.setHeader("date", new Date(Date.now() + slack.workspace.aheadMs).toUTCString());
    if (slack.unreachable) return response.destroy();
    return areas[area] ? areas[area](id, request, response, body) : response.writeHead(404).end();
  };
}
