// The real bot in the terminal, with the real filesystem server. Only the model is a script.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject, Model, PromptMessage } from "../src/agent/model.ts";
import { openChat } from "../src/cli/chat.ts";
import { Lifetime } from "../src/cli/lifetime.ts";
import { randomId } from "../src/lib/ids.ts";
import { loadSettings } from "../src/loader/settings.ts";
import { PLACE } from "../src/platforms/terminal/index.ts";
import { channelWorkspace } from "../src/store/place.ts";

const AGENT = {
  model: "scripted",
  servers: [{ builtin: "files" }],
  tools: [{ match: "files/write_file", policy: "ask" }],
};
const CHANGES = ["Exports keep their column order", "Search finds archived projects", "Sign-in is twice as fast"];
const REQUEST = "Write the release notes from changes.txt";
const attended = process.stdin.isTTY && process.stdout.isTTY;

interface Line {
  text: string;
  call?: [name: string, args: JsonObject];
}

/** The next line of the script, going by the calls made so far and what came of them. */
function nextLine(messages: PromptMessage[]): Line {
  const calls = messages.flatMap((message) => (message.role === "assistant" && message.calls) || []);
  const last = messages.at(-1);
  if (calls.length === 0)
    return { text: "I will read it first.", call: ["files__read_text_file", { path: "changes.txt" }] };
  if (calls.length === 1) {
    return {
      text: "",
      call: ["ask_question", { question: "Who are the notes for?", options: ["Customers", "The team"] }],
    };
  }
  if (calls.length === 2) {
    const changes =
      messages
        .find(({ role }) => role === "tool")
        ?.text.trim()
        .split("\n") ?? [];
    const title = /team/i.test(last?.text ?? "") ? "Shipped this week" : "What is new for you";
    const content = `# ${title}\n\n${changes.map((change) => `- ${change}\n`).join("")}`;
    return { text: "", call: ["files__write_file", { path: "release-notes.md", content }] };
  }
  if (last?.role !== "tool") return { text: "The script ends here. `npx threadling init` sets up a real model." };
  if (!/success/i.test(last.text)) return { text: "Then I have written nothing. That is the end of the demo." };
  return { text: `I wrote release-notes.md:\n\n${calls.at(-1)?.args.content}\nThat is the end of the demo.` };
}

const scripted: Model = {
  async *stream({ messages }, signal) {
    const { text, call } = nextLine(messages);
    for (const word of text.match(/\s*\S+/g) ?? []) {
      if (attended) await sleep(40);
      signal.throwIfAborted();
      yield { type: "text", text: word };
    }
    const calls = call ? [{ id: randomId(), name: call[0], args: call[1] }] : [];
    return { text, calls, usage: { input: 0, output: 0 } };
  },
};

const folder = mkdtempSync(join(tmpdir(), "threadling-demo-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
writeFileSync(join(folder, "agent.json"), JSON.stringify(AGENT));
const settings = loadSettings({ cwd: folder, env: {} });
const workspace = channelWorkspace(settings.dataDir, PLACE);
mkdirSync(workspace, { recursive: true });
writeFileSync(join(workspace, "changes.txt"), CHANGES.join("\n"));

console.log("A demo. The model is scripted: it follows fixed lines, and understands nothing.");
console.log(`The rest is real, with the filesystem server in ${folder}, which is removed at the end.`);
console.log(
  attended ? "Answer a choice by its number or its label.\n" : "With no terminal, the answers are scripted too.\n",
);
await openChat(settings, new Lifetime(), {
  model: scripted,
  script: attended ? [REQUEST] : [REQUEST, "1", "approve"],
  input: attended ? process.stdin : Readable.from([]),
});
process.exit();
