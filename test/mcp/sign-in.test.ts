import { expect, onTestFinished, test } from "vitest";
import { SignInNeeded } from "../../src/agent/tool.ts";
import { ENGLISH } from "../../src/lib/language.ts";
import { HOUR, MINUTE } from "../../src/lib/limits.ts";
import { listen } from "../support/loopback.ts";
import { signInAs, startOAuthServer } from "../support/oauth-server.ts";
import { memoryCredentials } from "./credentials.ts";
import { personOf, remote, scopeOf, skippableTime, start, toolServer } from "./rig.ts";

const MEMBER = "slack:member";
const colleague = () => ({ scope: scopeOf({ person: "colleague" }) });

/** Two replicas on one store. The first makes the links, and the second serves the pages. */
async function stage({ oauth = { mode: "user" }, ...options } = {}) {
  const tracker = await startOAuthServer(options);
  const front = await listen((request, response) =>
    second.tools.routes.find((route) => request.url.startsWith(route.path)).handle(request, response),
  );
  onTestFinished(() => Promise.all([tracker.close(), front.close()]));
  const shared = { credentials: memoryCredentials(), baseUrl: `${front.origin}/` };
  const replica = (more, url = tracker.url) => start([remote("tracker", url, { oauth })], { ...shared, ...more });
  const [first, second] = [await replica(), await replica()];
  const link = (id = "member") => first.tools.signIns.link("tracker", scopeOf().place, personOf(id));
  const confirm = (code, id = "member") => first.tools.signIns.confirm("tracker", scopeOf().place, personOf(id), code);
  const connect = async (account, ...who) =>
    expect(await confirm(await signInAs(await link(...who), account), ...who)).toBe(true);
  return { ...first, tracker, second, replica, link, confirm, connect };
}

test("two people in one thread each use their own account, and see their own tools", async () => {
  const { run, names, find, connect, tracker, credentials, log } = await stage();
  expect(await names()).toEqual(["tracker__sign_in"]);
  await expect(run("tracker__sign_in")).rejects.toMatchObject({ server: "tracker", shared: false });
  await connect("first");
  expect((await run("tracker__sign_in")).outcome).toBe("ok");
  expect(await find("tracker__notes_of_first")).toMatchObject({ personal: true });
  expect(await names(colleague().scope)).toEqual(["tracker__sign_in"]);

  await connect("second", "colleague");
  const results = await Promise.all([run("tracker__whoami"), run("tracker__whoami", {}, colleague())]);
  expect(results.map((result) => result.text)).toEqual(["you are first", "you are second"]);
  expect(await names(colleague().scope)).not.toContain("tracker__notes_of_first");
  expect((await run("tracker__token")).text).toBe("token [secret]");
  const stored = [...credentials.rows.values()].map(({ value }) => atob(value));
  for (const token of tracker.issued) expect(JSON.stringify([stored, log.lines])).not.toContain(token);
});

test("where anyone may list, the tools are offered before a sign-in; a task for no person fails clearly", async () => {
  const { run, names, tracker } = await stage({ openListing: true });
  expect(await names()).toEqual(["tracker__save", "tracker__token", "tracker__whoami"]);
  await expect(run("tracker__whoami")).rejects.toBeInstanceOf(SignInNeeded);
  const unattended = await run("tracker__whoami", {}, { scope: scopeOf({ person: null }) });
  expect(unattended).toMatchObject({ outcome: "failed", text: expect.stringContaining("acts for no person") });
  expect(tracker.calls).toEqual([]);
});

test("tokens are of no use until the one who asked enters the code, which works once", async () => {
  const { run, link, confirm } = await stage({ openListing: true });
  const code = await signInAs(await link(), "first");
  await expect(run("tracker__whoami")).rejects.toBeInstanceOf(SignInNeeded);
  expect(await confirm(code, "colleague")).toBe(false);
  for (let tries = 0; tries < 6; tries++) expect(await confirm("one moment")).toBe(false);
  expect(await confirm(` \`${code.replace("-", " ")}\` `)).toBe(true);
  expect(await confirm(code)).toBe(false);
});

test("five wrong codes end a sign-in", async () => {
  const { link, confirm } = await stage();
  const code = await signInAs(await link(), "first");
  for (let tries = 0; tries < 5; tries++)
    expect(await confirm(code.replace(/^./, (digit) => (Number(digit) + 1) % 10))).toBe(false);
  expect(await confirm(code)).toBe(false);
});

test("a link and its callback work once, links and codes expire, and pages escape what they are sent", async () => {
  const { link, confirm } = await stage();
  const visited = [];
  const code = await signInAs(await link(), "first", (url) => visited.push(url) && fetch(url, { redirect: "manual" }));
  for (const url of [visited[0], visited[2]]) expect((await fetch(url, { redirect: "manual" })).status).toBe(410);
  await expect(signInAs(await link(), "nobody")).rejects.toThrow("&#60;b&#62;No");
  const late = await link();
  await skippableTime()(15 * MINUTE);
  await expect(signInAs(late, "first")).rejects.toThrow("410");
  expect(await confirm(code)).toBe(false);
});

test("a callback that names another issuer is refused before its code is sent", async () => {
  const { link, tracker } = await stage();
  const open = (url) => fetch(url.replace(/iss=[^&]+/, "iss=other"), { redirect: "manual" });
  await expect(signInAs(await link(), "first", open)).rejects.toThrow("400");
  expect(tracker.grants).toEqual([]);
});

test("concurrent calls on two replicas refresh once, and each runs once", async () => {
  const { run, second, connect, tracker } = await stage({ openListing: true });
  await connect("first");
  await Promise.all([run("tracker__whoami"), second.run("tracker__whoami")]);
  tracker.expireTokens();
  const results = await Promise.all([run, run, run, second.run, second.run].map((call) => call("tracker__whoami")));
  expect(new Set(results.map((result) => result.text))).toEqual(new Set(["you are first"]));
  expect(tracker.grants).toEqual(["authorization_code", "refresh_token"]);
  expect(tracker.calls).toHaveLength(7);
  await skippableTime()(HOUR);
  await run("tracker__whoami");
  expect(tracker.grants).toHaveLength(3);
});

test("an outage of the authorization server keeps a sign-in; a revoked one is asked for again", async () => {
  const { run, connect, tracker } = await stage({ openListing: true });
  await connect("first");
  await run("tracker__whoami");
  tracker.expireTokens();
  tracker.outage = 503;
  expect(await run("tracker__save")).toMatchObject({ outcome: "failed", text: expect.stringContaining("renewed") });
  tracker.outage = 0;
  expect((await run("tracker__whoami")).text).toBe("you are first");
  tracker.revoke();
  await expect(run("tracker__whoami")).rejects.toBeInstanceOf(SignInNeeded);
  await connect("another");
  expect((await run("tracker__whoami")).text).toBe("you are another");
});

test("a call that needs a wider scope asks for it once, on top of the old one", async () => {
  const { run, connect, link, tracker } = await stage({ openListing: true });
  await connect("first");
  await expect(run("tracker__save")).rejects.toBeInstanceOf(SignInNeeded);
  expect((await fetch(await link(), { redirect: "manual" })).headers.get("location")).toContain("scope=read+write");
  await connect("first");
  expect((await run("tracker__save")).text).toBe("saved by first");
  tracker.withheld = ["write"];
  expect(await run("tracker__save")).toMatchObject({ outcome: "failed", text: expect.stringContaining("permission") });
});

test("a sign-in survives a restart, but not another key, URL or owner", async () => {
  const { connect, replica, credentials, tracker, run } = await stage({ openListing: true });
  await connect("first");
  expect((await (await replica()).run("tracker__whoami")).text).toBe("you are first");
  for (const changed of [await replica({ secretKey: "another key" }), await replica({}, `${tracker.url}?v=2`)]) {
    await expect(changed.run("tracker__whoami")).rejects.toBeInstanceOf(SignInNeeded);
  }
  credentials.rows.set("slack:colleague tracker/grant", credentials.rows.get(`${MEMBER} tracker/grant`));
  await expect(run("tracker__whoami", {}, colleague())).rejects.toBeInstanceOf(SignInNeeded);
});

test("connections lists one's own, and only the owner's click disconnects, on every replica", async () => {
  const { commands, connect, second } = await stage({ openListing: true });
  const [command] = commands;
  const { place } = scopeOf();
  await connect("first");
  await connect("second", "colleague");
  await second.run("tracker__whoami");
  const [{ text, buttons }] = await command.run({ place, language: ENGLISH, person: personOf("member") });
  expect(text).toContain("**tracker** (your own account): connected");
  const { action } = buttons[0];
  const click = async (id) =>
    ENGLISH.say(
      await command.click(
        { place, language: ENGLISH, person: personOf(id), action },
        action.replace("connections:", ""),
      ),
    );
  expect(await click("colleague")).toContain("not yours");
  expect(await click("member")).toBe("tracker is disconnected.");
  await expect(second.run("tracker__whoami")).rejects.toBeInstanceOf(SignInNeeded);
  expect((await second.run("tracker__whoami", {}, colleague())).text).toBe("you are second");
  expect(await start([toolServer().server])).toMatchObject({ commands: [], tools: { routes: [] } });
});

test("a shared sign-in serves everyone and unattended tasks, and only an admin disconnects it", async () => {
  const { run, find, link, confirm, credentials, commands } = await stage({ oauth: { mode: "shared" } });
  await expect(run("tracker__sign_in")).rejects.toMatchObject({ shared: true });
  const code = await signInAs(await link("admin"), "team");
  expect(await confirm(code, "colleague")).toBe(false);
  expect(await confirm(code, "admin")).toBe(true);
  expect(credentials.rows.has("team tracker/grant")).toBe(true);
  expect((await run("tracker__whoami", {}, { scope: scopeOf({ person: null }) })).text).toBe("you are team");
  expect((await find("tracker__whoami")).personal).toBeUndefined();
  const [command] = commands;
  const { place } = scopeOf();
  expect((await command.run({ place, language: ENGLISH, person: personOf("member") }))[0].buttons).toEqual([]);
  const rest = (
    await command.run({ place, language: ENGLISH, person: personOf("admin") })
  )[0].buttons[0].action.replace("connections:", "");
  expect(ENGLISH.say(await command.click({ place, language: ENGLISH, person: personOf("member") }, rest))).toContain(
    "Only an admin",
  );
  expect(ENGLISH.say(await command.click({ place, language: ENGLISH, person: personOf("admin") }, rest))).toContain(
    "is disconnected",
  );
});

test("client credentials get, widen and renew a token with nobody to ask", async () => {
  const tracker = await startOAuthServer();
  onTestFinished(tracker.close);
  const as = (name, clientSecret) =>
    remote(name, tracker.url, { oauth: { mode: "client", clientId: "machine", clientSecret } });
  const { run, tools } = await start([as("good", "machine-secret"), as("bad", "wrong"), remote("bare", tracker.url)]);
  expect((await run("good__save")).text).toBe("saved by machine");
  tracker.expireTokens();
  expect((await run("good__token")).text).toBe("token [secret]");
  expect((await tools.tools(scopeOf())).problems.map(String)).toEqual([
    expect.stringContaining("credentials got no token"),
    expect.stringContaining("wants credentials (HTTP 401)"),
  ]);
});

test("an issuer other than its metadata's address is taken only where the operator names it", async () => {
  const issuer = "https://issuer.example";
  await expect((await stage({ issuer })).link()).rejects.toThrow(/issuer is https:\/\/issuer.example.*"issuer"/);
  await expect((await stage({ oauth: { mode: "user", issuer } })).link()).rejects.toThrow(`not ${issuer}`);
  const { connect, run, tracker } = await stage({ issuer, oauth: { mode: "user", issuer } });
  await connect("first");
  expect((await run("tracker__whoami")).text).toBe("you are first");
  const oauth = { mode: "client", clientId: "machine", clientSecret: "machine-secret", issuer };
  const machine = await start([remote("m", tracker.url, { oauth })]);
  expect((await machine.run("m__save")).text).toBe("saved by machine");
});
