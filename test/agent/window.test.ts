import { expect, test } from "vitest";
import { askModel } from "../../src/agent/ask.ts";
import { Outage, PICTURES_REFUSED } from "../../src/agent/model.ts";
import { keepPictures } from "../../src/agent/pictures.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { noticingCuts } from "../../src/models/cuts.ts";
import { memoryLog } from "../support/log.ts";
import { all, configOf, person, says, scripted, sessionOf, USAGE } from "./rig.ts";

const isSummary = ({ messages }) => messages[0].text.includes("Summarise");
const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const factsIn = (request) => [...new Set(textOf(request).match(/fact-\d+/g))];
const gist = (request) => says(isSummary(request) ? `Gist: ${factsIn(request).join(" ")}` : "Answered.");
const ask = (config, session) =>
  all(askModel({ ...config, instructions: async () => "" }, session, new AbortController().signal));

/** Twelve requests of 600 words each, all but the last answered. */
function longThread() {
  const session = sessionOf();
  for (let n = 0; n < 12; n++) {
    if (n) session.append({ kind: "reply", ...says("Noted."), usage: USAGE }, { kind: "ended" });
    session.append({
      kind: "message",
      author: person,
      request: true,
      text: `fact-${n} ${"boxes and bags ".repeat(200)}`,
    });
  }
  return session;
}

const SPOILT = [
  ["empty", says(" ")],
  ["only marks", says("\u200b...")],
  ["a copy of the request's opening", says("Summary so far:\n(none)")],
  ["cut off", { ...says("Gist: fa"), truncated: true }],
];

test.each(SPOILT)("a summary that is %s is asked for again", async (_, spoilt) => {
  const model = scripted((request) => (model.requests.length === 1 ? spoilt : gist(request)));
  await ask(configOf(model, [], { contextTokens: 8000 }), longThread());
  expect(factsIn(model.requests.at(-1))).toHaveLength(12);
});

test.each(SPOILT)("a summary that stays %s leaves the history as it was", async (_, spoilt) => {
  const session = longThread();
  const before = [...session.history];
  const config = configOf(
    scripted(() => spoilt),
    [],
    { contextTokens: 8000 },
  );
  await expect(ask(config, session)).rejects.toMatchObject({ code: "no-summary" });
  expect(session.history).toEqual(before);
});

test("a picture that a fallback refuses still reaches the main model", async () => {
  const hasPicture = ({ messages }) => messages.some(({ images }) => images?.length);
  const main = scripted(() =>
    main.requests.length === 1 ? new Outage("model-unavailable", "Down.", "Wait.") : says("A cat."),
  );
  const spare = scripted((request) =>
    hasPicture(request) ? new ThreadlingError(PICTURES_REFUSED, "No.", "") : says("Unseen."),
  );
  const fallback = { model: spare, modelId: "spare", vision: true, contextTokens: 200_000 };
  const config = configOf(main, [], { vision: true, fallback });
  const session = sessionOf();
  const images = keepPictures(session, [{ type: "image/png", data: Buffer.from("png") }]);
  session.append({ kind: "message", author: person, request: true, text: "What is it?", images });

  await ask(config, session);
  session.append({ kind: "ended" }, { kind: "message", author: person, request: true, text: "And now?" });
  await ask(config, session);
  expect([spare.requests.map(hasPicture), main.requests.map(hasPicture)]).toEqual([
    [true, false],
    [true, true],
  ]);
});

test("a smaller fallback summarises once, for itself, and the main model then reads everything", async () => {
  let down = true;
  const main = scripted((request) => (down ? new Outage("model-unavailable", "Down.", "Wait.") : gist(request)));
  const spare = scripted(gist);
  const config = configOf(main, [], { fallback: { model: spare, modelId: "spare", contextTokens: 8000 } });
  const session = longThread();
  const next = () =>
    session.append({ kind: "ended" }, { kind: "message", author: person, request: true, text: "More." });

  await ask(config, session);
  const made = spare.requests.length;
  expect(factsIn(spare.requests.at(-1))).toHaveLength(12);
  expect(textOf(spare.requests.at(-1)).length).toBeLessThan(8000 * 3);
  expect(session.history.at(-1).usage.input).toBe(made * USAGE.input);
  next();
  await ask(config, session);
  expect(spare.requests).toHaveLength(made + 1);

  down = false;
  next();
  await ask(config, session);
  expect(textOf(main.requests.at(-1)).match(/boxes/g)).toHaveLength(12 * 200);
  expect(textOf(main.requests.at(-1))).not.toContain("Gist");
});

/** A server that reports `count` of a prompt's tokens, and of the text before it, which it may have cached. */
function counting(count) {
  const inner = scripted(gist);
  async function* stream(request, signal) {
    const previous = inner.requests.at(-1);
    const reply = yield* inner.stream(request, signal);
    const cached = previous && textOf(request).startsWith(textOf(previous));
    return { ...reply, usage: { input: count(textOf(request).length >> 2, !previous || cached), output: 1 } };
  }
  return { requests: inner.requests, model: noticingCuts({ stream }, memoryLog()) };
}

test("a server that cuts prompts is reported, and threads then stay within its window", async () => {
  const { model, requests } = counting((tokens) => Math.min(tokens, 4096));
  const session = longThread();
  const events = await ask(configOf(model), session);
  expect(events.filter(({ type }) => type === "warning")).toMatchObject([
    { text: expect.stringMatching(/cuts.*4096.*OLLAMA/) },
  ]);
  expect(session.history.filter(({ kind }) => kind === "reply").at(-1).usage.input).toBeLessThan(4096);
  expect(factsIn(requests.at(-1))).toHaveLength(12);

  requests.length = 0;
  await ask(configOf(model), longThread());
  expect(Math.max(...requests.map((request) => textOf(request).length >> 2))).toBeLessThan(4096);
});

test.each([
  ["leaves cached tokens out of its count", (tokens, warm) => (warm ? 1500 : tokens), 2],
  ["has a tokenizer that needs one token a word", (tokens) => Math.ceil(tokens * 0.8), 1],
  ["reports a token count that means nothing", () => 1, 1],
])("there is no alarm for a server that %s", async (_, count, sent) => {
  const { model, requests } = counting(count);
  const events = await ask(configOf(model), longThread());
  expect(events.filter(({ type }) => type === "warning" || type === "compacted")).toEqual([]);
  expect([requests.length, model.window()]).toEqual([sent, undefined]);
});

test.each([
  ["cut to the window is noticed", (tokens) => Math.min(tokens, 4096), 4096],
  ["cut to just below the window is noticed", (tokens) => Math.min(tokens, 4095), 4095],
  ["that only happens to be as long as a usual window passes", (tokens) => tokens - 4, undefined],
])("a prompt %s, though it has fewer words than the server read tokens", async (_, count, window) => {
  const { model, requests } = counting(count);
  const request = { model: "m", tools: [], messages: [{ role: "user", text: "warehouses".padEnd(16).repeat(1025) }] };
  const failure = await all(model.stream(request, new AbortController().signal)).then(
    () => undefined,
    ({ message }) => message,
  );
  expect(failure).toEqual(window && expect.stringContaining("silently cuts"));
  expect([requests.length, model.window()]).toEqual([2, window]);
});
