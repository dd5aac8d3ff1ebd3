import fc from "fast-check";
import { expect, test } from "vitest";
import { ThinkFilter } from "../../src/models/think.ts";
import { says } from "../support/model.ts";
import { setUp } from "./harness.ts";

const given = ({ events }) => events.map((event) => event.text ?? "").join("");

test.each([
  "<think>secret</think>Answer.",
  "\n<think>\nsecret ``` <think>\n</think>\n\nAnswer.",
  "<think>secret</think><think>secret</think>Answer.",
  "</think>\nAnswer.",
])("%j gives out the answer alone", async (text) => {
  const { ask, play } = await setUp();
  play(says(text, { chunk: 3 }));
  const reply = await ask();
  expect([reply.text, given(reply)]).toEqual(["Answer.", "Answer."]);
});

test("reasoning fields and parts are not text", async () => {
  const { ask, play } = await setUp();
  const parts = [
    { type: "thinking", thinking: [{ type: "text", text: "secret" }] },
    { type: "text", text: "</think>" },
  ];
  play({ deltas: [{ reasoning: "a" }, { reasoning: "b" }, { content: "It ends in " }, { content: parts }] });
  expect(await ask()).toMatchObject({ shown: "It ends in </think>", replay: { reasoning: "ab" } });
});

test("a lone closing tag retracts, and that model's text is held back from then on", async () => {
  const { ask, play } = await setUp();
  play(says('I should say "hi"</think>\n\nAnswer.', { chunk: 4 }));
  const first = await ask();
  expect(first.events).toContainEqual({ type: "retract" });
  expect(first).toMatchObject({ text: "Answer.", shown: "Answer." });
  expect(given(await ask())).toBe("Answer.");
  expect((await ask({ model: "another" })).events).toContainEqual({ type: "retract" });

  play(says("No reasoning this time."));
  expect((await ask()).shown).toBe("No reasoning this time.");
  play(says("secret, and then cut", { finish: "length" }));
  expect(await ask()).toMatchObject({ text: "", shown: "", truncated: true });
});

test("reasoning that is never closed stays hidden", async () => {
  const { ask, play } = await setUp();
  play(says("<think>secret</thi", { finish: "length" }));
  expect(await ask()).toMatchObject({ text: "", events: [] });
});

test.each([
  "Models write <think>like this</think> first.",
  "Strip up to `</think>` and go on.",
  "```html\n</think>\n```\nThat is the tag.",
  "text.split('</think>')",
  "a < b, and it ends in <thi",
  "<",
])("the answer %j stays whole", async (text) => {
  const { ask, play } = await setUp();
  play(says(text, { chunk: 2 }));
  expect(await ask()).toMatchObject({ text, shown: text });
});

function filtered(pieces, holds) {
  const filter = new ThinkFilter(holds);
  const events = [...pieces.flatMap((piece) => [...filter.push(piece)]), ...filter.end(false)];
  expect(events.reduce((text, event) => (event.text ? text + event.text : ""), "")).toBe(filter.text);
  return filter.text;
}

test("where the chunks end makes no difference", () => {
  const unit = fc.constantFrom("<think>", "</think>", "<", "</", "think>", "`", "```", '"', " ", "\n", "word");
  const property = fc.property(
    fc.string({ unit }),
    fc.integer({ min: 1, max: 9 }),
    fc.boolean(),
    (text, size, holds) => {
      const pieces = text.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
      expect(filtered(pieces, holds)).toBe(filtered([text], holds));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
