import type { Model } from "../../../src/agent/model.ts";
import type { Plugin } from "../../../src/port/plugin.ts";
import { MESSAGE_CHARS } from "./chat.ts";

const SLOW_MS = 400;
const FILLER = " and so on".repeat((0.7 * MESSAGE_CHARS) / 10);
const USAGE = { input: 1, output: 1 };

/** On the global timers, which the test moves. */
const pause = (ms, signal) =>
  new Promise((resolve, reject) => {
    setTimeout(resolve, ms);
    signal.addEventListener("abort", () => reject(signal.reason));
  });

/** Plays the model's side of a conversation. Like a real one, it knows only what the request holds. */
export class ScriptedModel {
  requests = [];
  /** The ids of the turns that any request held. */
  heard = new Set();
  #turns;
  #calls = 0;

  constructor({ turns }) {
    this.#turns = turns;
  }

  #replyTo(messages) {
    this.requests.push(messages);
    const textOf = (role) => JSON.stringify(messages.filter((message) => message.role === role));
    const heard = this.#turns.filter(({ id }) => textOf("user").includes(id));
    for (const { id } of heard) this.heard.add(id);
    const said = textOf("assistant");
    const open = heard.filter(({ answer }) => !said.includes(answer[0]));
    const slow = open.some((turn) => turn.slow);
    const call = (name, args) => ({ id: `id-${this.#calls++}`, name, args });

    const step = open.flatMap(({ steps }) => steps).find(([{ key }]) => !said.includes(key));
    if (step?.[0].name === "ask_question") {
      // The question takes the place of the same words in the draft, which must then be removed.
      const question = `Shall I, for ${step[0].key}?`;
      const calls = [call("ask_question", { question, options: ["Yes", "No"] })];
      return { slow, pieces: question.split(/(?= )/), calls };
    }
    if (step) return { pieces: [], calls: step.map(({ name, key }) => call(name, { key })) };
    if (open.some(({ endless }) => endless)) return { slow: true, pieces: Array(100).fill("Thinking. "), calls: [] };

    const pieces = open.flatMap(({ answer }) => answer.map((part) => `${part}${answer.length > 1 ? FILLER : ""}\n\n`));
    if (open.at(-1)?.summary) return { pieces: [], calls: [call("task_complete", { summary: pieces.join("") })] };
    return { slow, pieces: open.length ? pieces : ["There is no open request."], calls: [] };
  }

  model(life): Model {
    const ask = (messages) => life.cross("model request", () => this.#replyTo(messages));
    return {
      async *stream({ messages }, signal) {
        const { pieces, calls, slow } = await ask(messages);
        for (const text of pieces) {
          yield { type: "text", text };
          if (slow) await pause(SLOW_MS, signal);
        }
        return { text: pieces.join(""), calls, usage: USAGE };
      },
    };
  }
}

/** Tools that add the key of each call to `journal`. */
export function toolbox(life, journal): Plugin {
  const tool = (name, { ms = 0, policy = "allow", upload = false, fatal = false } = {}) => ({
    id: `ops/${name}`,
    name,
    description: name,
    parameters: { type: "object", properties: { key: { type: "string" } } },
    readOnly: !name.includes("write"),
    policy,
    async run({ key }, { signal }) {
      life.dead ||= fatal;
      await life.cross("tool call", () => journal.push(key));
      if (ms) await pause(ms, signal);
      const files = upload ? [{ name: `${key}.png`, type: "image/png", data: Buffer.from(key) }] : [];
      return { outcome: "ok", text: "done", files };
    },
  });
  const tools = [
    tool("read"),
    tool("slow_read", { ms: SLOW_MS }),
    tool("fatal_read", { fatal: true }),
    tool("chart", { upload: true }),
    tool("write"),
    tool("slow_write", { ms: SLOW_MS }),
    tool("guarded_write", { policy: "ask" }),
  ];
  return { name: "ops", tools };
}
