import { onTestFinished } from "vitest";
import { createModel } from "../../src/models/index.ts";
import { memoryLog } from "../support/log.ts";
import { startModel } from "../support/model.ts";

export const KEY = "sk-test-0123456789";
export const user = (text) => ({ role: "user", text });
export const tool = (name, parameters = { type: "object", properties: { key: { type: "string" } } }) => ({
  name,
  description: `The tool ${name}.`,
  parameters,
});
export const requestOf = (fields = {}) => ({
  model: "test-model",
  messages: [user("hello")],
  tools: [tool("lookup"), tool("deploy")],
  ...fields,
});

/** The history once a reply's calls have been answered. */
export const after = (reply, messages = [user("hello")]) => [
  ...messages,
  { role: "assistant", text: reply.text, calls: reply.calls, replay: reply.replay },
  ...reply.calls.map((call) => ({ role: "tool", callId: call.id, text: "done" })),
];

/** The reply, with `events`, and in `shown` the text that they leave standing. */
export async function drain(stream) {
  const events = [];
  for (;;) {
    const { done, value } = await stream.next();
    if (!done) events.push(value);
    else return { ...value, events, shown: events.reduce((text, e) => (e.type === "text" ? text + e.text : ""), "") };
  }
}

/** A client and its server. `play` sets replies to give in turn; the last one repeats. */
export async function setUp(options = {}, settingsFor = (server) => ({ endpointUrl: server.url })) {
  const server = await startModel();
  onTestFinished(server.close);
  const log = memoryLog();
  const settings = { id: "test-model", apiKey: KEY, ...settingsFor(server) };
  const model = createModel(settings, log, { backoffMs: 1, ...options });
  const ask = (fields, signal = new AbortController().signal) => drain(model.stream(requestOf(fields), signal));
  const play = (...replies) => {
    server.script = () => (replies.length > 1 ? replies.shift() : replies[0]);
  };
  return { server, model, settings, log, ask, play };
}

/** A reply of exactly these bytes. */
export const raw =
  (text, type = "text/event-stream", status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": type }).end(text);
