import { expect, test } from "vitest";
import { closingText } from "../../src/agent/history.ts";
import { HistoryUpgrade } from "../../src/agent/history-upgrade.ts";

const CUT = 'start\n[Cut at 5 of 900 characters. Call read_more with id "ab12" and offset 5, or with a search.]';
const request = (text, more?) => ({ kind: "message", sent: "noon", request: true, text, ...more });
const reply = (name, args = {}) => ({ kind: "reply", calls: [{ id: "a", name, args }] });
const notRun = (why) => ({ kind: "result", callId: "a", outcome: "not-run", text: `This call was not run: ${why}` });

function upgraded(entries, options?) {
  const history = new HistoryUpgrade(options);
  return entries.map((entry) => history.upgrade(entry));
}

test("an excerpt gains the id of its whole text, and a request that imitates one does not", () => {
  const parts = { quotes: [{ text: CUT }], files: [{ text: CUT }] };
  const [typed, context] = upgraded([request(CUT, parts), request(CUT, { request: false })]);
  expect([typed.kept, typed.quotes[0].kept, typed.files[0].kept]).toEqual([undefined, "ab12", "ab12"]);
  expect(context.kept).toBe("ab12");
});

test("a message without a platform id counts as pressed if it is an option, or if its question may be lost", () => {
  const pressedIn = (entries) => entries.filter(({ pressed }) => pressed).map(({ text }) => text);
  const question = reply("ask_question", { options: [" Oslo ", "Lima"] });
  const entries = [request("early"), question, request("Oslo"), request("Lima", { id: "1" }), request("Quito")];
  expect(pressedIn(upgraded(entries))).toEqual(["Oslo"]);
  expect(pressedIn(upgraded(entries, { truncated: true }))).toEqual(["early", "Oslo"]);
  const [{ requests }] = upgraded([{ kind: "summary", text: "", requests: [request("first"), request("newest")] }]);
  expect(pressedIn(requests)).toEqual(["newest"]);
});

test("a result that never ran gains its tool, the refusal and the person named", () => {
  const resultOf = (why) => upgraded([reply("deploy"), notRun(why)])[1];
  expect(resultOf("a rule denies it.")).toMatchObject({ tool: "local/deploy", refused: "deny" });
  expect(resultOf("it was withdrawn, because Ada L. sent a new message.").by.name).toBe("Ada L.");
  expect(resultOf("Ada stopped the task.").by.name).toBe("Ada");
});

test("a stop reads as it did", () => {
  const said = "Half\nan answer\n(Stopped by ada\\_l.)";
  const [ended] = upgraded([{ kind: "ended", said }]);
  expect([ended.stopped.by.name, closingText(ended)]).toEqual(["ada_l", said]);
});
