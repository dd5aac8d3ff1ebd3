import { parse } from "dotenv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withItem } from "../../src/cli/add/edit-json.ts";
import { withVariables } from "../../src/cli/setup/edit-env.ts";

test.each([
  ["an empty list", '{\n  "s": []\n}\n', '{\n  "s": [\n    { "a": [1, 2] }\n  ]\n}\n'],
  ["a list on one line", '{ "s": [1] }', '{ "s": [1, { "a": [1, 2] }] }'],
  ["a comment at the end", '{"s": [\n\t1 // one, ]\n]}', '{"s": [\n\t1, // one, ]\n\t{ "a": [1, 2] }\n]}'],
  ["a comment alone", '{\n "s": [ // none\n ]\n}', '{\n "s": [ // none\n  { "a": [1, 2] }\n ]\n}'],
  ["CRLF and a last comma", '{"s": [\r\n  1 /* , */,\r\n],}', '{"s": [\r\n  1 /* , */,\r\n  { "a": [1, 2] },\r\n],}'],
  ["no-break spaces", '{"s": [\n\u00a01\n\u00a0]}', '{"s": [\n\u00a01,\n{ "a": [1, 2] }\n\u00a0]}'],
])("an item is added to %s", (_, before, after) => {
  expect(withItem(before, ["s"], undefined, { a: [1, 2] })).toBe(after);
});

test.each([
  ["{}", '{\n  "s": [1]\n}'],
  ['// top\n{\n    "m": 1 // ours\n}\n// end', '// top\n{\n    "m": 1, // ours\n    "s": [1]\n}\n// end'],
  ['{ "s": null, "m": 1 }', '{ "s": [1], "m": 1 }'],
])("a key is added to %j", (before, after) => {
  expect(withItem(before, [], "s", [1])).toBe(after);
});

test.each([
  ["# mine\r\nA=1", "# mine\r\nA=1\r\nKEY=new\r\n"],
  ["export KEY=old\nKEY_2=kept\nKEY=\n", "KEY_2=kept\nKEY=new\n"],
  ['PEM="a\nKEY=inside\nb"\n', 'PEM="a\nKEY=inside\nb"\nKEY=new\n'],
  ["KEY = 'new' # as it is\n", "KEY = 'new' # as it is\n"],
])("a variable is set in %j", (before, after) => {
  expect(withVariables(before, { KEY: "new" })).toBe(after);
});

test("a value of any characters reads back, or is refused where dotenv cannot spell it", () => {
  const values = fc.string({ unit: fc.constantFrom(..."an '\"`#$\\={}é"), minLength: 1 });
  const check = (value) => {
    fc.pre(value.trim() === value && !(value.includes("'") && value.includes("`")));
    const read = parse(withVariables("A='1'\n", { KEY: value, B: "it's" }));
    expect(read).toEqual({ A: "1", KEY: value, B: "it's" });
  };
  fc.assert(fc.property(values, check), { numRuns: 2000 });
  expect(parse(withVariables("", { KEY: "a'b\"c`d" }))).toEqual({ KEY: "a'b\"c`d" });
  expect(() => withVariables("", { KEY: "a'#b\"#c`#d" })).toThrow("cannot");
});
