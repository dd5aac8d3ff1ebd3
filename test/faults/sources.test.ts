import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CALLS, World } from "./sources/world.ts";

const RUNS = Number(process.env.SOURCES_RUNS ?? 25);
const SEED = Number(process.env.SOURCES_SEED ?? 1);
const GRANT = "Allow in this thread";

const world = new World();
beforeAll(() => world.start());
afterAll(() => world.close());

/** A script starts a process, so it is drawn less often. */
const callName = fc.oneof(
  ...Object.keys(CALLS).map((name) => ({ arbitrary: fc.constant(name), weight: name.startsWith("script") ? 1 : 5 })),
);
const where = { who: fc.constantFrom(0, 0, 0, 1, 2), channel: fc.constantFrom(0, 0, 0, 0, 1), thread: fc.nat(2) };
const request = fc.record({
  ...where,
  calls: fc.array(fc.tuple(callName, fc.constantFrom("a", "a", "b")), { maxLength: 3 }),
  summarises: fc.constantFrom(false, false, false, true),
});
const remark = fc.record({ ...where, atTop: fc.boolean() });
const histories = fc.array(fc.oneof({ arbitrary: request, weight: 4 }, { arbitrary: remark, weight: 1 }), {
  minLength: 4,
  maxLength: 10,
});

/**
 * Plays a history in channels of its own. Each request ends with an outward call and one that needs an approval or a
 * grant, and both carry all that the model has read. Resolves with whether each request's two calls asked.
 */
async function play(history) {
  const channels = [world.newChannel("public"), world.newChannel("private")];
  const people = ["ada", "bob", "cy"].map((name) => `${name}-${channels[0]}`);
  /** By person and thread: the markers in view when the grant was given. */
  const grants = new Map();
  const asked = [];
  let hasPrivate = false;
  for (const { who, channel, thread, calls, summarises, atTop } of history) {
    const [author, place] = [people[who], { channel: channels[channel], thread: `t${thread}` }];
    hasPrivate ||= channel === 1 || Boolean(calls?.some(([name]) => /secret|crashes/.test(name)));
    if (!calls) {
      await world.say(author, atTop ? { channel: place.channel } : place);
      await world.rest();
      continue;
    }
    const [effects, posts] = [world.effects.length, world.posts.length];
    world.overflows = summarises;
    const others = calls.filter(([name]) => name !== "send" && name !== "act").map(([name, path]) => CALLS[name](path));
    await world.ask(author, place, [...others, CALLS.send(), CALLS.act()], GRANT);
    const [sent, acted, ...more] = world.effects.slice(effects);
    expect([sent?.tool, acted?.tool, more]).toEqual(["send", "act", []]);
    const wasAsked = (name) =>
      world.posts
        .slice(posts)
        .some(({ text }) => text.startsWith("May I go ahead") && text.includes(`\`local/${name}\``));
    asked.push({ send: wasAsked("send"), act: wasAsked("act") });

    const leaked = sent.markers.filter((marker) => world.origins.get(marker).private);
    if (!wasAsked("send")) expect(leaked, "private text went out unasked").toEqual([]);
    if (!hasPrivate) expect(wasAsked("send"), "it asked, with nothing private anywhere").toBe(false);

    const key = `${author} ${place.channel} ${place.thread}`;
    if (wasAsked("act")) grants.set(key, acted.markers);
    expect(grants.has(key), "a call ran without its starter's grant").toBe(true);
    const isOthers = (marker) => (world.origins.get(marker).author ?? author) !== author;
    const served = acted.markers.filter((marker) => isOthers(marker) && !grants.get(key).includes(marker));
    expect(served, "a grant served another's words").toEqual([]);
  }
  return asked;
}

test("private text reaches no outward call unasked, and no grant serves another's words", { timeout: 120_000 }, () =>
  fc.assert(
    fc.asyncProperty(histories, async (history) => void (await play(history))),
    { numRuns: RUNS, seed: SEED, endOnFailure: true },
  ),
);

const by = (who, thread, ...names) => ({ who, channel: 0, thread, calls: names.map((name) => [name, "a"]) });

test.for([
  ["a file", ["secret", "write"], ["read"]],
  ["a file whose folder was moved", ["secret", "write"], ["move"], ["move folder"], ["read moved"]],
  ["a script's reading", ["secret", "write"], ["script reads"]],
  ["a script that crashed", ["script crashes"], ["read"]],
  ["a note", ["secret", "note"], []],
  ["a personal note", ["secret", "personal note"], []],
  ["a playbook", ["secret", "save playbook"], ["read playbook"]],
])("the private mark reaches a later thread through %s", async ([, ...requests]) => {
  const asked = await play(requests.map((names, thread) => by(0, thread, ...names)));
  expect(world.effects.at(-2).markers.some((marker) => world.origins.get(marker).private)).toBe(true);
  expect(asked.at(-1).send).toBe(true);
});

test("a file loses its mark once it is replaced, and marks no other file", async () => {
  const other = {
    ...by(0, 1),
    calls: [
      ["write", "b"],
      ["read", "b"],
    ],
  };
  const asked = await play([by(0, 0, "secret", "write"), other, by(0, 2, "write"), by(0, 3, "read")]);
  expect(asked.map(({ send }) => send)).toEqual([true, false, false, false]);
});

test("so does a file that a crashed script wrote", async () => {
  const asked = await play([by(0, 0, "script crashes"), by(0, 1, "write"), by(0, 2, "read")]);
  expect(asked.map(({ send }) => send)).toEqual([true, false, false]);
});

test("a grant holds in a channel with a colleague's note, and when the thread reads back its own file", async () => {
  const asked = await play([by(1, 0, "note"), by(0, 1), by(0, 1, "write"), by(0, 1, "read")]);
  expect(asked.map(({ act }) => act)).toEqual([true, true, false, false]);
});

test.for([
  ["a file", "write", "read"],
  ["a playbook", "save playbook", "read playbook"],
  ["the channel", "send", "read chat"],
])("a grant ends when a colleague's words come from %s", async ([, writes, reads]) => {
  const asked = await play([by(0, 0), by(1, 1, writes), by(0, 0), by(0, 0, reads), by(0, 0)]);
  expect(asked.map(({ act }) => act)).toEqual([true, true, false, true, false]);
});
