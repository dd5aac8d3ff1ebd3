import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { threadling } from "../cli/harness.ts";
import { zip } from "../support/documents.ts";
import { fails, says, uses } from "../support/model.ts";
import { atRest, onBothPlatforms, teamTest } from "../support/team-test.ts";

const { innerFiles } = LIMITS;
const deploys = ({ results }) => (results.length ? says("完了") : uses(["ops__change", { target: "本番" }]));

function writeLanguage(team, tag, phrases) {
  mkdirSync(join(team.dir, "languages"), { recursive: true });
  writeFileSync(join(team.dir, "languages", `${tag}.json`), JSON.stringify(phrases));
}

/** Any of these in a Japanese thread is a sentence that missed the catalogue. */
const ENGLISH = /\b(I|the|is|to|of|for|by|you|your|and|not|no|in|at|here|[A-Z][a-z]+ed)\b/;
/** Without quotes, which hold a tool server's words. */
const shownIn = (thread) => [thread.text.replace(/^(>|&gt;).*/gm, ""), ...thread.buttons].join("\n");

onBothPlatforms((test) => {
  test("no command answers in English", async ({ team }) => {
    await team.start({ language: "ja", limits: { dailyTokens: 50_000 } });
    for (const word of [
      "help",
      "status",
      "usage",
      "tools",
      "notes",
      "playbooks",
      "schedules",
      "disk",
      "console",
      "stop",
      "reset",
    ]) {
      const thread = team.mention(word);
      await thread.shows(/[ぁ-ん]/);
      expect(shownIn(thread)).not.toMatch(ENGLISH);
    }
  });

  test("nor does an approval, a wait, a poll or a form, while the model is told English", async ({ team }) => {
    const calls = {
      承認: ["ops__change", { target: "本番" }],
      待機: ["wait", { seconds: 5400 }],
      投票: ["ask_people", { question: "昼食は？", options: ["寿司"], seconds: 600 }],
      入力: [
        "ops__ask",
        { schema: { type: "object", properties: { 数: { type: "integer", maximum: 8 }, 可: { type: "boolean" } } } },
      ],
    };
    team.model.script = (request) =>
      request.results.length
        ? says("完了")
        : uses(calls[/承認|待機|投票|入力/.exec(JSON.stringify(request.body.messages))[0]]);
    await team.start({ language: "ja" });
    const [approval, wait, poll, form] = Object.keys(calls).map((text) => team.mention(text));
    await approval.press("承認", team.people.colleague);
    expect(await team.note(team.people.colleague)).toContain("管理者だけです");
    await approval.press("承認");
    await approval.shows(/承認済み（.+）/);
    await wait.shows(/待機中: 1 ?時間 30 ?分/);
    await wait.press("停止");
    await wait.shows("さんが停止しました。");
    await poll.press("寿司");
    await poll.shows("回答: 1人。");
    await team.note(team.people.member, /あなたの回答: 寿司/);
    expect(await form.fill("入力する", { 数: "12" })).toEqual([expect.stringContaining("8以下を入力してください。")]);
    await form.press("辞退");
    await form.shows("完了");
    for (const thread of [approval, wait, poll, form]) expect(shownIn(thread)).not.toMatch(ENGLISH);
    expect(JSON.stringify(team.model.requests.map(({ body }) => body))).not.toMatch(/[ぁ-ん]{3}/);
  });

  test("a wait's card and a form's name a tool by its title", async ({ team }) => {
    const check = { tool: "ops__lookup", args: { key: "a" } };
    const form = ["ops__ask", { schema: { type: "object", properties: { ok: { type: "boolean" } } } }];
    team.model.script = ({ body }) =>
      uses(JSON.stringify(body.messages).includes("待機") ? ["wait", { seconds: 600, check }] : form);
    await team.start({ language: "ja" });
    const [waiting, asking] = [team.mention("待機"), team.mention("入力")];
    await waiting.shows("待機中: 「Lookup」 の変化");
    await asking.shows(/Ask\** \(`ops`\) からの質問/);
    expect(waiting.text + asking.text).not.toMatch(/ops(__|\/)/);
  });

  test("why a file was not read is in the channel's language, while the model is told English", async ({ team }) => {
    team.model.script = () => says("完了");
    await team.start({ language: "ja" });
    const files = [
      { name: "1.png", data: Buffer.from("?") },
      { name: "2.html", data: Buffer.from("<p>café au lait</p>", "latin1") },
      { name: "3.zip", data: zip(Object.fromEntries(Array.from({ length: innerFiles + 2 }, (_, n) => [n, "a"]))) },
      { name: "4.eml", data: Buffer.from("?") },
    ];
    const thread = team.mention("読んで", { files });
    await thread.shows("完了");
    for (const reason of ["一部の文字が失われました", `2件（上限の${innerFiles}件を超過）`, "メールではありません"])
      expect(thread.text).toContain(reason);
    expect(shownIn(thread)).not.toMatch(ENGLISH);
    const told = JSON.stringify(team.model.requests[0].body);
    expect(told).toContain(`[Left out: 2 files (past the limit of ${innerFiles} files). Send what matters by itself.]`);
    expect(told).toContain("could not be read. It is damaged, or is not an e-mail. Save it again as .eml.");
  });

  test("an error and its remedy are in the channel's language, and the audit keeps the English", async ({ team }) => {
    team.model.script = () => fails(402, "💳");
    const [, channel] = team.chat.channels;
    await team.start({ channels: { [channel]: { language: "de" } } });
    const [english, german] = [team.mention("hello"), team.mention("hallo", { channel })];
    await english.withButton("Retry");
    await german.withButton("Erneut versuchen");
    expect(german.text).toMatch(/Das Guthaben beim Modellanbieter ist aufgebraucht\..*💳.*Lade Guthaben auf/);
    await atRest(team);
    const { stdout } = await threadling(["audit"], { cwd: team.dir, env: team.env });
    expect(stdout.match(/out of credit/g)).toHaveLength(2);
    expect(stdout).not.toContain("Guthaben");
  });

  test("a typed yes or no counts in any language, whatever the setting", async ({ team }) => {
    team.model.script = deploys;
    await team.start({ language: "de" });
    const thread = team.mention("los");
    await thread.withButton("Genehmigen");
    thread.reply("¡Sí!");
    await thread.shows("Eine getippte Antwort gilt nie als Genehmigung.");
    thread.reply("いいえ。");
    await thread.shows(/→ Abgelehnt von .*完了/s);
    expect(team.calls("change")).toEqual([]);
  });

  test("tags in a question notify, and a reply that only tags people answers it", async ({ team }) => {
    const { colleague, admin } = team.people;
    team.model.script = () =>
      team.model.requests.length > 1 ? says("Invited.") : uses(["ask_question", { question: `Whom, <@${admin}>?` }]);
    await team.start();
    const thread = team.mention("plan the party");
    await thread.shows("Whom, ");
    expect(team.chat.notifications.map(({ to }) => to)).toEqual([admin]);
    thread.reply(`<@${colleague}> do you know?`);
    thread.reply(`<@${colleague}>?`);
    thread.reply(`<@${colleague}> und <@${admin}>`);
    await thread.shows("Invited.");
    expect(team.model.requests).toHaveLength(2);
    expect(JSON.stringify(team.model.requests[1].body)).toContain(" und @");
  });
});

const test = teamTest("slack");

test("one file changes a phrase or adds a language, at a reload too", async ({ team }) => {
  const [, channel] = team.chat.channels;
  writeLanguage(team, "en", { "command.idle": "All quiet." });
  writeLanguage(team, "de-AT", { "command.model": "Modell, bitte sehr: {model}." });
  await team.start({ channels: { [channel]: { language: "de-AT" } } });
  await team.mention("status").shows("All quiet. Model: scripted.");
  await team.mention("status", { channel }).shows("Hier läuft nichts. Modell, bitte sehr: scripted.");

  writeLanguage(team, "it", { "command.idle": "Niente in corso.", "common.stop": "Ferma" });
  await team.reload({ language: "it" });
  await team.mention("status").shows("Niente in corso. Model: scripted.");
  team.model.script = deploys;
  const thread = team.mention("vai");
  await thread.withButton("Approve");
  thread.reply("Ferma!");
  await thread.shows("Stopped by");

  writeLanguage(team, "it", { "command.idle": "Nulla.", "command.model": "Modello: {modello}." });
  await expect(team.reload()).rejects.toThrow("it.json: command.model has the unknown placeholder {modello}");
  await team.mention("status").shows("Niente in corso.");
});

test.for([
  ["de", { "command.idel": "Nichts." }, /de\.json: command\.idel is no phrase\. Did you mean "command\.idle"/],
  ["de", { "command.model": "Modell." }, /lacks the placeholder \{model\}\. The English is "Model: \{model\}\."/],
  ["fr", { "command.model": "L'{model}." }, /lacks the placeholder \{model\}.*write ’/],
  ["de", { "command.model": "Modell: {model" }, /is not in ICU MessageFormat/],
  ["de", { "command.model": "{model, number}" }, /uses \{model\} as a number/],
  ["de", { "command.idle": " " }, /command\.idle is empty/],
  ["de", { command: { idle: "Nichts." } }, /command is not text/],
  ["de", ["Nichts."], /de\.json is not an object/],
  ["pt_br", {}, /pt_br\.json is not named after a language.*pt-BR\.json/],
])("a wrong file stops the start: %s %j", async ([tag, phrases, problem], { team }) => {
  writeLanguage(team, tag, phrases);
  await expect(team.start()).rejects.toThrow(problem);
});

test("so does a language that the bot lacks", async ({ team }) => {
  await expect(team.start({ language: "German" })).rejects.toThrow(/language is no language .* Use one of en, de, /);
  await expect(team.start({ language: "en", channels: { C1: { language: "PT_br" } } })).rejects.toThrow(
    'Write "pt-BR"',
  );
});

test("`phrases` prints a file that passes, and `doctor` reports gaps and faults", async ({ team }) => {
  const env = await team.configure({ language: "it" });
  const run = async (...args) => (await threadling(args, { cwd: team.dir, env })).stdout;
  const findings = async () =>
    JSON.parse(await run("doctor", "--json")).checks.filter(({ name }) => /^Language/.test(name));
  writeLanguage(team, "it", {});
  const { "slack.submit": submit, ...others } = JSON.parse(await run("phrases", "--language", "es"));
  expect(submit).toBe("Enviar");
  writeLanguage(team, "it", others);
  expect(await findings()).toMatchObject([
    { status: "warning", detail: expect.stringMatching(/lacks 1 of .* slack\.submit/) },
  ]);
  writeLanguage(team, "it", { nothing: "Niente" });
  expect(await findings()).toMatchObject([
    { status: "fault", detail: expect.stringContaining("nothing is no phrase") },
  ]);
});

test("a plug-in's own phrases are said, and changed, in the same way", async ({ team }) => {
  const plugin = `import { definePhrases } from "threadling/bot";
    const TEA = definePhrases("tea", { summary: { en: "Tea" }, ready: { en: "Tea for {name}.", de: "Tee für {name}." } });
    export default { name: "tea", commands: [{ word: "tea", summary: TEA.summary(), run: () => TEA.ready({ name: "{you} <b>" }) }] };`;
  writeFileSync(join(team.dir, "tea.ts"), plugin);
  writeLanguage(team, "de", { "tea.summary": "Eine Tasse" });
  await team.start({ language: "de", plugins: [{ use: "./tea.ts" }] });
  await team.mention("tea").shows(/Tee für \{you\} .*b/);
  await team.mention("help").shows("Eine Tasse");
});
