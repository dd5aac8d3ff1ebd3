// Each of our passes over outside text. `run` throws for a wrong result, and not for a refusal.
import assert from "node:assert";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fitCall } from "../../src/agent/arguments.ts";
import { messageText } from "../../src/agent/prompt.ts";
import { matches } from "../../src/agent/rules.ts";
import { split } from "../../src/bot/reply/split.ts";
import { readEnvFile } from "../../src/config/env-file.ts";
import { Environment } from "../../src/config/environment.ts";
import { parseJsonc } from "../../src/config/jsonc.ts";
import { Problems } from "../../src/config/problems.ts";
import { Variables } from "../../src/config/variables.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { LIMITS } from "../../src/lib/limits.ts";
import { secretsIn } from "../../src/lib/secrets.ts";
import { suggest } from "../../src/lib/suggest.ts";
import { code, fenced, mask, parseJson, quote } from "../../src/lib/text.ts";
import { failureOf, Refused } from "../../src/models/failure.ts";
import { createModel } from "../../src/models/index.ts";
import { adapt } from "../../src/models/quirks.ts";
import { normalise } from "../../src/models/schema.ts";
import * as discord from "../../src/platforms/discord/format.ts";
import { titleOf } from "../../src/platforms/discord/message.ts";
import * as slack from "../../src/platforms/slack/blocks.ts";
import * as markup from "../../src/platforms/slack/markup.ts";
import { printable } from "../../src/platforms/terminal/screen.ts";
import { loadSkills, slugOf } from "../../src/plugins/playbooks/skills.ts";
import { memoryLog } from "../support/log.ts";

export interface Target {
  /** The most characters that it is given. */
  size: number;
  marks: string[];
  /** Beginnings that lead the parser to its further rules. */
  leads?: string[];
  run(text: string, folder: string): unknown;
}

const MARKDOWN = {
  marks: "> |>|- |1. |#|*|**|_|~~|`|```|~~~|[|]|](|)|![|<|<a@b.co>|a@b.co|@|https://a.b|&".split("|").concat("|", "|-"),
  leads: ["|a|b|\n|-|-|\n", `|${"w".repeat(40)}|b|\n|-|-|\n`, "```\n", "<!here> "],
};
const JSON_MARKS = ["{", "}", "[", "]", ",", '{"a":', '"a":1,', "{}", '"', "null"];
const ANSWER = LIMITS.messageChars;
const log = memoryLog();
const request = { model: "m", messages: [], tools: [{ name: "f", description: "", parameters: {} }] };
const settings = { id: "m", endpointUrl: "http://127.0.0.1:1/v1" };

async function readStream(stream: string): Promise<void> {
  const fetch = async () => new Response(stream, { headers: { "content-type": "text/event-stream" } });
  const events = createModel(settings, log, { fetch, retries: 0 }).stream(request, new AbortController().signal);
  try {
    for (let done = false; !done; ) {
      const next = await events.next();
      done = next.done;
      JSON.stringify(next.value);
    }
  } catch (error) {
    if (!(error instanceof ThreadlingError) || error.code === "model-settings") throw error;
  }
}

const eventOf = (delta: object) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\n`;

/** Nests one level for each 20 characters. */
function nested(text: string, wrap: (inner: object) => object): object {
  let node = {};
  for (let level = 0; level < text.length / 20; level++) node = wrap(node);
  return node;
}

function parts(text: string, limit: number): void {
  for (const part of split(text, limit)) assert(part.length <= limit, `a part has ${part.length} characters`);
}

export const TARGETS: Record<string, Target> = {
  "Discord answer": {
    ...MARKDOWN,
    size: ANSWER,
    run(text) {
      const shown = discord.format(text);
      assert(shown.length < 8 * text.length, `${text.length} characters became ${shown.length}`);
      parts(shown, 2000);
    },
  },
  "Slack answer": { ...MARKDOWN, size: ANSWER, run: (text) => parts(slack.format(text), slack.MESSAGE_CHARS) },
  "Slack blocks": {
    ...MARKDOWN,
    size: 12_000,
    run: (text) => slack.render({ text }, { log, markdown: true }, async (content) => JSON.stringify(content)),
  },
  "Slack message": {
    size: ANSWER,
    marks: ["<", ">", "|", "<@U1", "<@U1>", "<#C1|", "<!date^", "&amp;", "https://", "`"],
    async run(text) {
      markup.asTyped(markup.withoutOuterTag(text, "U1"), await markup.namesIn(text, async (id) => id));
      markup.opensWithOtherTag(text, "U1");
      markup.inertName(text, 200);
      for (const type of ["rich_text_quote", "rich_text_preformatted"]) {
        markup.blocksMarkup([nested(text, (inner) => ({ type, elements: [inner] }))]);
      }
    },
  },
  "Discord message": {
    size: 4000,
    marks: ["<", ">", "<@1>", "<@!1", "<t:", "<a:", "</", ","],
    run(content) {
      const context = { self: "1", roles: { own: "2", names: new Map() }, directory: {} };
      titleOf({ content, mentions: [{ id: "1", username: "bot" }], attachments: [] }, context);
    },
  },
  "quoting and masking": {
    size: ANSWER,
    marks: ["`", "*", "<", "</message", "<file ", "aaaaaaa", "\x1b"],
    run(text) {
      for (const pass of [code, fenced, quote, printable, slugOf]) pass(text);
      mask(text, ["aaaaaaaaaaaaaaab", "````````"]);
      messageText({ kind: "message", at: 0, author: { id: "U1", name: "a" }, text });
    },
  },
  "tool rules": { size: ANSWER, marks: ["a", "/", "_"], run: (id) => matches("*a*/*a*_*z", id) },
  "model stream": { size: ANSWER, marks: ["data:", "data: {}\n\n", "\r\n", ...JSON_MARKS], run: readStream },
  "model text": {
    size: ANSWER,
    marks: ["<think>", "</think>", "</thi", "`", "```", "<tool_call>", "<tool_c", "\n{", '"name":"f"', "}", "[f("],
    leads: ["<tool_call>", "{", "[f("],
    run: (content) => readStream(eventOf({ content })),
  },
  "model calls": {
    size: ANSWER,
    marks: JSON_MARKS,
    leads: ['{"a":'],
    run: (json) => readStream(eventOf({ tool_calls: [{ function: { name: "f", arguments: json } }] })),
  },
  "fitted arguments": {
    size: ANSWER,
    marks: JSON_MARKS,
    leads: ["[", '{"a":'],
    run(a) {
      const list = { type: "array", items: { $ref: "#/properties/a" } };
      const parameters = { properties: { a: { anyOf: [list, { type: "object", properties: { a: list } }] } } };
      JSON.stringify(fitCall({ id: "1", name: "f", args: { a } }, [{ name: "f", description: "", parameters }]));
    },
  },
  "model refusal": {
    size: 64 * 1024,
    marks: ["input validation error", "tokens", "model ", "exceeds ", "content", "properties", ...JSON_MARKS],
    run: (body) => [failureOf(new Refused(400, body), request, settings), adapt(() => request, new Set(), body)],
  },
  "tool schema": {
    size: ANSWER,
    marks: JSON_MARKS,
    run(text) {
      const deep = nested(text, (inner) => ({ properties: { a: inner } }));
      const many = Array.from({ length: text.length / 40 }, (_, n) => n);
      const $defs = { a: { properties: Object.fromEntries(many.map((n) => [n, {}])) } };
      const anyOf = many.map(() => ({ $ref: "#/$defs/a" }));
      JSON.stringify(normalise({ ...deep, $defs, anyOf, default: deep, const: parseJson(text) }));
    },
  },
  "agent.json": {
    size: ANSWER,
    marks: [...JSON_MARKS, "/*", "//", '"c:\\n",', "\u00a0"],
    leads: ["[", "{"],
    run: (text) => parseJsonc(text, new Problems().in("agent.json")),
  },
  "settings' values": {
    size: ANSWER,
    marks: ["${", "}", "env:", ":-", "://", "@", "/", "key=", "&", "Bearer ", "%"],
    run(text) {
      const problems = new Problems();
      new Variables({}, ".", new Environment({}, problems, new Map())).expand(text, problems.in("agent.json"), []);
      secretsIn(text, text);
      suggest(text, ["model", "servers"]);
    },
  },
  ".env": {
    size: ANSWER,
    marks: ["API_KEY", "=", "export ", "#", "'", "`", " ", "\n"],
    leads: ["API_KEY="],
    run(text, folder) {
      writeFileSync(join(folder, ".env"), text.replaceAll("\ud83d", ""));
      readEnvFile(join(folder, ".env"), new Problems());
    },
  },
  skill: {
    size: ANSWER,
    marks: ["---", "\n---", "name:", "description:", "[", "{", "'", "|", "&a ", "*a", "#"],
    leads: ["---\n", "---\ndescription: a\nname: ", "---\ndescription: "],
    run(text, folder) {
      mkdirSync(join(folder, "skills/a"), { recursive: true });
      writeFileSync(join(folder, "skills/a/SKILL.md"), `${text.replaceAll("\ud83d", "")}\n---\n`);
      return loadSkills(folder);
    },
  },
};
