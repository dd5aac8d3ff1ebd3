import { expect, test } from "vitest";
import { fitCall } from "../../src/agent/arguments.ts";
import { tool } from "../../src/agent/define-tool.ts";
import { agentOf, lastOf, scripted, uses } from "./rig.ts";

const [NUMBER, STRING] = [{ type: "number" }, { type: "string" }];
const listOf = (items) => ({ type: "array", items });

test.each([
  [NUMBER, "2.5", 2.5],
  [{ type: "boolean" }, "True", true],
  [listOf(NUMBER), '["1", 2]', [1, 2]],
  [listOf(STRING), "one", ["one"]],
  [{ type: "object", additionalProperties: NUMBER }, '{"n": "1"}', { n: 1 }],
  [{ anyOf: [{ $ref: "#/$defs/count" }, { type: "null" }] }, "3", 3],
  [{ allOf: [{ $ref: "#/$defs/count" }] }, "3", 3],
  [{ enum: [1, 2] }, "1", 1],
  [listOf(STRING), "['a', 'b']", ["a", "b"]],
  [STRING, null, undefined],
  // These fit already, or cannot be fitted without a guess.
  [STRING, "[1]", "[1]"],
  [STRING, 7, 7],
  [{ type: ["string", "number"] }, "1", "1"],
  [{ type: ["string", "null"] }, null, null],
  [{ type: "integer" }, "2.5", "2.5"],
  [NUMBER, "12345678901234567890", "12345678901234567890"],
  [listOf(STRING), '["cut', '["cut'],
  [listOf(STRING), "['it's']", "['it's']"],
  [listOf(STRING), "null", "null"],
])("for %j, %j becomes %j", (schema, given, fitted) => {
  const parameters = { properties: { value: schema }, $defs: { count: { type: "integer" } } };
  const { args } = fitCall({ id: "1", name: "f", args: { value: given } }, [{ name: "f", parameters }]);
  expect(args.value).toEqual(fitted);
});

test("an approval shows the arguments that the tool will get", async () => {
  const parameters = { type: "object", properties: { ids: listOf(NUMBER) } };
  const remove = tool({ name: "remove", description: "Removes rows.", parameters, run: () => "gone" });
  const agent = agentOf(scripted([uses(["remove", { ids: "[1, 2]" }])]), [remove]);
  expect((await lastOf(agent.run("go"))).wait.args).toEqual({ ids: [1, 2] });
});
