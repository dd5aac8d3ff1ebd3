import { expect } from "vitest";
import { fails, says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

const times = (text, part) => text.split(part).length - 1;

onBothPlatforms((test) => {
  test("a mention is answered with one request, one post and at most four calls", async ({ team }) => {
    team.model.script = () => says("Forty-two.");
    await team.start();
    await team.mention("warm up").shows("Forty-two.");
    await atRest(team);
    const before = team.chat.calls.length;
    const thread = team.mention("what is the answer?");
    await thread.shows("Forty-two.");
    await atRest(team);
    expect(thread.messages.map(({ text }) => text)).toEqual(["Forty-two."]);
    expect(team.model.requests).toHaveLength(2);
    expect(team.model.requests[1].text).not.toContain("warm up");
    expect(team.model.requests[1].bytes).toBeLessThan(6000);
    expect(team.chat.calls.length - before).toBeLessThanOrEqual(4);
  });

  test("a follow-up needs no mention, in a DM too, and extends the request before it", async ({ team }) => {
    team.model.script = ({ text, results }) =>
      text.includes("second") ? says("Two.") : results.length ? says("One.") : uses(["ops__lookup", { key: "a" }]);
    await team.start();
    for (const thread of [() => team.mention("first"), () => team.dm("first")]) {
      const opened = thread();
      await opened.shows("One.");
      opened.reply("second");
      await opened.shows("Two.");
      expect(opened.text).toMatch(/✓ Lookup: `?a`?\n/);
      const [before, after] = team.model.requests.slice(-2).map(({ body }) => body);
      expect(JSON.stringify([after.tools, after.messages.slice(0, before.messages.length)])).toBe(
        JSON.stringify([before.tools, before.messages]),
      );
    }
  });

  test("redeliveries, chatter and other bots start nothing, and chatter is not stored", async ({ team }) => {
    team.model.script = () => says("Once.");
    await team.start();
    team.post("lunch?");
    team.mention("beep", { as: team.people.otherBot });
    const thread = team.mention("go");
    team.chat.redeliver(thread.first);
    await thread.shows("Once.");
    await team.start();
    team.chat.redeliver(thread.first);
    thread.reply("status");
    await thread.shows("Nothing is running");
    expect(team.model.requests).toHaveLength(1);
    const threads = await inStore(team, (db) => db.selectFrom("threads").select("id").execute());
    expect(threads).toHaveLength(1);
  });

  test("a question waits through a restart, and a click answers it once", async ({ team }) => {
    team.model.script = ({ text }) =>
      text.includes("Oslo")
        ? says("Booked.")
        : uses(["ask_question", { question: "Where?", options: ["Rome", "Oslo"] }]);
    await team.start();
    const thread = team.mention("book a trip");
    const question = await thread.withButton("Oslo");
    await atRest(team);
    await team.start();
    team.chat.press(question, "Oslo", team.people.colleague);
    await thread.shows("Booked.");
    team.chat.press(question, "Rome");
    await team.note(team.people.member, /settled/);
    expect(thread.text).toMatch(/Oslo`?, chosen by colleague/);
    expect(thread.buttons).toEqual([]);
    expect(team.model.requests).toHaveLength(2);
  });

  test("anyone's typed reply answers a question, also when it is a command's word", async ({ team }) => {
    team.model.script = ({ results }) =>
      results.length ? says("Done.") : uses(["ask_question", { question: "Which page?", options: ["Status", "Home"] }]);
    await team.start();
    const thread = team.mention("open a page");
    await thread.shows("Which page?");
    thread.reply("status", { as: team.people.colleague });
    await thread.shows("Done.");
    expect(thread.text).toContain("Answered by colleague");
  });

  test("task_complete posts its summary, unless a call beside it failed", async ({ team }) => {
    const replies = [
      uses(["task_complete", { summary: "Too early." }], ["ops__fail", {}]),
      uses(["task_complete", { summary: "All done." }], ["ops__lookup", { key: "late" }]),
      says("Still here."),
    ];
    team.model.script = () => replies.shift();
    await team.start();
    const thread = team.mention("finish");
    await thread.shows("All done.");
    expect(thread.text).not.toContain("Too early.");
    expect(team.calls("lookup")).toHaveLength(1);
    thread.reply("more");
    await thread.shows("Still here.");
  });

  test("two-replies nudges once after tool use, and goes on only for a call", async ({ team }) => {
    const lookup = (key) => uses(["ops__lookup", { key }]);
    const replies = [lookup("a"), says("First."), lookup("b"), says("Second."), says("unseen"), says("Plain.")];
    team.model.script = () => replies.shift();
    await team.start({ exit: "two-replies" });
    const thread = team.mention("go");
    await thread.shows("Second.");
    await atRest(team);
    thread.reply("and without tools");
    await thread.shows("Plain.");
    await atRest(team);
    expect(team.model.requests).toHaveLength(6);
    expect([times(thread.text, "First."), times(thread.text, "Second.")]).toEqual([1, 1]);
    expect(thread.text).not.toMatch(/unseen|Done/);
  });

  test("the step limit holds while tools are called, and Continue goes on", async ({ team }) => {
    team.model.script = () => uses(["ops__lookup", { key: `k${team.model.requests.length}` }]);
    await team.start({ limits: { maxSteps: 3 } });
    const thread = team.mention("loop");
    await thread.withButton("Continue");
    expect([team.model.requests.length, thread.text]).toEqual([3, expect.stringMatching(/✓ Lookup: .* · 3 times/)]);
    team.model.script = () => says("Finished.");
    await thread.press("Continue");
    await thread.shows("Finished.");
  });

  test("an error names its remedy, and Retry replays no call", async ({ team }) => {
    const replies = [uses(["ops__change", { target: "a" }]), fails(401, "bad key"), says(""), says("Recovered.")];
    team.model.script = () => replies.shift();
    await team.start({ tools: [{ match: "*", policy: "allow" }] });
    const thread = team.mention("go");
    await thread.shows(/key/);
    await thread.press("Retry");
    await thread.shows("empty reply");
    await thread.press("Retry");
    await thread.shows("Recovered.");
    expect(team.calls("change")).toHaveLength(1);
  });

  test("a slow answer is one live message, and a long one arrives whole", async ({ team }) => {
    const lines = Array.from({ length: 300 }, (_, n) => `line ${n} <!channel> @everyone end${n}.`);
    const finish = deferred();
    team.model.script = () => async (response) => {
      const send = (delta, finish_reason = null) =>
        response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
      response.writeHead(200, { "content-type": "text/event-stream" });
      send({ content: "Opening words.\n\n" });
      await finish.promise;
      send({ content: `\`\`\`text\n${lines.join("\n")}\n\`\`\`\nThe end.` }, "stop");
      response.end("data: [DONE]\n\n");
    };
    await team.start();
    const thread = team.mention("write");
    const draft = await thread.withButton("Stop");
    expect(draft.text).toBe("Opening words.");
    finish.resolve();
    await thread.shows("The end.");
    await atRest(team);
    expect(thread.messages[0].id).toBe(draft.id);
    expect(thread.text.match(/end\d+/g)).toEqual(lines.map((_, n) => `end${n}`));
    expect(thread.buttons).toEqual([]);
    await until("the working sign to go", () => !team.chat.working(thread.spot));
  });

  test("a model that repeats a call is warned, and then has to answer, with its tools still in the prefix", async ({
    team,
  }) => {
    team.model.script = ({ body }) =>
      body.tool_choice === "none" ? says("It keeps failing.") : uses(["ops__fail", {}]);
    await team.start({}, { plugins: [{ name: "passing", aroundModel: (request, next) => next(request) }] });
    await team.mention("try").shows("It keeps failing.");
    const { requests } = team.model;
    expect(requests.map(({ text }) => text.includes("You repeated a call"))).toEqual([false, false, true, true]);
    expect(requests[3].body.tools).toEqual(requests[0].body.tools);
    expect(requests[3].body.messages.slice(0, -2)).toEqual(requests[2].body.messages);
  });

  test("the card for a write that the task has already made says so, and the next task's does not", async ({
    team,
  }) => {
    team.model.script = ({ results, text }) =>
      results.length < (text.includes("once more") ? 3 : 2)
        ? uses(["ops__change", { what: "staging" }])
        : says("Deployed.");
    await team.start();
    const thread = team.mention("deploy");
    await thread.shows("May I go ahead");
    expect(thread.text).not.toContain("already");
    await thread.press("Approve");
    await thread.shows("already made this same call");
    await thread.press("Approve");
    await thread.shows("Deployed.");
    thread.mention("once more");
    await until("a third card", () => thread.text.match(/May I go ahead/g).length === 3);
    expect(thread.text.match(/already made/g)).toHaveLength(1);
  });

  test("a step with too many calls runs none", async ({ team }) => {
    const calls = Array.from({ length: 101 }, (_, n) => ["ops__lookup", { key: `k${n}` }]);
    team.model.script = ({ results }) => (results.length ? says("Fewer, then.") : uses(...calls));
    await team.start();
    await team.mention("look").shows("Fewer, then.");
    expect([team.model.requests[1].results[100], team.calls("lookup")]).toEqual([
      expect.stringContaining("at most 100"),
      [],
    ]);
  });

  test("broken arguments and unknown tools go back to the model", async ({ team }) => {
    team.model.script = ({ results }) =>
      results.length ? says("Sorry.") : uses(["ops__lookup", '{"key": oops'], ["nope", {}]);
    await team.start();
    await team.mention("look").shows("Sorry.");
    expect(team.model.requests[1].results).toEqual([
      expect.stringMatching(/not run/),
      expect.stringMatching(/no tool named nope/),
    ]);
    expect(team.calls("lookup")).toEqual([]);
  });
});
