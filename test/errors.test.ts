import { expect, test } from "vitest";
import { problemOf, ThreadlingError } from "../src/lib/errors.ts";

test("only an unexpected error has a stack, and that holds frames alone", () => {
  const error = Object.assign(new TypeError("Broken\n    at a line of the message"), { request: { key: "secret" } });
  const fields = problemOf(error);
  expect(fields).toEqual({ problem: error.message, stack: expect.stringMatching(/^ {4}at .*errors\.test\.ts/) });
  expect(JSON.stringify(fields)).not.toContain("secret");
  expect(problemOf(new ThreadlingError("code", "Broken.", "Mend it."))).toEqual({ problem: "Broken. Mend it." });
  expect(problemOf("thrown text")).toEqual({ problem: "thrown text" });
});
