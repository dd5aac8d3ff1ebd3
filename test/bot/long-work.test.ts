import { expect } from "vitest";
import { fails, says, uses } from "../support/model.ts";
import { inStore, teamTest } from "../support/team-test.ts";

const test = teamTest("slack");
const overflow = fails(400, "This model's maximum context length is exceeded.", { code: "context_length_exceeded" });
const lastTurn = ({ text }) => `Reply to ${text.match(/turn\d+/g).at(-1)}.`;

async function converse(team, turns) {
  const thread = team.mention("turn0: keep the colour teal");
  await thread.shows("Reply to turn0.");
  for (let n = 1; n <= turns; n++) {
    thread.reply(`turn${n} ${"filler text ".repeat(150)}`);
    await thread.shows(`Reply to turn${n}.`);
  }
}

test("a huge result is cut, and the model pages and searches through the rest, in that thread only", async ({
  team,
}) => {
  let id;
  team.model.script = ({ text, results }) => {
    if (text.includes("pry")) return results.length ? says("Pried.") : uses(["read_more", { id }]);
    if (results.length !== 1) return results.length ? says("Read.") : uses(["ops__dump", { kb: 5000 }]);
    const cut = /id "(\w+)" and offset (\d+)/.exec(results[0]);
    id = cut[1];
    return uses(["read_more", { id, offset: Number(cut[2]) }], ["read_more", { id, search: "LINE 79999 " }]);
  };
  await team.start();
  await team.mention("dump").shows("Read.");
  const [first, next, found] = team.model.requests.at(-1).results;
  const lines = [first, next]
    .map((page) => page.replace(/\n\[Cut at.*$/, ""))
    .join("")
    .split("\n")
    .slice(0, -1);
  expect(lines.length).toBeGreaterThan(700);
  expect(lines).toEqual(lines.map((_, n) => `line ${n + 1} `.padEnd(63, ".")));
  expect(found).toContain("line 79999 ");
  expect(team.model.requests.at(-1).bytes).toBeLessThan(60_000);
  await team.mention("pry").shows("Pried.");
  expect(team.model.requests.at(-1).results[0]).toMatch(/No text in this thread/);
});

test("a thread is compacted before the limit; the request survives and the stored history stays whole", async ({
  team,
}) => {
  team.model.script = (request) => says(request.tools.length ? lastTurn(request) : "They chose plan B.");
  await team.start({ contextTokens: 6000 });
  await converse(team, 20);
  const { requests } = team.model;
  expect(Math.max(...requests.map(({ bytes }) => bytes))).toBeLessThan(6000 * 3);
  expect(requests.at(-1).text).toMatch(/plan B.*keep the colour teal/s);
  expect(requests.filter(({ tools }) => !tools.length).length).toBeLessThan(10);
  for (const [n, { tools, body }] of requests.entries()) {
    const before = requests[n - 1];
    if (tools.length && before?.tools.length)
      expect(body.messages.slice(0, before.body.messages.length)).toEqual(before.body.messages);
  }
  const messages = await inStore(team, (db) =>
    db.selectFrom("history").select("seq").where("kind", "=", "message").execute(),
  );
  expect(messages).toHaveLength(21);
});

test("it goes on after a provider's overflow error, in the middle of tool use too", async ({ team }) => {
  let steps = 0;
  team.model.script = ({ bytes, tools }) => {
    if (bytes > 20_000) return overflow;
    if (!tools.length) return says("A summary.");
    return ++steps < 8 ? uses(["ops__dump", { kb: steps === 4 ? 23 : 6, part: steps }]) : says("Finished.");
  };
  await team.start({ toolLines: "full" });
  const thread = team.mention("collect the dumps");
  await thread.shows("Finished.");
  expect(team.model.requests.at(-1).text).toContain("collect the dumps");
  expect(thread.text.match(/ops__dump/g)).toHaveLength(7);
});

test("a request that can never fit is refused after a few tries", async ({ team }) => {
  team.model.script = ({ tools }) => (tools.length ? overflow : says("A summary."));
  await team.start();
  await team.mention("hello").shows("does not fit the model's context window");
  expect(team.model.requests.length).toBeLessThan(10);
});
