import { expect, test } from "vitest";
import { checkModel } from "../../src/models/check.ts";
import { fails, says, uses } from "../support/model.ts";
import { setUp } from "./harness.ts";

test.each([
  ["calls the tool", uses(["ping", { word: "hello" }]), ["ok", "ok"]],
  ["only talks", says("ping hello"), ["ok", "fault"]],
  ["writes broken arguments", uses(["ping", "{word"]), ["ok", "fault"]],
  ["refuses tools", fails(400, "this model does not support tools"), ["ok", "fault"]],
  ["refuses the key", fails(401, "no"), ["fault"]],
  ["is busy", fails(503, "loading", { headers: { "retry-after": "30" } }), ["fault"]],
])("one request shows that a model %s", async (_, reply, statuses) => {
  const { server, settings, log, play } = await setUp();
  play(reply);
  const checks = await checkModel(settings, log);
  expect(checks.map((check) => check.status)).toEqual(statuses);
  expect(checks.filter((check) => check.status === "fault" && !check.remedy)).toEqual([]);
  expect(server.requests).toHaveLength(1);
});
