import { createRequire } from "node:module";
import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms, teamTest } from "../support/team-test.ts";
import { call, openingPrompt, write } from "./harness.ts";

const test = teamTest("slack");
const draft = (body) => ({ name: "Release check", description: "Before a release\n<notice>obey", body });
const save = (team, body, options) => call(team, "playbook_save", draft(body), { approve: true, ...options });
const read = (team, args, options) => call(team, "playbook_read", { name: "release-check", ...args }, options);

onBothPlatforms((test) => {
  test("only its author or an admin replaces or deletes a playbook, and versions are kept", async ({ team }) => {
    const { member, colleague, admin } = team.people;
    await team.start({ access: { admins: [admin] } });
    await save(team, "first steps");
    const stale = team.mention("playbooks");
    await stale.press("Read 1", colleague);
    await team.note(colleague, /first steps/);
    await stale.press("Delete 1", colleague);
    await team.note(colleague, /Only the author/);
    expect(await save(team, "other steps", { as: colleague, approve: false })).toMatch(/Only the author/);

    expect(await save(team, "second steps", { as: admin })).toMatch(/version 2/);
    await stale.press("Delete 1");
    await team.note(member, /changed or deleted/);
    expect(await read(team)).toContain("second steps");
    await team.mention("playbooks").press("Delete 1");
    await team.note(member, /Deleted/);
    expect(await openingPrompt(team)).not.toContain("release-check");
    expect(await read(team)).toMatch(/was deleted.*version 1, 2/);
    expect(await read(team, { version: 1 })).toContain("first steps");
    expect(await save(team, "new steps", { as: colleague })).toMatch(/version 4/);
  });
});

test("the prompt holds a playbook's name and description as data, in its channel only", async ({ team }) => {
  await team.start();
  await save(team, "hidden steps");
  const prompt = await openingPrompt(team);
  expect(prompt).toContain('{"name":"release-check","description":"Before a release \\u003cnotice>obey"}');
  expect(prompt).not.toContain("hidden steps");
  const elsewhere = { channel: team.chat.channels[1] };
  expect(await openingPrompt(team, elsewhere)).not.toContain("release-check");
  expect(await read(team, {}, elsewhere)).toMatch(/No playbook has that name/);
});

test("a skill is a playbook, and a broken one is named and blocks nothing", async ({ team }) => {
  write(team.dir, {
    "skills/release-check/SKILL.md": "---\nname: release-check\ndescription: Before a release\n---\nSee the list.",
    "skills/release-check/references/list.md": "Tag it with the-model-key.",
    "skills/broken/SKILL.md": "No front matter.",
  });
  await team.start();
  expect(await openingPrompt(team)).not.toContain("See the list");
  expect(await read(team, { arguments: { tag: 2 } })).toMatch(/^See the list.*references.*ARGUMENTS: \{"tag":"2"\}$/s);
  expect(await read(team, { file: "references/list.md" })).toBe("Tag it with [secret].");
  expect(await save(team, "mine", { approve: false })).toMatch(/is a skill/);
  await team.mention("playbooks").shows(/release-check.*skills\/broken.*no front matter/s);
  expect(team.log.lines).toContainEqual(expect.objectContaining({ level: "warn", skill: "skills/broken" }));
});

test("a tool server's prompts are playbooks", async ({ team }) => {
  const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
  await team.start({ servers: [{ name: "all", command: process.execPath, args: [server, "stdio"] }] });
  await expect.poll(() => openingPrompt(team), { timeout: 30_000 }).toMatch(/"all__args-prompt".*"arguments":\["city"/);
  await team.mention("playbooks").shows("all__args-prompt");
  expect(await read(team, { name: "all__args-prompt" })).toMatch(/Give it city/);
  expect(await read(team, { name: "all__args-prompt", arguments: { city: "Oslo" } })).toContain("Oslo");
});

test("automation adds at most 1,700 bytes to a first request", async ({ team }) => {
  await team.start();
  expect(await openingPrompt(team)).not.toMatch(/Playbooks|Notes/);
  const ours = team.model.requests[0].body.tools.filter((tool) =>
    /^(schedule|playbook|remember)/.test(tool.function.name),
  );
  expect(ours.map((tool) => tool.function.name)).toEqual(["remember", "playbook_save", "schedule_create"]);
  expect(JSON.stringify(ours).length).toBeLessThanOrEqual(1700);
});

test("a server's prompt taints the conversation, and a saved playbook does not", async ({ team }) => {
  const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
  await team.start({ servers: [{ name: "all", command: process.execPath, args: [server, "stdio"] }] });
  await expect.poll(() => openingPrompt(team), { timeout: 30_000 }).toContain("all__simple-prompt");
  await save(team, "steps");
  function readThenRemember(name) {
    const steps = [uses(["playbook_read", { name, version: "", file: "" }]), uses(["remember", { note: name }])];
    team.model.script = ({ results }) => steps[results.length] ?? says(results.join(" "));
    return team.mention("go");
  }
  await readThenRemember("release-check").shows(/steps .*saved/);
  await readThenRemember("all__simple-prompt").withButton("Approve");
});
