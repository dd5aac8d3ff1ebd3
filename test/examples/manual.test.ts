// Runs each TypeScript block of the manual as its page says to.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { channelWorkspace } from "../../src/store/place.ts";
import { start, threadling, withoutChat } from "../cli/harness.ts";
import { json, listen } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { BLOCKS, blocksIn, PAGES } from "./manual.ts";
import { createProject, WITH_TSX, writeFiles } from "./project.ts";

const CODE = Object.fromEntries(BLOCKS);
const withTeam = teamTest("slack");
let project;

beforeAll(() => {
  project = createProject(CODE);
  return project.remove;
});

const tested = new Set();
/** Declares the test that runs a block. */
function block(test, file, title, run) {
  tested.add(file);
  test(`${file} ${title}`, { timeout: 180_000 }, ({ team }) => run(team, file));
}

test("every block has a name of its own, and a test that runs it", () => {
  expect(BLOCKS.map(([file]) => file).sort()).toEqual([...tested].sort());
});

test("every command line of the guides names a command, and flags that it has", async () => {
  const pages = PAGES.filter((page) => /README|tutorial|guides/.test(page));
  const lines = pages.flatMap((page) => [
    ...readFileSync(page, "utf8").matchAll(/(?:npx|bot) threadling (\w+)([^`#&\n]*)/g),
  ]);
  for (const command of new Set(lines.map(([, name]) => name))) {
    const { stdout } = await threadling([command, "--help"], { cwd: project.path() });
    const flags = lines
      .filter(([, name]) => name === command)
      .flatMap(([, , rest]) => rest.split(" -- ")[0].match(/--[\w-]+/g) ?? []);
    expect(stdout).toContain(`Usage: threadling ${command} `);
    expect(flags.filter((flag) => !stdout.includes(`${flag} `))).toEqual([]);
  }
}, 120_000);

/** A model that makes one call, and then repeats its result. */
const callsOnce =
  (name, args) =>
  ({ body, results }) =>
    body.messages.at(-1).role === "tool" ? says(`Result: ${results.at(-1)}`) : uses([name, args]);

describe("the library", () => {
  function script(team, file, ...args) {
    const env = { NODE_OPTIONS: WITH_TSX, ENDPOINT_URL: team.model.url, MODEL_ID: "scripted" };
    return start(args, { cwd: team.dir, env, node: [project.path(file)] });
  }

  block(withTeam, "examples/haiku.ts", "writes a file", async (team, file) => {
    const write = uses(["files__write_file", { path: "haiku.txt", content: "Three short lines" }]);
    team.model.script = ({ results }) => (results.length ? says("It is written.") : write);
    expect(await script(team, file).ended).toEqual({
      code: 0,
      stdout: "files__write_file: ok\nIt is written.",
      stderr: "",
    });
    expect(readFileSync(join(team.dir, "haiku.txt"), "utf8")).toBe("Three short lines");
  });

  block(withTeam, "weather.ts", "runs its tool unasked", async (team, file) => {
    team.model.script = callsOnce("weather", { city: "Oslo" });
    expect(await script(team, file).ended).toEqual({ code: 0, stdout: "Result: Sunny in Oslo", stderr: "" });
  });

  block(withTeam, "city.ts", "prints a field of its output", async (team, file) => {
    team.model.script = () => says('{"city": "Oslo", "population": 717000}');
    expect(await script(team, file).ended).toEqual({ code: 0, stdout: "717000\n", stderr: "" });
  });

  block(withTeam, "deploy.ts", "answers a question and an approval", async (team, file) => {
    const replies = [uses(["ask_question", { question: "Where to?" }]), uses(["deploy", { target: "staging" }])];
    team.model.script = ({ results }) => replies.shift() ?? says(`Result: ${results.at(-1)}`);
    const program = script(team, file);
    await program.shows("Where to?");
    program.type("the test site");
    await program.shows('Run local/deploy {"target":"staging"}?');
    expect(team.model.requests[1].text).toContain("the test site");
    program.type("yes");
    await program.shows("Result: Deployed to staging.");
    program.child.stdin.end();
    expect(await program.ended).toMatchObject({ code: 0, stderr: "" });
  });

  block(withTeam, "remember.ts", "goes on in another process", async (team, file) => {
    team.model.script = () => says("Noted: teal.");
    expect(await script(team, file, "I like teal").ended).toMatchObject({ code: 0, stdout: "Noted: teal." });
    expect(await script(team, file).ended).toMatchObject({ code: 0, stderr: "" });
    expect(team.model.requests[1].text).toMatch(/I like teal.*Noted: teal.*What have we talked about/s);
  });

  block(withTeam, "cancel.ts", "stops at Ctrl-C, and gives a failure's remedy", async (team, file) => {
    team.model.script = () => says("Once upon a time. ".repeat(100), { gapMs: 10_000 });
    const program = script(team, file);
    await program.shows("Once upon a time");
    program.child.kill("SIGINT");
    expect(await program.ended).toMatchObject({ code: 0, stderr: "\nStopped.\n" });
    await until("the request to end", () => team.model.requests[0].aborted);

    team.model.script = () => fails(401, "Wrong key");
    expect((await script(team, file).ended).stderr).toMatch(/refused the key.*Check API_KEY/);
  });
});

describe("own tools, in a folder with no node_modules", () => {
  const [rule] = blocksIn("docs/tutorial.md", "jsonc").map((text) => JSON.parse(text));

  block(withTeam, "tools/add-todo.ts", "leads through the tutorial", async (team, file) => {
    const terminal = { cwd: team.dir, env: { PORT: (await team.configure()).PORT } };
    const model = ["--endpoint-url", team.model.url, "--model", "scripted", "--no-check", "--force"];
    const init = await threadling(["init", "--platform", "terminal", ...model], terminal);
    expect(init.code).toBe(0);
    team.model.script = callsOnce("files__write_file", { path: "haiku.txt", content: "Three short lines" });
    await threadling(["chat"], { ...terminal, input: "Write a haiku to haiku.txt\nexit\n" });
    expect(readdirSync(join(team.dir, "data/workspaces"), { recursive: true }).join()).toContain("haiku.txt");

    writeFiles(team.dir, { [file]: CODE[file] });
    team.model.script = callsOnce("add_todo", { item: "milk" });
    const asked = await threadling(["chat"], { ...terminal, input: "Put milk on the to-do list\n" });
    expect(asked.stdout).toContain(blocksIn("docs/tutorial.md", "text")[0]);
    expect(asked.stdout).not.toContain("Added.");
    expect((await threadling(["chat"], { ...terminal, input: "approve\n" })).stdout).toContain("Result: Added.");

    team.agent = { ...JSON.parse(readFileSync(join(team.dir, "agent.json"), "utf8")), ...rule };
    await team.configure();
    expect((await threadling(["chat"], { ...terminal, input: "Again\n" })).stdout).toContain("Result: Added.");

    team.model.script = ({ tools }) => uses([tools[0]]);
    const deployed = { cwd: team.dir, env: await team.configure() };
    const { checks } = JSON.parse((await threadling(["doctor", "--json"], deployed)).stdout);
    expect(checks).toContainEqual({ name: "Own tools", status: "ok", detail: "1 loaded" });
    expect(checks.filter(({ status }) => status === "fault")).toEqual([]);
    expect(checks.filter(({ name, status }) => status === "warning" && !/browser/i.test(name))).toEqual([]);

    team.model.script = callsOnce("add_todo", { item: "milk" });
    const bot = await team.spawn();
    await team.mention("put milk on the to-do list").shows("Result: Added.");
    const workspace = channelWorkspace(team.env.DATA_DIR, { platform: "slack", channel: team.chat.channels[0] });
    expect(readFileSync(join(workspace, "todo.md"), "utf8")).toMatch(/^- milk \(.+\)\n$/);
    team.model.script = callsOnce("files__read_text_file", { path: "todo.md" });
    await team.mention("what is on the list?").shows(/Result: .*milk/s);

    const { stdout } = await threadling(["console"], {
      cwd: team.dir,
      env: { ...team.env, PORT: new URL(bot.url).port },
    });
    expect(stdout).toContain(`${bot.url}/console`);
  });

  block(withTeam, "tools/open-ticket.ts", "calls a service with a key from .env, once approved", async (team, file) => {
    const tickets = [];
    const helpdesk = await listen(({ url, headers }, response, body) => {
      tickets.push({ url, key: headers.authorization, ...JSON.parse(body) });
      json(response, tickets.length === 1 ? 201 : 503, { id: "IT-7" });
    });
    onTestFinished(helpdesk.close);
    writeFiles(team.dir, { [file]: CODE[file], ".env": `HELPDESK_URL=${helpdesk.origin}\nHELPDESK_TOKEN=the-key\n` });
    team.model.script = callsOnce("open_ticket", { subject: "No Wi-Fi" });
    const terminal = await withoutChat(team);
    const { stdout } = await threadling(["chat"], { ...terminal, input: "Report it\napprove\nAgain\napprove\n" });
    expect(stdout).toMatch(/Open a ticket.*Result: .*IT-7.*Result: .*status 503/s);
    expect(tickets[0]).toEqual({
      url: "/tickets",
      key: "Bearer the-key",
      subject: "No Wi-Fi",
      requester: expect.any(String),
    });
  });

  block(withTeam, "tools/days-until.ts", "runs unasked", async (team, file) => {
    writeFiles(team.dir, { [file]: CODE[file] });
    const daysLeft = () => Math.ceil((Date.UTC(2999, 0, 1) - Date.now()) / 86_400_000);
    const before = daysLeft();
    team.model.script = callsOnce("days_until", { date: "2999-01-01" });
    const { stdout } = await threadling(["chat"], { ...(await withoutChat(team)), input: "How long?\n" });
    expect(stdout).toMatch(new RegExp(`Result: (${before}|${daysLeft()})\\b`));
  });
});

onBothPlatforms((test) => {
  function serve(team, file) {
    team.env.NODE_OPTIONS = WITH_TSX;
    return team.spawn({ servers: [] }, { entry: project.path(file) });
  }

  const load = (team, file, more) => team.spawn({ plugins: [{ use: project.path(file), ...more }] });

  block(test, "hello.ts", "runs the bot inside a program", async (team, file) => {
    const bot = await serve(team, file);
    team.model.script = callsOnce("task_complete", { summary: "Hello." });
    await team.mention("hello").shows("Hello.");
    expect(team.model.requests[0].body.messages[0].content).toContain("Greet people by name.");
    bot.kill("SIGTERM");
    expect(await bot.exited).toEqual([0, null]);
  });

  block(test, "clock.ts", "adds a word, a tool and prompt text", async (team, file) => {
    await load(team, file);
    await team.mention("time").shows(/It is .* GMT/);
    expect(team.model.requests).toEqual([]);
    team.model.script = callsOnce("clock");
    await team.mention("How late is it?").shows(/Result: .* GMT/);
    expect(team.model.requests[0].body.messages[0].content).toContain("Give all times in UTC.");
  });

  block(test, "tea.ts", "answers in the channel's language", async (team, file) => {
    team.agent.language = "de";
    await load(team, file);
    await team.mention("tea").shows("Heute 3 Tassen.");
  });

  block(test, "coffee.ts", "counts by button and by tool, through a crash, and wraps a call", async (team, file) => {
    const { member } = team.people;
    const bot = await load(team, file, { options: { most: 3 } });
    const thread = team.mention("coffee");
    await thread.press("One more", member);
    await team.note(member, /That makes 1/);
    await team.kill(bot);
    await team.spawn({ tools: [{ match: "ops/change", policy: "allow" }] });
    await thread.press("One more", member);
    expect(await team.note(member, /makes 2/)).toBe("That makes 2.");
    team.model.script = callsOnce("add_cups", { count: 2 });
    await team.mention("I had two espressos").shows("Result: That makes 4.");
    team.model.script = callsOnce("ops__change", { target: "prod" });
    await team.mention("Change prod").shows("Too much coffee");
    expect(team.calls("change")).toEqual([]);
  });
});

block(withTeam, "lines.ts", "is a platform on which a call can be approved", async (team, file) => {
  team.model.script = callsOnce("ops__change", { target: "db1" });
  const { cwd, env } = await withoutChat(team);
  const program = start([], { cwd, env: { ...env, NODE_OPTIONS: WITH_TSX }, node: [project.path(file)] });
  program.type("Change db1");
  const [, press] = await until("a button", () => /^Approve: type (!\S+)\n/m.exec(program.printed.stdout));
  expect(team.calls("change")).toEqual([]);
  program.type(press);
  await program.shows("Result: ");
  expect(team.calls("change")).toHaveLength(1);
  program.child.kill("SIGTERM");
  expect(await program.ended).toMatchObject({ code: 0, stderr: "" });
});
