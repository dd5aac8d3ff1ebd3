import { expect, test } from "vitest";
import { until } from "../support/until.ts";
import { builtin } from "./open.ts";
import { isRunning, remote, scopeOf, scripted, start } from "./rig.ts";

/** `look` gives its process id. `act` does too, once `look` has been called with `release`. */
const SCRIPT = `{ "tools/call": async ({ name, arguments: args }) => {
  if (name === "act") await new Promise((done) => { state.done = done; });
  if (args?.release) state.done();
  return text(String(process.pid));
} }`;
const files = builtin("files", { allowedTools: ["write_file"] });
const pidOf = async (call) => Number((await call).text);

test("an update keeps what is unchanged, starts what is new, and ends what is gone", async () => {
  const { run, names, update, tools } = await start([scripted("kept", SCRIPT), scripted("gone", SCRIPT)]);
  const [kept, gone] = [await pidOf(run("kept__look")), await pidOf(run("gone__look"))];
  await update([files, scripted("kept", SCRIPT), scripted("new", SCRIPT)]);
  await tools.check();
  expect(await names()).toEqual(["files__write_file", "kept__act", "kept__look", "new__act", "new__look"]);
  expect(await pidOf(run("kept__look"))).toBe(kept);
  await until("the removed server to end", () => !isRunning(gone));
});

test("a changed server ends only after its running call, while new calls go to its successor", async () => {
  const { run, find, update, tools } = await start([scripted("s", SCRIPT)]);
  const context = { ...scopeOf(), signal: new AbortController().signal };
  const [act, look] = [await find("s__act"), await find("s__look")];
  const running = act.run({}, context);
  await update([scripted("s", SCRIPT, { env: { CHANGED: "1" } })]);
  await tools.check();
  const [successor, old] = [await pidOf(run("s__look")), await pidOf(look.run({}, context))];
  expect(successor).not.toBe(old);
  // The end of the shorter call has left the old server running.
  expect(await pidOf(look.run({ release: true }, context))).toBe(old);
  expect(await running).toEqual({ outcome: "ok", text: String(old) });
  await until("the old server to end", () => !isRunning(old));
  // As when a call was about to run just then.
  expect(await pidOf(look.run({}, context))).toBe(successor);
  await update([]);
  expect((await act.run({}, context)).text).toContain("Not run");
});

test("a stop also ends a server that is still finishing a call", async () => {
  const { run, find, update, tools } = await start([scripted("s", SCRIPT)]);
  const pid = await pidOf(run("s__look"));
  const running = (await find("s__act")).run({}, { ...scopeOf(), signal: new AbortController().signal });
  await update([]);
  await tools.stop();
  expect((await running).outcome).not.toBe("ok");
  expect(isRunning(pid)).toBe(false);
});

test("sign-ins follow an update, and a wrong one changes nothing", async () => {
  const tracker = remote("tracker", "http://127.0.0.1:0", { oauth: { mode: "user" } });
  const { update, tools } = await start([files]);
  expect(tools.routes).toEqual([]);
  await update([tracker]);
  expect(await tools.connections(scopeOf().place, scopeOf().person)).toMatchObject([{ server: "tracker" }]);
  expect(tools.routes).not.toEqual([]);

  const keyless = await start([files], { secretKey: undefined });
  await expect(keyless.update([tracker])).rejects.toThrow("no key");
  expect(await keyless.names()).toEqual(["files__write_file"]);
});

test("a named agent hears nothing of a server that it lacks", async () => {
  const { tools } = await start([files, scripted("broken", "process.exit(1)")]);
  expect((await tools.tools(scopeOf())).problems).toHaveLength(1);
  expect((await tools.tools({ ...scopeOf(), servers: ["files"] })).problems).toEqual([]);
});

test("a tool is outward if it says so, or if it writes and does not say that it is closed", async () => {
  const marks = [{ readOnlyHint: true }, { readOnlyHint: true, openWorldHint: true }, {}, { openWorldHint: false }];
  const listed = marks.map((annotations, n) => `tool("t${n}", ${JSON.stringify({ annotations })})`);
  const list = `{ "tools/list": () => ({ tools: [${listed}] }) }`;
  const { tools } = await start([scripted("s", list)]);
  expect((await tools.tools(scopeOf())).tools.map(({ outward }) => outward)).toEqual([
    undefined,
    true,
    true,
    undefined,
  ]);
});

test("a server that fails does not quote a key that has a plain name", async () => {
  const env = { ACME: "k7Qw9ZpL2mXv8RtY", DATA: "/srv/acme/customer-data" };
  const script = "(console.error('Refused', process.env.ACME, 'for', process.env.DATA), process.exit(1))";
  const { tools } = await start([scripted("acme", script, { env })]);
  expect((await tools.tools(scopeOf())).problems.map(String)).toEqual([
    expect.stringContaining(`Refused [secret] for ${env.DATA}`),
  ]);
});
