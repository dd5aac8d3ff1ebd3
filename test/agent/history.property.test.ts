import fc from "fast-check";
import { expect, test } from "vitest";
import { OVERFLOW } from "../../src/agent/model.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { problemOf } from "../support/strict-provider.ts";
import { agentOf, journalled, lastOf, says, throughJson, USAGE, uses } from "./rig.ts";

const NAMES = ["read", "write", "guarded", "throws", "hangs", "long", "unknown", "ask_question", "task_complete"];
const EXPECTED_ERRORS = ["cancelled", "model", "empty", "stuck", OVERFLOW];

const reply = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      names: fc.array(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 4 }),
      garbled: fc.boolean(),
    }),
  },
  { weight: 2, arbitrary: fc.record({ text: fc.constantFrom("An answer.", "", " ") }) },
  { weight: 1, arbitrary: fc.record({ fault: fc.constantFrom("model", OVERFLOW) }) },
);

const move = fc.record({
  /** What the caller does with an open wait. */
  answer: fc.constantFrom("yes", "no", "new request"),
  /** How the run is cut off, after that many events. A crash loses the process, and keeps the history of that moment. */
  cut: fc.option(fc.record({ how: fc.constantFrom("break", "signal", "crash"), after: fc.nat(6) })),
  /** The history goes through JSON into a new agent. */
  moves: fc.boolean(),
});

/** Plays the replies, and then gives plain answers. Notes whatever a strict provider would refuse. */
function modelOf(replies, problems) {
  let serial = 0;
  return {
    async *stream({ messages, tools }) {
      problems.push(...[problemOf(messages) ?? []].flat());
      if (!tools.length) return { ...says("A summary."), usage: USAGE };
      const { names = [], garbled, text = names.length ? "" : "The end.", fault } = replies.shift() ?? {};
      yield { type: "text", text };
      if (fault) throw new ThreadlingError(fault, "It failed.", "Try again.");
      const { calls } = uses(...names.map((name) => [name, { question: "Why?", key: serial++ }]));
      if (garbled && calls.length > 1) calls[1].problem = "its arguments are not JSON.";
      return { text, calls, usage: USAGE };
    },
  };
}

function begin(agent, answer, options) {
  const { wait } = agent;
  if (!wait || answer === "new request") return agent.run("Do it.", options);
  return agent.resume(
    { question: { text: answer }, approval: { approve: answer === "yes" }, limit: {} }[wait.type],
    options,
  );
}

test("any replies, faults, cancellations and resumptions leave a history that a strict provider accepts", async () => {
  const scenario = [
    fc.array(reply, { maxLength: 30 }),
    fc.array(move, { minLength: 1, maxLength: 12 }),
    fc.constantFrom(2500, 100_000),
  ];
  await fc.assert(
    fc.asyncProperty(...scenario, async (planned, moves, contextTokens) => {
      const [problems, { tools, ran }, replies] = [[], journalled(), [...planned]];
      const model = modelOf(replies, problems);
      const make = (history) => agentOf(model, tools, { history, contextTokens, maxSteps: 3 });
      const approved = new Set();
      let agent = make();

      for (const { answer, cut, moves: isMoved } of moves) {
        if (agent.wait?.type === "approval" && answer === "yes") approved.add(agent.wait.args.key);
        const control = new AbortController();
        let [seen, snapshot] = [0, undefined];
        const cutOff = (how) => {
          if (how === "crash") snapshot ??= agent.history;
          control.abort();
        };
        // Only a tool that hangs lets the event loop turn.
        const patience = setImmediate(() => cutOff(cut?.how));
        try {
          for await (const _ of begin(agent, answer, { signal: control.signal })) {
            if (seen++ !== cut?.after) continue;
            if (cut.how === "break") break;
            cutOff(cut.how);
          }
        } catch (error) {
          expect(EXPECTED_ERRORS).toContain(error.code);
        }
        clearImmediate(patience);
        if (snapshot || isMoved) agent = make(throughJson(snapshot ?? agent.history));
      }

      replies.length = 0;
      expect(await lastOf(agent.run("And now?"))).toMatchObject({ type: "done", text: "The end." });
      expect(problems).toEqual([]);
      const writes = ran.filter(([name]) => ["write", "guarded", "hangs"].includes(name)).map(([, { key }]) => key);
      expect(writes).toEqual([...new Set(writes)]);
      expect(ran.filter(([name, { key }]) => name === "guarded" && !approved.has(key))).toEqual([]);
    }),
    { numRuns: Number(process.env.PROPERTY_RUNS ?? 500), seed: Number(process.env.PROPERTY_SEED ?? 1) },
  );
});
