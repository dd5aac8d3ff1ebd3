import { expect, test } from "vitest";
import { says, uses } from "../support/model.ts";
import { after, raw, setUp } from "./harness.ts";

const called = (id) => ({ text: "", calls: [{ id, name: "lookup", args: { key: "a" } }] });
const request = { messages: after(called("two"), after(called("one"))), toolChoice: "none" };
const refusal = JSON.stringify({ error: { message: "tool_choice is not supported" } });

test("a request for an answer keeps its tools, whatever `body` chooses", async () => {
  const { server, ask, play } = await setUp({}, ({ url }) => ({ endpointUrl: url, body: { tool_choice: "auto" } }));
  play(says("None."));
  await ask(request);
  expect(server.requests.map(({ body }) => [body.tool_choice, body.tools.length])).toEqual([["none", 2]]);
});

test.for([
  ["ignores", uses(["lookup", { key: "a" }])],
  ["writes a call as text despite", says('<tool_call>{"name": "lookup", "arguments": {}}</tool_call>')],
  ["refuses", raw(refusal, "application/json", 400)],
])("a server that %s tool_choice is asked without tools, and at once the next time", async ([, first]) => {
  const { server, ask, play } = await setUp();
  play(first, says("None."));
  expect(await ask(request)).toMatchObject({ text: "None.", shown: "None.", calls: [] });
  await ask(request);
  await ask();
  expect(server.requests.map(({ body }) => body.tools?.length)).toEqual([2, undefined, undefined, 2]);
  const { messages } = server.requests[1].body;
  expect(messages.map(({ role }) => role)).toEqual(["user"]);
  expect(messages[0].content.match(/hello|done/g)).toEqual(["hello", "done"]);
});
