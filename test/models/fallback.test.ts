import { expect, onTestFinished, test } from "vitest";
import { createModel } from "../../src/models/index.ts";
import { memoryLog } from "../support/log.ts";
import { fails, says, startModel, uses } from "../support/model.ts";
import { atRest, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { drain, requestOf, setUp } from "./harness.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PICTURE = { files: [{ name: "dot.png", type: "image/png", data: Buffer.from(PIXEL, "base64") }] };
const NO_CREDIT = fails(402, "Payment required");
const picturesIn = ({ body }) => JSON.stringify(body).match(/data:image/g)?.length ?? 0;
const onSlack = teamTest("slack");

/** Starts the bot with the team's model as `main`, and resolves with its fallback's server. */
async function withSpare(team, { main, spare } = {}) {
  const server = await startModel();
  onTestFinished(async () => {
    await server.close();
    expect(server.refused).toEqual([]);
  });
  const models = {
    main: { id: "big", fallback: "spare", headers: { "x-team": "blue" }, ...main },
    spare: { id: "small", endpointUrl: server.url, ...spare },
  };
  await team.start({ model: "main", models, vision: true, tools: [{ match: "ops/*", policy: "allow" }] });
  return server;
}

onBothPlatforms((test) => {
  test("a fallback finishes the task from a history that it accepts, and the thread is told once", async ({ team }) => {
    const { deltas } = uses(["ops__change", { target: "first" }]);
    const signed = { deltas: [{ reasoning_details: [{ type: "reasoning.text", signature: "sealed" }] }, ...deltas] };
    team.model.script = ({ results }) => (results.length ? fails(503, "Overloaded") : signed);
    const spare = await withSpare(team);
    spare.script = ({ results }) =>
      results.length > 1 ? says("Both done.") : uses(["ops__change", { target: "second" }]);
    const thread = team.mention("change both", PICTURE);
    await thread.shows("Both done.");
    await atRest(team);

    expect(team.calls("change").map(({ args }) => args.target)).toEqual(["first", "second"]);
    expect(thread.text.match(/small.? stands in for .?big/g)).toHaveLength(1);
    expect(team.model.requests.map(({ results }) => results.length)).not.toContain(2);
    expect(JSON.stringify(team.model.requests[1])).toMatch(/the-model-key.*data:image.*sealed/);
    expect(JSON.stringify(spare.requests)).not.toMatch(/the-model-key|x-team|data:image|sealed/);
  });
});

onSlack("a fallback with a smaller window gets a summary, and the thread is still told once", async ({ team }) => {
  team.model.script = ({ text }) => (text.includes("go on") ? NO_CREDIT : says("filler ".repeat(1200)));
  const spare = await withSpare(team, { spare: { contextTokens: 4000 } });
  spare.script = ({ tools, results }) =>
    !tools.length ? says("The gist.") : results.length ? says("Finished.") : uses(["ops__change", { target: "a" }]);
  const thread = team.mention("write a lot");
  await thread.shows("filler");
  await atRest(team);
  thread.mention("go on");
  await thread.shows("Finished.");
  await atRest(team);
  expect(spare.requests.at(-1).text).toContain("The gist.");
  expect(spare.requests.at(-1).text).not.toContain("filler");
  expect(thread.text.match(/stands in/g)).toHaveLength(1);
});

onSlack("a fallback may be the same model on another server, and sees pictures if it says so", async ({ team }) => {
  team.model.script = () => says("Too late.", { delayMs: 60_000 });
  const spare = await withSpare(team, { main: { timeoutSeconds: 0.2 }, spare: { id: "big", vision: true } });
  spare.script = (request) => says(`Pictures: ${picturesIn(request)}.`);
  const thread = team.mention("look", PICTURE);
  await thread.shows(/Another server stands in.*Pictures: 1/s);
  thread.mention("and this", PICTURE);
  await thread.shows("Pictures: 2.");
  expect(thread.text.match(/stands in/g)).toHaveLength(1);
});

onSlack("a wrong key is reported, and not hidden by a fallback", async ({ team }) => {
  team.model.script = () => fails(401, "Incorrect API key");
  const spare = await withSpare(team);
  await team.mention("hello").shows("models.main.apiKey");
  expect(spare.requests).toEqual([]);
});

onSlack("a model is not skipped once its fallback has failed too", async ({ team }) => {
  team.model.script = () => NO_CREDIT;
  const spare = await withSpare(team);
  spare.script = () => fails(401, "Incorrect API key");
  await team.mention("hello").shows("models.spare.apiKey");
  team.model.script = () => says("Back again.");
  await team.mention("hello").shows("Back again.");
});

onSlack("a refused picture is left out, and not sent again", async ({ team }) => {
  team.model.script = (request) =>
    picturesIn(request) ? fails(400, "Bad data.") : says(`Reply ${team.model.requests.length}.`);
  await team.start({ vision: true });
  const thread = team.mention("look", PICTURE);
  await thread.shows(/without a picture.*Reply 2/s);
  thread.mention("never mind");
  await thread.shows("Reply 3.");
});

onSlack("a server that caps pictures gets the newest, with no warning for those it has seen", async ({ team }) => {
  team.model.script = (request) =>
    picturesIn(request) > 1
      ? fails(400, "At most 1 image may be provided.")
      : says(`${request.text.match(/photo\d/g).at(-1)} ${picturesIn({ body: request.body.messages.at(-1) })}`);
  await team.start({ vision: true });
  const thread = team.mention("photo1", PICTURE);
  await thread.shows("photo1 1");
  thread.mention("photo2", PICTURE);
  await thread.shows("photo2 1");
  expect(thread.text).not.toContain("without");
});

test("a model that is down is skipped for a while, and only if it has a fallback", async () => {
  const { server, settings, play } = await setUp();
  const counts = [];
  for (const [fallback, skipMs] of [
    ["spare", 60_000],
    ["spare", 0],
    [undefined, 60_000],
  ]) {
    const model = createModel({ ...settings, fallback }, memoryLog(), { skipMs });
    const ask = () => drain(model.stream(requestOf(), new AbortController().signal)).catch(() => {});
    play(NO_CREDIT, says("Back."));
    await ask();
    await ask();
    counts.push(server.requests.splice(0).length);
  }
  expect(counts).toEqual([1, 2, 2]);
});

test("a long answer that breaks off is tried again before the fallback is", async () => {
  const { ask, play } = await setUp({ handOverMs: 300 }, ({ url }) => ({ endpointUrl: url, fallback: "spare" }));
  play(says("ab", { chunk: 1, gapMs: 400, cut: true }), says("Whole."));
  expect((await ask()).shown).toBe("Whole.");
});
