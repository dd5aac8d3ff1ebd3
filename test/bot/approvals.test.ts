import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const change = (target) => ["ops__change", { target }];
const deploy = ({ results }) => (results.length ? says("Handled.") : uses(change("prod")));
/** One write for each request. */
const eachTime = ({ body }) =>
  body.messages.at(-1).role === "tool" ? says(`Done ${body.messages.length}.`) : uses(change("prod"));

onBothPlatforms((test) => {
  test("a write waits for its starter or an admin, and resumes without asking the model again", async ({ team }) => {
    team.model.script = deploy;
    await team.start({ access: { admins: [team.people.admin] } });
    const thread = team.mention("ship");
    await thread.press("Approve", team.people.colleague);
    await team.note(team.people.colleague, /Only the person who started/);
    expect(thread.text).toContain("**Target**: `prod`");
    expect(team.calls("change")).toEqual([]);
    const approval = await thread.withButton("Approve");
    for (const _ of [1, 2]) team.chat.press(approval, "Approve", team.people.admin);
    await thread.shows("Handled.");
    expect(thread.text).toContain("Approved by admin");
    expect([team.calls("change").length, team.model.requests.length]).toEqual([1, 2]);
  });

  test("Deny leaves the step's other calls unrun, and its task_complete ignored", async ({ team }) => {
    team.model.script = ({ results }) =>
      results.length
        ? says("Understood.")
        : uses(change("a"), ["ops__lookup", { key: "b" }], ["task_complete", { summary: "Shipped." }]);
    await team.start();
    const thread = team.mention("ship");
    await thread.press("Deny");
    await thread.shows("Understood.");
    expect(team.model.requests[1].results).toEqual(Array(3).fill(expect.stringContaining("not run")));
    expect([...team.calls("change"), ...team.calls("lookup")]).toEqual([]);
    expect(thread.text).not.toContain("Shipped.");
  });

  test("a typed yes is pointed to the button, a bystander waits, and the starter's message withdraws", async ({
    team,
  }) => {
    team.model.script = deploy;
    await team.start();
    const thread = team.mention("ship");
    await thread.withButton("Approve");
    thread.reply("Yes");
    await thread.shows("never approves");
    // On Discord it is sent with Reply, and so quotes the card.
    const referenced_message = team.chat.raw?.(await thread.withButton("Approve"));
    thread.reply("¡Sí!", { raw: referenced_message && { type: 19, referenced_message } });
    await thread.shows(/never approves.*never approves/s);
    thread.mention("mind the freeze", { as: team.people.colleague });
    await thread.shows("will read your message after that");
    expect(thread.buttons).toContain("Approve");
    thread.reply("make it staging");
    await thread.shows("Handled.");
    expect(team.model.requests[1].text).toMatch(/withdrawn.*mind the freeze.*make it staging/s);
    expect([thread.buttons, team.calls("change")]).toEqual([[], []]);
  });

  test("Allow in this thread covers the granter's tasks there, until reset", async ({ team }) => {
    team.model.script = eachTime;
    await team.start();
    const thread = team.mention("ship");
    await thread.press("Allow in this thread");
    await thread.shows("Done 4.");
    thread.reply("again");
    await thread.shows("Done 8.");
    await team.mention("elsewhere").withButton("Approve");
    thread.mention("for me too", { as: team.people.colleague });
    await thread.withButton("Approve");
    thread.reply("reset");
    await thread.shows("afresh");
    thread.reply("once more");
    await thread.withButton("Approve");
    expect(team.calls("change")).toHaveLength(2);
  });

  test.for([
    ["a request", { mention: true }],
    ["context", {}],
  ])("a grant does not serve someone else's words: %s", async ([, how], { team }) => {
    const { colleague } = team.people;
    const held = {};
    held.promise = new Promise((resolve) => Object.assign(held, { resolve }));
    const replies = [
      uses(change("a")),
      uses(change("b")),
      held.promise,
      uses(change("prod")),
      says("Left."),
      uses(change("c")),
    ];
    team.model.script = () => replies.shift();
    await team.start();
    const thread = team.mention("ship");
    await thread.press("Allow in this thread");
    await until("the third request", () => team.model.requests.length === 3);
    thread.reply("prod too", { as: colleague, ...how });
    await inStore(team, (db) => until("it to be stored", () => db.selectFrom("inbox").select("id").executeTakeFirst()));
    held.resolve(uses(["ops__lookup", { key: "a" }]));
    await thread.shows("**Target**: `prod`");
    await thread.press("Deny");
    await thread.shows("Left.");
    expect(team.model.requests.at(-1).results.at(-1)).toContain("the user member denied the call");

    // Their text is still there for the model to follow.
    thread.reply("next");
    await thread.shows("**Target**: `c`");
    expect(team.calls("change")).toHaveLength(2);
  });

  test.for(["request", "edit"])("nor their %s that came while the card was open", async (how, { team }) => {
    const { colleague } = team.people;
    const replies = [uses(change("a")), uses(change("prod")), says("Both done.")];
    team.model.script = () => replies.shift();
    await team.start();
    const thread = team.post("harmless", { as: colleague });
    thread.mention("ship");
    await thread.withButton("Approve");
    if (how === "edit") team.chat.edit(thread.first, "prod too");
    else thread.mention("prod too", { as: colleague });
    await inStore(team, (db) =>
      until("it to be read", () =>
        db.selectFrom("history").select("seq").where("data", "like", "%prod too%").executeTakeFirst(),
      ),
    );
    await thread.press("Allow in this thread");
    await thread.shows(/Target\*\*: `prod`|Both done/);
    expect(team.calls("change")).toHaveLength(1);
  });

  test("nor does it serve their request that was stopped before its answer", async ({ team }) => {
    const replies = [uses(change("a")), says("Shipped."), uses(change("prod")), uses(change("prod"))];
    team.model.script = () => replies.shift();
    await team.start();
    const thread = team.mention("ship");
    await thread.press("Allow in this thread");
    await thread.shows("Shipped.");
    thread.mention("ship to prod", { as: team.people.colleague });
    await thread.withButton("Approve");
    thread.reply("stop");
    await thread.shows("Stopped by");
    thread.reply("go on");
    await thread.shows(/Stopped by.*May I go ahead/s);
    expect(team.calls("change")).toHaveLength(1);
  });

  test("selfApprove: false bars everyone who addressed the bot in the task", async ({ team }) => {
    const { member, colleague, admin } = team.people;
    const replies = [
      uses(["ask_question", { question: "Where?", options: ["prod"] }]),
      uses(change("prod")),
      says("Handled."),
    ];
    team.model.script = () => replies.shift();
    await team.start({
      tools: [{ match: "ops/*", policy: "ask", approvers: [member, colleague, admin], selfApprove: false }],
    });
    const thread = team.mention("ship");
    await thread.press("prod", colleague);
    for (const person of [member, colleague]) {
      await thread.press("Approve", person);
      await team.note(person, /second person/);
    }
    expect(thread.buttons).toEqual(["Approve", "Deny"]);
    await thread.press("Approve", admin);
    await thread.shows("Handled.");
  });

  test("if nobody could approve, the thread is told at once", async ({ team }) => {
    team.model.script = deploy;
    await team.start({ tools: [{ match: "ops/change", policy: "ask", selfApprove: false }] });
    const thread = team.mention("ship");
    await thread.shows(/Nobody can approve[\s\S]*Handled\./);
    expect([thread.buttons, team.calls("change")]).toEqual([[], []]);
  });

  test("so it is if the approvers are not admitted", async ({ team }) => {
    const { member, colleague } = team.people;
    team.model.script = deploy;
    await team.start({
      access: { users: [member] },
      tools: [{ match: "ops/*", policy: "ask", approvers: [colleague] }],
    });
    await team.mention("ship").shows("Nobody can approve");
    expect(team.calls("change")).toEqual([]);
  });

  test("Retry does not go on for a starter who has lost access", async ({ team }) => {
    team.model.script = () => says("");
    await team.start();
    const thread = team.mention("ship");
    await thread.withButton("Retry");
    await team.start({ access: { users: [team.people.colleague] } });
    await thread.press("Retry", team.people.colleague);
    await thread.shows("no longer has access");
    expect(team.model.requests).toHaveLength(1);
  });

  test("policy and access are checked again when a wait is settled", async ({ team }) => {
    const { admin } = team.people;
    team.model.script = deploy;
    await team.start({ access: { admins: [admin] } });
    const [denied, removed] = [team.mention("one"), team.mention("two")];
    await Promise.all([denied.withButton("Approve"), removed.withButton("Approve")]);
    await team.start({ tools: [{ match: "ops/change", policy: "deny" }] });
    await denied.press("Approve");
    await denied.shows("Handled.");
    await team.start({ tools: [], access: { admins: [admin], users: [admin] } });
    await removed.press("Approve", admin);
    await removed.shows("no longer has access");
    expect(team.calls("change")).toEqual([]);
  });

  test("an approval lapses by itself", async ({ team }) => {
    team.model.script = deploy;
    await team.start();
    const thread = team.mention("ship");
    await thread.withButton("Approve");
    await atRest(team);
    await inStore(team, async (db) => {
      const { due_at } = await db.selectFrom("threads").select("due_at").executeTakeFirst();
      const wait = JSON.parse((await db.selectFrom("waits").select("data").executeTakeFirst()).data);
      expect([due_at, wait.lapsesAt].map((at) => Math.round((at - Date.now()) / 3_600_000))).toEqual([24, 72]);
      await db
        .updateTable("waits")
        .set({ data: JSON.stringify({ ...wait, lapsesAt: 1 }) })
        .execute();
      await db.updateTable("threads").set({ due_at: 1 }).execute();
    });
    await thread.shows("nobody approved in time");
    expect([thread.buttons, team.calls("change"), team.model.requests.length]).toEqual([[], [], 1]);
  });

  test("arguments are shown exactly, hidden characters and long ones too", async ({ team }) => {
    const targets = { tricky: "a\u202eb ``` <!here> @everyone", long: "x".repeat(9000) };
    team.model.script = ({ text }) => uses(change(text.includes("tricky") ? targets.tricky : targets.long));
    await team.start();
    const [tricky, long] = [team.mention("tricky"), team.mention("lengthy")];
    const { text } = await tricky.withButton("Approve");
    expect(text).toContain("\n```\na⟨U+202E⟩b ⟨U+0060⟩`` <!here> @everyone\n```");
    await long.withButton("Approve");
    expect(JSON.parse(long.messages[0].files[0].data)).toEqual({ target: targets.long });
  });
});
