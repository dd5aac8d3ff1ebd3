import { expect, test } from "vitest";
import { tool } from "../../src/agent/define-tool.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { agentOf, all, journalled, lastOf, resultsIn, says, scripted, throughJson, uses } from "./rig.ts";

const textOf = (events) => events.map((event) => (event.type === "text" ? event.text : "")).join("");
const QUESTION = ["ask_question", { question: "Where?", options: ["Oslo", "Lisbon"] }];

test("a run streams its text and calls, and ends with the whole task's usage", async () => {
  const agent = agentOf(scripted([uses(["guarded", { to: 1 }]), says("It is done.")]), journalled().tools);
  const { wait } = await lastOf(agent.run("go"));
  expect([wait, agent.wait]).toEqual(
    Array(2).fill({ type: "approval", id: wait.id, tool: "local/guarded", args: { to: 1 } }),
  );
  const events = await all(agent.resume({ approve: true }));
  expect(events.filter(({ type }) => type !== "text")).toEqual([
    { type: "tool_start", id: wait.id, name: "guarded", args: { to: 1 } },
    { type: "tool_end", id: wait.id, name: "guarded", outcome: "ok", text: "guarded done" },
    { type: "done", text: "It is done.", usage: { input: 20, output: 2 } },
  ]);
  expect([textOf(events), agent.wait]).toEqual(["It is done.", undefined]);
});

test("an answer given through task_complete is streamed too, once", async () => {
  const complete = (text) => ({ ...uses(["task_complete", { summary: "All set." }]), text });
  const agent = agentOf(scripted([complete(""), complete("All set."), complete("Well.")]));
  const texts = [
    textOf(await all(agent.run("a"))),
    textOf(await all(agent.run("b"))),
    textOf(await all(agent.run("c"))),
  ];
  expect(texts).toEqual(["All set.", "All set.", "Well.\n\nAll set."]);
});

test("a denial ends the step's calls, and so does a new request", async () => {
  const { tools, ran } = journalled();
  const model = scripted([uses(["guarded"], ["write"]), says("Ok"), uses(["guarded"]), says("Ok")]);
  const agent = agentOf(model, tools);
  await all(agent.run("go"));
  const outcomes = (await all(agent.resume({ approve: false }))).flatMap(({ outcome }) => outcome ?? []);
  await all(agent.run("again"));
  await all(agent.run("never mind"));
  expect([outcomes, ran]).toEqual([["denied", "not-run"], []]);
  expect(resultsIn(model.requests[3]).at(-1)).toContain("not run");
});

test.for([
  ["question", uses(QUESTION), { text: "Oslo" }, [{}, { approve: true }, { text: " " }, { text: 1 }, null, "Oslo"]],
  [
    "approval",
    uses(["guarded"]),
    { approve: true },
    [{}, { text: "yes" }, { approve: "no" }, { approved: true }, true],
  ],
  ["limit", uses(["read"]), {}, [{ text: "go on" }, { approve: true }, "yes"]],
])("a wait for a %s refuses other answers, and is answered from its JSON", async ([type, reply, right, wrongs]) => {
  const { tools } = journalled();
  const first = agentOf(scripted([reply]), tools, { maxSteps: type === "limit" ? 1 : 25 });
  expect((await lastOf(first.run("go"))).wait.type).toBe(type);
  const saved = first.history;
  for (const wrong of wrongs) await expect(all(first.resume(wrong))).rejects.toMatchObject({ code: "wrong-answer" });
  expect([first.history, throughJson(saved)]).toStrictEqual([saved, saved]);

  const second = agentOf(scripted([says("Done.")]), tools, { history: saved, maxSteps: 2 });
  expect(await lastOf(second.resume(right))).toMatchObject({ type: "done", text: "Done." });
  await expect(all(second.resume(right))).rejects.toMatchObject({ code: "no-wait" });
});

test("a wait can be answered from inside the loop", async () => {
  const agent = agentOf(scripted([uses(QUESTION), says("Booked.")]));
  let last;
  for await (const event of agent.run("go"))
    if (event.type === "waiting") last = await lastOf(agent.resume({ text: "Oslo" }));
  expect(last.text).toBe("Booked.");
});

test("a second run while one is going is refused, and harms nothing", async () => {
  const agent = agentOf(scripted([says("one two three")]));
  const events = agent.run("first");
  await events.next();
  await expect(all(agent.run("second"))).rejects.toMatchObject({ code: "busy", remedy: expect.any(String) });
  expect((await lastOf(events)).text).toBe("one two three");
  expect(JSON.stringify(agent.history)).not.toContain("second");
});

test("leaving the loop at a call's start keeps it from running", async () => {
  const [model, { tools, ran }] = [scripted([uses(["write"]), says("Ok")]), journalled()];
  const agent = agentOf(model, tools);
  for await (const { type } of agent.run("go")) if (type === "tool_start") break;
  await all(agent.run("and now?"));
  expect([ran, resultsIn(model.requests[1])]).toEqual([[], [expect.stringContaining("not run")]]);
});

test("a history that was saved at a write's start says that its outcome is unknown", async () => {
  const [model, { tools }] = [scripted([uses(["write"]), says("Ok"), says("Ok")]), journalled()];
  const agent = agentOf(model, tools);
  let history;
  for await (const { type } of agent.run("go")) if (type === "tool_start") history = agent.history;
  const { usage } = await lastOf(agentOf(model, tools, { history }).run("and now?"));
  expect([resultsIn(model.requests[2]), usage.input]).toEqual([[expect.stringContaining("unknown")], 10]);
});

test.for(["signal", "close"])("a %s cancels a running write, whose outcome is then unknown", async (how) => {
  const control = new AbortController();
  let seen;
  const run = (_args, { signal }) => {
    seen = signal;
    setImmediate(() => (how === "close" ? agent.close() : control.abort()));
    return new Promise(() => {});
  };
  const agent = agentOf(scripted([uses(["deploy"])]), [
    tool({ name: "deploy", description: "d", policy: "allow", run }),
  ]);
  const running = all(agent.run("go", { signal: control.signal }));
  await expect(running).rejects.toMatchObject({ code: "cancelled", name: "AbortError" });
  expect([seen.aborted, agent.history.find(({ kind }) => kind === "result").outcome]).toEqual([true, "unknown"]);
  if (how === "close") await expect(all(agent.run("more"))).rejects.toMatchObject({ code: "closed" });
});

test("a cancellation frees the agent even if nobody reads the run's events any more", async () => {
  const control = new AbortController();
  const agent = agentOf(scripted([says("one two"), says("Fresh.")]));
  const abandoned = agent.run("first", { signal: control.signal });
  await abandoned.next();
  control.abort();
  expect((await lastOf(agent.run("second"))).text).toBe("Fresh.");
  const history = agent.history;
  await expect(abandoned.next()).rejects.toMatchObject({ code: "cancelled" });
  expect(agent.history).toEqual(history);
});

test("a failure is thrown with a code and a remedy, and the agent stays usable", async () => {
  const down = new ThreadlingError("model", "It is down.", "Wait.");
  const agent = agentOf(scripted([down, new TypeError("a bug"), says("Back.")]));
  await expect(all(agent.run("a"))).rejects.toBe(down);
  await expect(all(agent.run("b"))).rejects.toMatchObject({ code: "internal", cause: expect.any(TypeError) });
  await expect(all(agent.run(""))).rejects.toMatchObject({ code: "options" });
  const { signal } = new AbortController();
  for (const wrong of [{ signal: "soon" }, signal, { abortSignal: signal }]) {
    await expect(all(agent.run("c", wrong))).rejects.toMatchObject({ code: "options" });
  }
  expect((await lastOf(agent.run("c"))).text).toBe("Back.");
});

test("changing an event or a history changes nothing in the agent", async () => {
  const { tools, ran } = journalled();
  const agent = agentOf(scripted([uses(["guarded", { to: "staging" }]), says("Ok")]), tools);
  (await lastOf(agent.run("go"))).wait.args.to = "production";
  agent.history.find(({ kind }) => kind === "reply").calls[0].args.to = "production";
  for await (const event of agent.resume({ approve: true })) if (event.args) event.args.to = "production";
  expect(ran).toEqual([["guarded", { to: "staging" }]]);
});

test("a history that cannot be used is refused with the reason", async () => {
  const agent = agentOf(scripted([uses(["read"]), says("Ok")]), journalled().tools);
  await all(agent.run("go"));
  const [header, ...entries] = agent.history;
  const reasons = [
    [JSON.stringify(agent.history), /expected array/],
    [[{ role: "user", content: "hi" }], /history\.0\.kind/],
    [[{ ...header, format: header.format + 1 }, ...entries], /newer Threadling/],
    [entries.filter(({ kind }) => kind !== "result"), /lost its result/],
  ];
  for (const [history, reason] of reasons) expect(() => agentOf(scripted([]), [], { history })).toThrow(reason);
});

test.each([
  ["Oslo", true],
  ["Bergen", undefined],
])("the answer %s to a question that offered Oslo has pressed: %s", async (text, pressed) => {
  const agent = agentOf(scripted([uses(["ask_question", { question: "Where?", options: ["Oslo"] }]), says("Ok")]));
  await all(agent.run("go"));
  await all(agent.resume({ text }));
  expect(agent.history.findLast(({ kind }) => kind === "message").pressed).toBe(pressed);
});
