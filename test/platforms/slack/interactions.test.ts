import { describe, expect, test } from "vitest";
import { STOP } from "../../../src/port/platform.ts";
import { SIGNING_SECRET } from "../../support/slack/index.ts";
import { until } from "../../support/until.ts";
import { connected, serve, setUp } from "./harness.ts";

async function overHttp() {
  const stage = await setUp({ settings: { appToken: undefined, signingSecret: SIGNING_SECRET } });
  stage.slack.delivery.requestUrl = await serve(stage.platform);
  await stage.start();
  return stage;
}

const options = ["red", "green", "blue"].map((label) => ({ label, value: `${label}-`.repeat(50) }));
const field = (name, type, rest = {}) => ({ name, label: name, type, required: false, ...rest });
const FIELDS = [
  field("name", "text", { required: true, description: "Yours" }),
  field("ratio", "number", { default: 0.5 }),
  field("count", "integer", { default: "many" }),
  field("agree", "boolean", { default: false }),
  field("colour", "choice", { options, default: options[1].value }),
  field("colours", "choices", { options }),
  field("city", "choice", { options: Array.from({ length: 250 }, (_, n) => ({ value: `${n}`, label: `City ${n}` })) }),
  field("mail", "text", { format: "email" }),
  field("site", "text", { format: "uri" }),
  field("day", "text", { format: "date", default: "soon" }),
  field("time", "text", { format: "date-time", default: "2027-01-02T03:04:00Z" }),
];

describe.each([
  ["Socket Mode", connected],
  ["HTTP", overHttp],
])("over %s", (_, connect) => {
  async function withButton(button) {
    const stage = await connect();
    const place = stage.openThread();
    await stage.platform.post(place, { text: "Well?", buttons: [{ action: "wait:1", ...button }] }, "m1");
    return { ...stage, place, message: stage.slack.shown(place)[0] };
  }
  const note = (slack, count = 1) => until("a private note", () => slack.privateNotes[count - 1]);

  test("a message arrives", async () => {
    const { hear } = await connect();
    expect(await hear("hello", { mention: true })).toMatchObject({ text: "hello", arrival: { mention: true } });
  });

  test("a click is acknowledged first, names who clicked, and its note is for them alone", async () => {
    const { slack, inbox, place, message, acknowledged } = await withButton({ label: "Approve" });
    inbox.click = async (click) => {
      await acknowledged();
      inbox.clicks.push(click);
      return "Not yours to approve.";
    };
    slack.press(message, "Approve", slack.people.colleague);
    expect(await note(slack)).toEqual({ to: slack.people.colleague, text: "Not yours to approve." });
    expect(inbox.clicks).toMatchObject([{ place, action: "wait:1", person: { id: slack.people.colleague } }]);
  });

  test("a click that fails says so, without the cause's details", async () => {
    const { slack, inbox, message } = await withButton({ label: "Approve" });
    inbox.click = () => Promise.reject(new Error("SQLITE_FULL"));
    slack.press(message, "Approve");
    expect((await note(slack)).text).toMatch(/^That did not work/);
  });

  test("a click on a message that opened its thread belongs to that thread", async () => {
    const { slack, inbox, platform, top } = await connect();
    const thread = await platform.post(top, { text: "Digest", buttons: [{ action: "a", label: "Go" }] }, "m1");
    slack.press(slack.shown(top)[0], "Go");
    expect((await until("the click", () => inbox.clicks[0])).place).toEqual({ ...top, thread });
  });

  test("Slack's own stop is a click, and clears a status that a crash left", async () => {
    const { slack, inbox, openThread } = await connect();
    const place = openThread();
    const { channel, thread } = place;
    slack.workspace.statuses.set(`${channel}:${thread}`, "processing");
    slack.event({ type: "agent_session_stopped", channel, thread_ts: thread, user: slack.people.member });
    await until("the status to clear", () => !slack.working(place));
    expect(inbox.clicks).toMatchObject([{ action: STOP, place }]);
  });

  test("a form takes every type of field, and shows errors by field", async () => {
    const { slack, inbox, place, message } = await withButton({ label: "Fill in", opensForm: true });
    const submitted = [];
    inbox.openForm = async () => ({ form: { title: "A title that is longer than Slack allows", fields: FIELDS } });
    inbox.submitForm = async (click, entries, last) => {
      submitted.push({ click, entries, last });
      return entries.count ? { note: "Sent." } : { errors: { count: "Give a count." } };
    };
    expect(await slack.fill(message, "Fill in", { name: "a < b" })).toEqual(["Give a count."]);
    expect(submitted[0]).toMatchObject({ click: { place, action: "wait:1" }, last: true });
    expect(submitted[0].entries).toEqual({
      name: "a < b",
      ratio: "0.5",
      count: "",
      agree: "false",
      colour: options[1].value,
      colours: [],
      city: "",
      mail: "",
      site: "",
      day: "",
      time: "2027-01-02T03:04:00.000Z",
    });
    const entered = { name: "x", count: "3", agree: "true", mail: "a@b.test", day: "2027-05-06" };
    expect(await slack.fill(message, "Fill in", { ...entered, colours: ["red", "blue"], city: "City 249" })).toEqual(
      [],
    );
    expect(submitted[1].entries).toMatchObject({
      ...entered,
      colours: [options[0].value, options[2].value],
      city: "249",
    });
    expect((await note(slack)).text).toBe("Sent.");
  });

  test("a form that may not be opened gives a note, and one that cannot be stored stays open", async () => {
    const { slack, inbox, message } = await withButton({ label: "Fill in", opensForm: true });
    expect(await slack.fill(message, "Fill in", {})).toEqual(["No form."]);
    inbox.openForm = async () => ({ form: { title: "Form", fields: Array(100).fill(FIELDS[1]) } });
    expect(await slack.fill(message, "Fill in", {})).toEqual([expect.stringMatching(/more than 99 fields/)]);
    inbox.openForm = async () => ({ form: { title: "Form", fields: [FIELDS[1]] } });
    inbox.submitForm = () => Promise.reject(new Error("disk full"));
    expect(await slack.fill(message, "Fill in", {})).toEqual([expect.stringMatching(/Try again/)]);
  });

  test("the slash command answers privately, with buttons that work", async () => {
    const { slack, inbox, top } = await connect();
    slack.slash("", top);
    expect((await note(slack)).text).toBe("Ran help.");
    slack.slash("deploy", top);
    expect((await note(slack, 2)).text).toMatch(/`deploy` is no command. Use `help`, `schedules`/);
    inbox.command = async (word, place) => [
      { text: JSON.stringify(place), buttons: [{ action: word, label: "Pause" }] },
    ];
    slack.slash(" Schedules ", top);
    expect(JSON.parse((await note(slack, 3)).text)).toEqual(top);
    slack.press(slack.ephemerals[2], "Pause");
    const click = await until("the click", () => inbox.clicks[0]);
    expect([click.place, click.action, slack.shown(top)]).toEqual([top, "schedules", []]);
  });

  test("in a channel without the bot it answers within a response URL's five uses", async () => {
    const { slack, inbox, top, channel } = await connect();
    slack.removeChannel(channel, "not_in_channel");
    inbox.command = async () => Array.from({ length: 7 }, (_, n) => ({ text: `**${n}**` }));
    slack.slash("schedules", top);
    await note(slack, 5);
    expect(slack.privateNotes.map(({ text }) => text)).toEqual([
      "0",
      "1",
      "2",
      "3",
      expect.stringMatching(/Invite me/),
    ]);
  });

  test("the App Home is the person's own page", async () => {
    const { slack, inbox } = await connect();
    const { member, admin } = slack.people;
    inbox.home = async (platform, person) => `## ${person.name}\n\n- on **${platform}**`;
    await slack.event({ type: "app_home_opened", tab: "messages", user: admin });
    slack.event({ type: "app_home_opened", tab: "home", user: member });
    await until("the page", () => slack.homes.size);
    expect([...slack.homes]).toEqual([[member, "member\n\n• on slack"]]);
  });
});
