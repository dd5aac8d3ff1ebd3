import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { json, listen } from "./loopback.ts";

// A reply is `{ deltas, finish?, gapMs?, delayMs?, beforeLast?, usage?, cut? }`, `{ status, body, headers? }`, or a
// function that is handed the HTTP response. The last delta waits for the promise that `beforeLast()` returns.
// `usage: null` reports none; `cut` ends the stream early.

/** Streams text in pieces of `chunk` characters. `usage` is `{ input, output }`. */
export function says(text, { chunk = 40, ...options } = {}) {
  const pieces = text.match(new RegExp(`.{1,${chunk}}`, "gsu")) ?? [];
  return { deltas: pieces.map((content) => ({ content })), finish: "stop", ...options };
}

/** Calls tools, each given as `[name, args]`. Arguments may be raw text, and arrive in two fragments. */
export function uses(...calls) {
  const deltas = calls.flatMap(([name, args = {}], index) => {
    const text = typeof args === "string" ? args : JSON.stringify(args);
    const middle = Math.floor(text.length / 2);
    const id = `call_${randomBytes(8).toString("hex")}`;
    return [
      { index, id, type: "function", function: { name, arguments: text.slice(0, middle) } },
      { index, function: { arguments: text.slice(middle) } },
    ];
  });
  return { deltas: deltas.map((call) => ({ tool_calls: [call] })), finish: "tool_calls" };
}

export const fails = (status, message, { code, headers } = {}) => ({
  status,
  body: { error: { message, code } },
  headers,
});

/** A scripted OpenAI-compatible server. It answers 400 to what real providers refuse, and notes why in `refused`. */
export async function startModel() {
  const model = { requests: [], refused: [], script: (_request) => says("Nothing is scripted.") };
  const { origin, close } = await listen(async (incoming, response, raw) => {
    if (incoming.method !== "POST") return json(response, 404, { error: { message: "Not found" } });
    const request = summarise(incoming, raw);
    model.requests.push(request);
    response.on("close", () => {
      request.aborted = !response.writableEnded;
    });
    const problem = problemOf(request.body);
    if (problem) model.refused.push(problem);
    const reply = problem ? fails(400, problem) : await model.script(request);
    if (typeof reply === "function") return reply(response);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
    if (reply.status) return json(response, reply.status, reply.body, reply.headers);
    await stream(reply, request, response);
  });
  return Object.assign(model, { url: `${origin}/v1`, close });
}

function summarise({ url, headers }, raw) {
  const body = JSON.parse(raw);
  const textOf = ({ content }) => (typeof content === "string" ? content : JSON.stringify(content ?? ""));
  return {
    url,
    headers,
    body,
    bytes: raw.length,
    text: body.messages.map(textOf).join("\n"),
    results: body.messages.filter(({ role }) => role === "tool").map(textOf),
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    aborted: false,
  };
}

/** Never a count at a usual window, such as 4,096: the bot would suspect a cut prompt, and send the request again. */
function tokensOf({ bytes }) {
  const tokens = Math.ceil(bytes / 4);
  const window = 2 ** Math.ceil(Math.log2(tokens));
  return window >= 2048 && window - tokens <= 4 ? window + 1 : tokens;
}

async function stream({ deltas, finish = "stop", gapMs, beforeLast, usage, cut }, request, response) {
  const send = (chunk) => response.write(`data: ${JSON.stringify({ object: "chat.completion.chunk", ...chunk })}\n\n`);
  const choice = (delta, reason = null) => send({ choices: [{ index: 0, delta, finish_reason: reason }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  choice({ role: "assistant", content: null });
  for (const [index, delta] of deltas.entries()) {
    if (index && gapMs) await sleep(gapMs, undefined, { ref: false });
    if (index === deltas.length - 1) await beforeLast?.();
    if (request.aborted) return;
    choice(delta);
  }
  if (cut) return response.end();
  choice({}, finish);
  if (usage !== null && request.body.stream_options?.include_usage) {
    const { input = tokensOf(request), output = deltas.length } = usage ?? {};
    send({ choices: [], usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output } });
  }
  response.end("data: [DONE]\n\n");
}

const problemOf = (body) => (body.stream ? (toolProblem(body) ?? historyProblem(body)) : "only streams are served");

function toolProblem({ tools }) {
  if (!tools) return;
  if (!tools.length) return "the list of tools is empty";
  const names = new Set();
  for (const { name, parameters } of tools.map((tool) => tool.function)) {
    if (!/^[\w-]{1,64}$/.test(name)) return `${name} is not a valid tool name`;
    if (names.has(name)) return `${name} is offered twice`;
    if (parameters?.type !== "object" || !parameters.properties) return `${name} has no object of parameters`;
    names.add(name);
  }
}

function historyProblem({ messages }) {
  const used = new Set();
  const open = new Set();
  let previous;
  for (const { role, content, tool_calls: calls, tool_call_id: answered } of messages) {
    if (role === "tool" && !open.delete(answered)) return "a tool result follows no matching call";
    if (role !== "tool" && open.size) return "a tool call has no result";
    if (role === "system" && previous) return "a system message is not the first";
    if (role === "user" && ["user", "tool"].includes(previous)) return `a user message follows a ${previous} message`;
    if (role === "assistant" && !content && !calls?.length) return "an assistant message is empty";
    for (const call of calls ?? []) {
      if (!call.id || used.has(call.id)) return "a tool call's id is missing or repeated";
      if (!/^[\w-]{1,64}$/.test(call.function.name)) return "a tool call has an invalid name";
      if (!isJsonObject(call.function.arguments)) return "a tool call's arguments are not a JSON object";
      used.add(call.id);
      open.add(call.id);
    }
    previous = role;
  }
  if (open.size) return "a tool call has no result";
  if (previous !== "user" && previous !== "tool") return `the request ends on a ${previous} message`;
}

function isJsonObject(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}
