import { BaseAgent } from "../../src/agent/agent.ts";
import { tool } from "../../src/agent/define-tool.ts";
import { MemorySession } from "../../src/agent/memory-session.ts";
import { problemOf } from "../support/strict-provider.ts";

export const person = { id: "user", name: "user", standing: "member", groups: [] };
const scope = { thread: "t", place: { platform: "test", channel: "c" }, person, unattended: false, steered: false };
export const USAGE = { input: 10, output: 1 };

let serial = 0;
export const says = (text) => ({ text, calls: [] });
export const uses = (...calls) => ({
  text: "",
  calls: calls.map(([name, args = {}]) => ({ id: `call-${serial++}`, name, args })),
});

/** Gives the replies in turn, or what a function makes of each request. An error is thrown. It is a strict provider. */
export function scripted(script) {
  const requests = [];
  return {
    requests,
    async *stream(request, signal) {
      const problem = problemOf(request.messages);
      if (problem) throw new Error(`The request is invalid: ${problem}`);
      requests.push(request);
      const reply = Array.isArray(script) ? script.shift() : await script(request, signal);
      if (reply instanceof Error) throw reply;
      for (const text of reply.text.match(/\s*\S+/g) ?? []) {
        signal.throwIfAborted();
        yield { type: "text", text };
      }
      return { ...reply, usage: USAGE };
    },
  };
}

export const resultsIn = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ text }) => text);

/** Tools that note each call in `ran`. */
export function journalled(ran = []) {
  const make = (name, options, run = () => `${name} done`) =>
    tool({ name, description: name, ...options, run: (args, context) => ran.push([name, args]) && run(args, context) });
  const tools = [
    make("read", { readOnly: true }),
    make("write", { policy: "allow" }),
    make("guarded", {}),
    make("throws", { readOnly: true }, () => Promise.reject(new Error("It broke."))),
    make("hangs", { policy: "allow" }, () => new Promise(() => {})),
    make("long", { readOnly: true }, () => "word ".repeat(1000)),
  ];
  return { ran, tools };
}

export const configOf = (model, tools = [], more = {}) => ({
  ...{ model, modelId: "scripted", prompt: "Be brief.", toolboxes: [{ tools }], rules: [], secrets: [] },
  ...{ vision: false, contextTokens: 100_000, maxSteps: 25, ...more },
});

export const sessionOf = (history) => new MemorySession(scope, history);

export const agentOf = (model, tools, { history, ...more } = {}) =>
  new BaseAgent(configOf(model, tools, more), sessionOf(history));

export async function all(events) {
  const list = [];
  for await (const event of events) list.push(event);
  return list;
}

export const lastOf = async (events) => (await all(events)).at(-1);
export const throughJson = (value) => JSON.parse(JSON.stringify(value));
