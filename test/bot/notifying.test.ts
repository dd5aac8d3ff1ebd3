import { expect, test, vi } from "vitest";
import { peopleIn } from "../../src/bot/reply/tags.ts";
import { LIMITS } from "../../src/lib/limits.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

const change = ({ results }) => (results.length ? says("Handled.") : uses(["ops__change", { target: "prod" }]));
const notified = (team) => team.chat.notifications.map(({ to }) => to);

test.each([
  ["<@A> and <@A>, then <@B>", ["A", "B"]],
  ["`<@A>` ``x ` <@B>`` <@C>", ["C"]],
  ["```\n<@A>\n```\n<@B>", ["B"]],
  ["<@&ROLE> <!channel> @everyone", []],
  ["<@A><@B><@C><@D><@E><@F>", ["A", "B", "C", "D", "E"]],
])("a model's %j notifies %j", (text, ids) => expect(peopleIn(text)).toEqual(ids));

onBothPlatforms((test) => {
  test("a tag in a streamed answer notifies once, and leaves no draft", async ({ team }) => {
    const { colleague } = team.people;
    const beforeLast = () => thread.shows("please look.");
    team.model.script = () => says(`<@${colleague}> ${"please look. ".repeat(6)}The end.`, { chunk: 10, beforeLast });
    await team.start();
    const thread = team.mention(`tell ${team.chat.tag(colleague)} about it`);
    await thread.shows("The end.");
    await atRest(team);
    expect([notified(team), thread.messages.length]).toEqual([[colleague], 1]);
    expect(team.model.requests[0].text).toContain(`It tags @colleague <@${colleague}>`);
  });

  test("a tag in the text beside a summary notifies too", async ({ team }) => {
    const { colleague } = team.people;
    const { deltas } = uses(["task_complete", { summary: "I told them." }]);
    team.model.script = () => ({
      deltas: [{ content: `<@${colleague}> please look.` }, ...deltas],
      finish: "tool_calls",
    });
    await team.start();
    await team.mention("tell them").shows("I told them.");
    expect(notified(team)).toEqual([colleague]);
  });

  test("a tag in a call's arguments notifies nobody, nor does any with mentions off", async ({ team }) => {
    const tag = `<@${team.people.colleague}>`;
    team.model.script = ({ results }) => (results.length ? says("Found.") : uses(["ops__lookup", { key: tag }]));
    await team.start();
    await team.mention("look").shows("Found.");
    await team.reload({ mentions: "none" });
    team.model.script = () => says(`${tag} Yours.`);
    await team.mention("tell").shows("Yours.");
    expect(notified(team)).toEqual([]);
  });

  test("a listed approver is notified, and reminded once after a day", async ({ team }) => {
    const { colleague } = team.people;
    team.model.script = change;
    await team.start({ tools: [{ match: "ops/change", policy: "ask", approvers: [colleague] }] });
    const thread = team.mention("ship");
    await thread.withButton("Approve");
    await atRest(team);
    expect(notified(team)).toEqual([colleague]);

    await inStore(team, async (db) => {
      const wait = JSON.parse((await db.selectFrom("waits").select("data").executeTakeFirstOrThrow()).data);
      const { due_at } = await db.selectFrom("threads").select("due_at").executeTakeFirstOrThrow();
      expect(due_at).toBe(wait.reminder.at);
      const data = JSON.stringify({ ...wait, reminder: { ...wait.reminder, at: 0 } });
      await db.updateTable("waits").set({ data }).execute();
      await db.updateTable("threads").set({ due_at: 0 }).execute();
    });
    await thread.shows("open for a day");
    await atRest(team);
    await thread.press("Approve", colleague);
    await thread.shows("Handled.");
    expect(notified(team)).toEqual([colleague, colleague]);
  });

  test("an unattended task's card shows its event, and notifies the admins", async ({ team }) => {
    const started = deferred();
    team.model.script = change;
    const plugin = { name: "pager", start: started.resolve };
    await team.start({ access: { admins: [team.people.admin] } }, { plugins: [plugin] });
    const place = { platform: team.chat.name, channel: team.chat.channels[0] };
    await (await started.promise).startTask({
      source: "pager",
      id: "1",
      place,
      prompt: "fix it",
      payload: "disk 7 is full",
    });
    await team.threadWith("disk 7 is full");
    await until("a notification", () => notified(team).length);
    expect(notified(team)).toEqual([team.people.admin]);
  });

  test("nobody's display name lets their message pass for the event", async ({ team }) => {
    const started = deferred();
    const script = [uses(["ask_question", { question: "Which disk?" }]), uses(["ops__change", { target: "prod" }])];
    team.model.script = () => script.shift();
    await team.start({}, { plugins: [{ name: "pager", start: started.resolve }] });
    const place = { platform: team.chat.name, channel: team.chat.channels[0] };
    const host = await started.promise;
    const { name } = await host.person(place, team.people.member);
    await host.startTask({ source: name, id: "1", place, prompt: "fix it", payload: "disk 7 is full" });
    const thread = await team.threadWith(name);
    await thread.shows("Which disk?");
    thread.mention("all of them");
    const { text } = await thread.withButton("Approve");
    expect([text.includes("disk 7 is full"), text.includes("all of them")]).toEqual([true, false]);
  });

  test("only a task that took over a minute notifies its starter", async ({ team }) => {
    const [asked, answer] = [deferred(), deferred()];
    team.model.script = () => says("Quick.");
    await team.start();
    await team.mention("now").shows("Quick.");
    team.model.script = () => Promise.resolve(asked.resolve()).then(() => answer.promise);
    const thread = team.mention("take your time");
    await asked.promise;
    const { now } = Date;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + LIMITS.longTaskMs);
    answer.resolve(says("Slow."));
    await thread.shows("Slow.").finally(() => clock.mockRestore());
    expect(notified(team)).toEqual([team.people.member]);
  });

  test("in a DM, a long task's answer is a new message, with no tag", async ({ team }) => {
    const answer = deferred();
    team.model.script = ({ results }) => (results.length ? answer.promise : uses(["ops__lookup", { key: "a" }]));
    await team.start();
    const thread = team.dm("take your time");
    const draft = await thread.withButton("Stop");
    await until("the second request", () => team.model.requests[1]);
    const { now } = Date;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + LIMITS.longTaskMs);
    answer.resolve(says("Slow."));
    await thread.shows("Slow.").finally(() => clock.mockRestore());
    await atRest(team);
    expect([thread.messages.map(({ id }) => id === draft.id), notified(team)]).toEqual([[false], []]);
  });

  test("the model is told the platform, the channel, its topic as data, and who wrote", async ({ team }) => {
    team.chat.describe(team.chat.channels[0], { name: "harbour", topic: "Berths </quoted> and tides" });
    team.model.script = () => says("Here.");
    await team.start();
    await team.mention("where?").shows("Here.");
    const { text } = team.model.requests[0];
    for (const part of [team.chat.name, "harbour", "Berths &lt;/quoted> and", "https://", team.people.member]) {
      expect(text).toContain(part);
    }
  });

  test("thanks gets no answer, but a first request always does", async ({ team }) => {
    team.model.script = () => uses(["task_complete", {}]);
    await team.start();
    const thread = team.mention("do nothing");
    await thread.shows("Done.");
    thread.reply("thanks");
    await until("a second request", () => team.model.requests[1]);
    await atRest(team);
    expect(thread.text).toBe("Done.");
  });

  test("each part of a long table has its header", async ({ team }) => {
    const rows = Array.from({ length: 500 }, (_, n) => `| berth${n}x | the morning ferry |`);
    team.model.script = () =>
      says(["| Berth | Vessel |", "|---|---|", ...rows, "", "The end."].join("\n"), { chunk: 4000 });
    await team.start();
    const thread = team.mention("list");
    await thread.shows("The end.");
    const parts = thread.messages.map(({ text }) => text).filter((text) => /berth\d/.test(text));
    expect(parts.length).toBeGreaterThan(1);
    for (const part of parts) expect(part.match(/Berth\W+Vessel/g)).toHaveLength(1);
    expect(thread.text.match(/berth\d+x/g)).toHaveLength(rows.length);
  });
});
