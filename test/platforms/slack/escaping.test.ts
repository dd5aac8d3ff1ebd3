import fc from "fast-check";
import { expect, test } from "vitest";
import { fenced } from "../../../src/lib/text.ts";
import { format, render } from "../../../src/platforms/slack/blocks.ts";
import { asTyped, escaped, withChannelLinks } from "../../../src/platforms/slack/markup.ts";
import { memoryLog } from "../../support/log.ts";
import { checkMessage, nodesOf, pingsIn, visibleText } from "../../support/slack/content.ts";
import { until } from "../../support/until.ts";
import { connected } from "./harness.ts";

const PIECES = [
  ...["<", ">", "!", "@", "#", "&", "|", "\\", "`", "```", "\n", "\n\n", "\t", " ", "*", "**", "[", "]", "(", ")"],
  ...["<!channel>", "<!here|x>", "<@U0MEMBER1>", "<!subteam^S1>", "@everyone", "here", "&lt;", "&#60;", "> ", "- "],
  ...[
    "![a](https://a.test/p.png)",
    "![a]",
    "[a]: https://a.test",
    "[a](!here)",
    "---\n",
    "# ",
    "語",
    "😀",
    "\ud83d",
    "\0",
  ],
];
const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 40 }).map((pieces) => pieces.join(""));
const runs = { seed: 20_261, numRuns: 2000 };
const rendered = (text, markdown = true) =>
  render({ text }, { log: memoryLog(), markdown }, async (content) => content);

test("any text makes a valid message that pings nobody and embeds no picture", () =>
  fc.assert(
    fc.asyncProperty(texts, fc.boolean(), fc.nat(), async (text, markdown, cut) => {
      // Splitting and streaming may cut formatted text anywhere.
      const content = await rendered(format(text).slice(cut % 8), markdown);
      checkMessage(content);
      expect(pingsIn(content)).toEqual([]);
      for (const node of nodesOf(content.blocks)) {
        expect(node.type).not.toBe("image");
        if (node.type === "markdown") expect(node.text).not.toMatch(/!\[|\]\([!@]/);
        if (node.type === "link") expect(node.url).toMatch(/^(https?|mailto):/);
      }
    }),
    runs,
  ));

test("a code block shows its content exactly", () =>
  fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const args = `{${format(text)}}`;
      expect(visibleText(await rendered(format(`Run this?\n\n${fenced(args, "json")}`)))).toContain(`\n${args}\n`);
    }),
    runs,
  ));

test("what a person types is read back as typed", () =>
  fc.assert(
    fc.asyncProperty(texts, async (text) => {
      expect(asTyped(escaped(text), new Map())).toBe(text);
    }),
    runs,
  ));

test("text with a mention keeps its formatting, and a picture becomes a link", async () => {
  const content = await rendered(
    "# Title\n\nHey <!channel>, **look**:\n\n1. one\n   - `two`\n2. ![chart](https://a.test/p.png)",
  );
  expect(visibleText(content)).toBe(
    "Title\n\nHey <!channel>, look:\n\n1. one\n    • two\n2. [chart](https://a.test/p.png)",
  );
  expect([...nodesOf(content.blocks)]).toContainEqual({ type: "text", text: "look", style: { bold: true } });
});

test.each([
  ["Steps:\n- one\n- two", "Steps:\n• one\n• two"],
  ["# Title\n3. one\n3. two\n\nAfter", "Title\n3. one\n4. two\n\nAfter"],
  ["-\n- a\n  b\n\n  c", "• \n• a\nb\n\nc"],
  ["[a](!here) &amp;\n\n[b]: c", "[a](!here) &amp;\n\n[b]: c"],
])("rich text keeps the lines of %j", async (text, shown) => {
  expect(visibleText(await rendered(text, false))).toBe(shown);
});

test.each([">", "- ", "> 1. ", "[", "*"])("no text is lost under any depth of %j", async (mark) => {
  for (let depth = 1; depth < 120; depth++) {
    expect(visibleText(await rendered(`${mark.repeat(depth)}deep\n\nafter`, false))).toMatch(/deep\s+after/);
  }
});

test("quotes that step down, with a mail address in them, are shown", async () => {
  const text = Array.from({ length: 30 }, (_, n) => `${">".repeat(30 - n)} [a](mailto:a@b.test)`).join("\n");
  expect(visibleText(await rendered(text)).match(/mailto:a@b.test/g)).toHaveLength(30);
});

test("the App Home's channels become links, and other tags stay text", async () => {
  const page = await withChannelLinks("<#C1>, <#G2> and <@U3>", async (id) => (id === "C1" ? "on_call" : id));
  const link = "https://slack.com/app_redirect?channel=";
  expect(visibleText(await rendered(page, false))).toBe(`[#on_call](${link}C1), [this channel](${link}G2) and <@U3>`);
});

test("a tool line and an approval's arguments stay code, as Markdown and as rich text", async () => {
  const json = '{\n  "key": "*a* & b"\n}';
  const text = `- ✓ \`ops__lookup\` \`{"key":"a"}\` · 12 ms\n\nRun this?\n${fenced(json, "json")}`;
  expect((await rendered(text)).blocks).toEqual([{ type: "markdown", text }]);
  const [line, block] = (await rendered(text, false)).blocks[0].elements;
  expect(line.elements.map(({ text, style }) => (style?.code ? [text] : text))).toEqual([
    "• ✓ ",
    ["ops__lookup"],
    " ",
    ['{"key":"a"}'],
    " · 12 ms\n\nRun this?",
  ]);
  expect(block).toEqual({ type: "rich_text_preformatted", elements: [{ type: "text", text: json }] });
});

test.each([">", "|", "[", "![", "*a", "- ", "`a``", "<!"])("a long run of %s is still sent", async (unit) => {
  for (const length of [3000, 2 ** 20]) {
    const content = await rendered(`<!here> end\n\n${unit.repeat(length / unit.length)}`);
    checkMessage(content);
    expect(visibleText(content)).toContain("<!here> end");
  }
});

test("no path pings", async () => {
  const { slack, platform, inbox, channel, openThread } = await connected();
  const text = "<!channel> <@U0ADMIN01> <!subteam^S1> @here";
  const { member } = slack.people;
  const place = { ...openThread(), title: text };
  const post = { text, buttons: [{ action: "a", label: text, opensForm: true }] };
  const options = [{ value: text, label: text }];
  const field = { name: text, label: text, description: text, type: "choice", required: false, options };
  Object.assign(inbox, {
    openForm: async () => ({ form: { title: text, fields: [field] } }),
    submitForm: async () => ({ note: text }),
    command: async () => [post],
    home: async () => text,
  });
  await platform.status.set(place, "working");
  const id = await platform.post(place, post, "m1");
  const faults = ["invalid_blocks"];
  slack.callFault = () => faults.pop();
  await platform.edit(place, id, post, "m1");
  await platform.post(place, { text, file: { name: text, data: Buffer.from("x") } }, "m2");
  await platform.sendPrivate(place, member, text);
  await slack.fill(slack.shown(place)[0], text, {});
  slack.event({ type: "app_home_opened", tab: "home", user: member });
  await until("the note and the home", () => slack.privateNotes.length === 2 && slack.homes.size);
  slack.removeChannel(channel);
  slack.slash("help", place);
  await until("the command's reply", () => slack.privateNotes.length === 3);
  expect(slack.pings).toEqual([]);
  expect([...slack.privateNotes.map((note) => note.text), slack.homes.get(member)]).toEqual(Array(4).fill(text));
});
