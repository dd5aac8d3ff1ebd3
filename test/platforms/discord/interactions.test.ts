import { expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { adapter, connect, online } from "./harness.ts";

const APPROVE = { text: "Deploy?", buttons: [{ action: "approve:1", label: "Approve" }] };
const FILL = { text: "A form", buttons: [{ action: "f".repeat(100), label: "Fill in", opensForm: true }] };
const options = (...labels) => labels.map((label) => ({ label, value: label.toLowerCase() }));
const FIELDS = [
  { name: "name", label: "Name", type: "text", required: true, description: "d".repeat(300) },
  { name: "mail", label: "Mail", type: "text", required: false, format: "email" },
  { name: "ratio", label: "Ratio", type: "number", required: false, default: 0.5 },
  { name: "count", label: "Count", type: "integer", required: true, min: 1, max: 9 },
  { name: "public", label: "Public", type: "boolean", required: false, default: false },
  { name: "size", label: "Size", type: "choice", required: true, options: options("Small", "Large") },
  { name: "tags", label: "Tags", type: "choices", required: false, options: options("A", "B", "C") },
  {
    name: "zone",
    label: "Zone",
    type: "choice",
    required: false,
    options: options(...Array.from({ length: 30 }, (_, n) => `Zone ${n}`)),
  },
  {
    name: "none",
    label: "A label that is far too long for Discord to take whole",
    type: "choices",
    required: false,
    options: options("X"),
  },
];

async function shownWith(bot, post, place = bot.newPlace()) {
  await bot.platform.post(place, post, "m1");
  return bot.discord.shown(place).at(-1);
}

/** An inbox with one form, which keeps what was entered and wants a count below ten. */
function formInbox(fields = FIELDS) {
  const state = { entered: {}, pages: [] };
  const openForm = async () => ({
    form: {
      title: "A machine ".repeat(9),
      fields: fields.map((field) => ({ ...field, default: state.entered[field.name] ?? field.default })),
    },
  });
  const submitForm = async (click, entries, last) => {
    Object.assign(state.entered, entries);
    state.pages.push({ ...click, last });
    return last && state.entered.count > 9 ? { errors: { count: "At most 9." } } : {};
  };
  return { state, openForm, submitForm };
}

test("a click is acknowledged before the inbox has it, and a note is private and pings nobody", async () => {
  const bot = await online();
  const { discord, inbox } = bot;
  const message = await shownWith(bot, APPROVE);
  inbox.click = async (click) => {
    inbox.clicks.push({ ...click, acknowledged: press.acknowledged });
    return "Settled already, @everyone.";
  };
  const { admin } = discord.people;
  const press = discord.press(message, "Approve", admin);
  await until("the note", () => discord.privateNotes.length);
  expect(discord.privateNotes).toEqual([{ to: admin, text: "Settled already, @everyone." }]);
  expect(inbox.clicks).toMatchObject([
    {
      acknowledged: 6,
      action: "approve:1",
      place: { thread: message.thread },
      person: { id: admin, groups: [discord.roles.admins] },
    },
  ]);
});

test("a click at the top of a channel belongs to that message's thread, and one in a DM to the DM", async () => {
  const bot = await online();
  const dm = bot.discord.dmOf(bot.discord.people.member);
  for (const [n, spot] of [bot.top, dm].entries()) {
    bot.discord.expireNonces();
    const message = await shownWith(bot, APPROVE, { platform: "discord", ...spot });
    bot.discord.press(message, "Approve");
    const click = await until("the click", () => bot.inbox.clicks[n]);
    expect(click).toMatchObject({ place: { thread: message.id, ...spot }, person: { standing: "member" } });
  }
});

test.each([
  ["the store", undefined],
  ["Discord, when the store fails", () => Promise.reject(new Error("down"))],
])("of two replicas one takes a click, as decided by %s", async (_, claim) => {
  const one = await online();
  if (claim) one.cursors.claim = claim;
  const two = await connect(adapter(one.discord, { cursors: one.cursors }));
  const message = await shownWith(one, APPROVE);
  one.discord.press(message, "Approve");
  const clicks = () => one.inbox.clicks.length + two.inbox.clicks.length;
  const callbacks = () => one.callsTo("POST /interactions/:id/:token/callback").length;
  await until("the click", () => clicks() && callbacks() >= (claim ? 2 : 1));
  const said = one.discord.say(one.top, "the end");
  await Promise.all([one.arrivalOf(said), two.arrivalOf(said)]);
  expect([clicks(), callbacks()]).toEqual([1, claim ? 2 : 1]);
});

test("a click that fails tells the person, without the inner cause", async () => {
  const bot = await online({ inbox: { click: () => Promise.reject(new Error("relation is missing")) } });
  bot.discord.press(await shownWith(bot, APPROVE), "Approve");
  expect((await until("the note", () => bot.discord.privateNotes[0])).text).toBe(
    "That did not work. Try again, or ask an admin to look at the bot's log.",
  );
});

test("a form with every kind of field is filled in over two pages", async () => {
  const inbox = formInbox();
  const bot = await online({ inbox });
  const message = await shownWith(bot, FILL, { platform: "discord", ...bot.top });
  const values = { Name: "web", Count: "3", Size: "Large", Tags: ["A", "C"], Zone: "ZONE 27" };
  expect(await bot.discord.fill(message, "Fill in", values)).toEqual([]);
  expect(inbox.state.entered).toEqual({
    name: "web",
    mail: "",
    ratio: "0.5",
    count: "3",
    public: "false",
    size: "large",
    tags: ["a", "c"],
    zone: "zone 27",
    none: [],
  });
  const click = { action: FILL.buttons[0].action, place: { thread: message.id } };
  expect(inbox.state.pages).toMatchObject([
    { ...click, last: false },
    { ...click, last: true },
  ]);
});

test("an error leads back to its page with what was entered, on another process too", async () => {
  const inbox = formInbox();
  const first = await online({ inbox });
  const { discord } = first;
  const press = discord.press(await shownWith(first, FILL), "Fill in");
  await until("the modal", () => press.modal);
  const saved = discord.interactions.submit(press, { Name: "web", Count: "12" });
  await until("the first page to be saved", () => saved.replies[0]);
  await first.platform.stop();

  await connect(adapter(discord, { inbox }));
  const next = discord.press(saved.replies[0], "Next");
  await until("the second page", () => next.modal);
  const refused = discord.interactions.submit(next, { Size: "Small" });
  const errors = await until("the errors", () => refused.replies[0]);
  expect(errors.content).toContain("- **Count**: At most 9.");
  expect(await discord.fill(errors, "Correct", { Count: "9" })).toEqual([]);
  expect(inbox.state.entered).toMatchObject({ name: "web", count: "9", size: "small" });
});

test("a form without fields is sent at once, and one that may not be opened gives its note", async () => {
  const inbox = formInbox([]);
  const bot = await online({ inbox });
  const message = await shownWith(bot, FILL);
  await bot.discord.fill(message, "Fill in", {});
  expect(inbox.state.pages).toMatchObject([{ last: true }]);
  bot.inbox.openForm = async () => ({ note: "Not yours." });
  await bot.discord.fill(message, "Fill in", {});
  expect(bot.discord.privateNotes.map(({ text }) => text)).toEqual(["Sent.", "Not yours."]);
});

test("a form that is slow to load offers another try", async () => {
  const bot = await online({ inbox: { openForm: () => new Promise(() => {}) } });
  const press = bot.discord.press(await shownWith(bot, FILL), "Fill in");
  const note = await until("the note", () => press.replies[0]);
  Object.assign(bot.inbox, formInbox());
  const again = bot.discord.press(note, "Try again");
  expect((await until("the modal", () => again.modal)).components).toHaveLength(5);
});

test("a slash command is answered privately, and its buttons work", async () => {
  const asked = [];
  const command = async (...args) => asked.push(args) && [{ text: "One, @here" }, APPROVE];
  const { discord, inbox, top, texts } = await online({ inbox: { command } });
  const { replies } = discord.slash("help", top);
  await until("both replies", () => replies.length === 2);
  const place = { platform: "discord", ...top, guild: discord.guildId };
  expect(asked).toEqual([["help", place, expect.objectContaining({ name: "member" })]]);
  expect([discord.privateNotes.map(({ text }) => text), texts(top)]).toEqual([["One, @here", "Deploy?"], []]);
  discord.press(replies[1], "Approve");
  expect((await until("the click", () => inbox.clicks[0])).place).toEqual(place);
});

test("commands are registered only when they change, and a failure does not block chat", async () => {
  const { discord, cursors, callsTo } = await online();
  await until("the registration to be noted", () => cursors.get(`discord:commands:${discord.botId}`));
  expect(discord.commands).toMatchObject([{ name: "help", description: "What I can do" }]);
  const same = await connect(adapter(discord, { cursors }));
  await (await same.hear(same.top, "hi")).read();
  expect(callsTo("PUT /applications/:id/commands")).toHaveLength(1);

  discord.routeFault = (method) => method.startsWith("PUT") && "server-error";
  const changed = await connect(
    adapter(discord, { cursors, inbox: { commands: [{ word: "stop", summary: "Stop" }] } }),
  );
  await until("the warning", () => changed.log.lines.some(({ message }) => message.includes("slash commands")));
  expect((await changed.hear(changed.top, "hi", { mention: true })).mention).toBe(true);
});
