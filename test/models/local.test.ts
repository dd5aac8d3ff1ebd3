// The habits of small models, and of servers that pass their output on unparsed.
import { expect, test } from "vitest";
import { says, uses } from "../support/model.ts";
import { setUp } from "./harness.ts";

const CALL = '{"name": "lookup", "arguments": {"key": "a"}}';

/** The replies to a text that arrives a character at a time, and all at once. */
async function repliesTo(text) {
  const { ask, play } = await setUp();
  play(says(text, { chunk: 1 }), says(text, { chunk: 1000 }));
  const replies = [await ask(), await ask()];
  return replies.map((reply) => ({
    ...reply,
    ever: reply.events
      .map((event) => event.text ?? "")
      .join("")
      .trim(),
  }));
}

test.each([
  [`<tool_call>\n${CALL}\n</tool_call>`, ""],
  [`One moment.\n<TOOL_CALL>${CALL}`, "One moment."],
  [`<think>Hm.</think>\n<tool_call>${CALL}</tool_call>`, ""],
  [`[TOOL_CALLS][${CALL}]`, ""],
  ['<|python_tag|>{"name": "lookup", "parameters": {"key": "a"}}', ""],
  [CALL, ""],
  ['{"tool": "lookup", "args": {"key": "a"}}', ""],
  [`{"type": "function", "function": {"name": "lookup", "arguments": ${JSON.stringify('{"key": "a"}')}}}`, ""],
  [`\`\`\`json\n${CALL}\n\`\`\``, ""],
  [`I will look.\n${JSON.stringify(JSON.parse(CALL), null, 2)}`, "I will look."],
  [`I will look.\n[${CALL}]`, "I will look."],
])("%j is a call", async (written, text) => {
  for (const reply of await repliesTo(written)) {
    expect(reply).toMatchObject({ text, ever: text });
    expect(reply.calls).toEqual([{ id: expect.any(String), name: "lookup", args: { key: "a" } }]);
  }
});

test.each([
  "<tool_call>\n<function=lookup>\n<parameter=key>\na\n</parameter>\n</function>\n</tool_call>",
  '<function=lookup>{"key": "a"}</function>',
  '[TOOL_CALLS]lookup[ARGS]{"key": "a"}',
  '<|channel|>commentary to=functions.lookup <|constrain|>json<|message|>{"key": "a"}',
  '[lookup(key="a")]',
  'lookup(key="a")',
  '```tool_code\nlookup(key="a")\n```',
  'functions.lookup({"key": "a"})',
  'lookup[ARGS]{"key": "a"}',
  '<tool_call>{"name": "lookup", "key": "a"}</tool_call>',
  '{"name": "lookup", "parameters": {"key": "a"}}; {"name": "lookup", "parameters": {"key": "b"}}',
  CALL + CALL,
  CALL.replaceAll('"', "'"),
  `functools[${CALL}]`,
  `\`\`\`xml\n<tools>\n${CALL}\n</tools>\n\`\`\``,
  CALL.slice(0, -3),
])("%j is sent back for another try", async (written) => {
  for (const reply of await repliesTo(written)) {
    expect(reply).toMatchObject({ ever: "", calls: [{ name: "lookup", problem: expect.stringContaining("as text") }] });
  }
});

test.each([
  '{"name": "Oslo", "arguments": {"for": "fjords"}}',
  '[{"name": "lookup", "description": "Finds a key.", "parameters": {}}]',
  "Qwen wraps its calls in `<tool_call>` tags.",
  `Such a call looks like this:\n\`\`\`\n<tool_call>${CALL}</tool_call>\n\`\`\``,
  "lookup(key) finds a value.",
  "look",
  "A set:\n{1, 2}\nThat is all.",
  "```js\nlookup(1)\n```",
  "Like so:\n```toml\nlookup = 1\n```",
  "<tools><tool>lookup</tool></tools>",
])("%j is an answer", async (text) => {
  for (const reply of await repliesTo(text)) expect(reply).toMatchObject({ text, ever: text, calls: [] });
});

test("a tool_code block after prose is a call, and no example", async () => {
  for (const reply of await repliesTo('One moment.\n```tool_code\nprint(lookup(key="a"))\n```')) {
    expect(reply).toMatchObject({ ever: "One moment.", calls: [{ name: "lookup", problem: expect.any(String) }] });
  }
});

test("a call that comes both parsed and as text is made once", async () => {
  const { ask, play } = await setUp();
  play({ deltas: [{ content: `<tool_call>${CALL}</tool_call>` }, ...uses(["lookup", { key: "a" }]).deltas] });
  expect(await ask()).toMatchObject({ text: "", calls: [{ name: "lookup" }] });
});

test.each([
  ["<thinking>", "</thinking>"],
  ["<Thought>", "</Thought>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
  ["<|channel>thought", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"],
])("reasoning after %s is never shown", async (open, close) => {
  for (const { ever } of await repliesTo(`${open}\nHm.${close}\nAnswer.`)) expect(ever).toBe("Answer.");
});

test.each([
  "lookup<|channel|>commentary",
  "functions.lookup",
  "functions.lookup:0",
  " lookup\n",
  "lookup</tool_call>",
  "[TOOL_CALLS]lookup",
  "assistant<|channel|>commentary to=functions.lookup",
])("the name %j is the tool's", async (name) => {
  const { ask, play } = await setUp();
  play(uses([name]));
  expect((await ask()).calls[0].name).toBe("lookup");
});

test("timeoutSeconds bounds a silence, and not the whole answer", async () => {
  const withTimeout = (timeoutSeconds) => setUp({}, ({ url }) => ({ endpointUrl: url, timeoutSeconds }));
  const [steady, patient, hasty] = [await withTimeout(3), await withTimeout(900), await withTimeout(0.05)];
  steady.play(says("x".repeat(18), { chunk: 1, gapMs: 200 }));
  patient.play(says("At last.", { delayMs: 300 }));
  hasty.play(says("Too late.", { delayMs: 60_000 }));
  expect([(await steady.ask()).text.length, (await patient.ask()).text]).toEqual([18, "At last."]);
  await expect(hasty.ask()).rejects.toMatchObject({ code: "model-stalled" });
});
