import { expect, test } from "vitest";
import { Wording } from "../../src/store/erase/wording.ts";

function cut(removed, text, { remaining = "", kept = "" } = {}) {
  const wording = new Wording("#", remaining);
  wording.add(removed);
  wording.keep(kept);
  return wording.cut(text);
}

test.for([
  ["a value", "my login is tulip-9931, thanks", "Never post **Tulip-9931** here.", "Never post **#** here."],
  ["a value in JSON and a URL", "try hunter22", '{"a":"x\\nhunter22","b":"/?p=hunter22"}', '{"a":"x\\n#","b":"/?p=#"}'],
  ["a named secret", "my password is swordfish", "Change swordfish now.", "Change # now."],
  ["a phrase", "I am leaving the company in May", "So you are leaving the company. Noted.", "So you are #. Noted."],
  ["a short message", "move to oslo", "Plan: move to Oslo.", "Plan: #."],
  ["a script without spaces", "我下个月要辞职了", "好的，下个月要辞职。", "好的，#。"],
  [
    "no word by itself",
    "please check the login in 2027",
    "I can check a login by 2027.",
    "I can check a login by 2027.",
  ],
  ["no part of a longer value", "order 4711", "Order 47112 is late.", "Order 47112 is late."],
  ["no mark of an earlier removal", "(deleted)", "It was deleted.", "It was deleted."],
])("it cuts %s", ([, removed, text, expected]) => {
  expect(cut(removed, text)).toBe(expected);
});

test("an edit cuts only the words that it took out", () => {
  const remaining = "summarise the quarterly report for Tuesday";
  expect(cut("summarise the quarterly reprot for Tuesday", "Here is the quarterly report.", { remaining })).toBe(
    "Here is the quarterly report.",
  );
  expect(cut("summarise the quarterly report for Monday", "The report for Monday.", { remaining })).toBe(
    "The report for #.",
  );
});

test("what another message says too stays", () => {
  expect(cut("INC-4711 and pin 9931", "INC-4711 has 9931.", { kept: "look at INC-4711" })).toBe("INC-4711 has #.");
});
