// The benchmark's baseline: the least that answers a mention with a model and tools. It stores nothing, shows no
// progress, checks no rule, and loses its work when it dies. It runs against the stand-ins only.
import { readFileSync } from "node:fs";
import { InferenceClient } from "@huggingface/inference";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { env } = process;
const { model, endpointUrl, servers } = JSON.parse(readFileSync("agent.json", "utf8"));
if (!endpointUrl || !(env.SLACK_API_URL || env.DISCORD_API_URL)) throw new Error("Start this with npm run bench.");

const inference = new InferenceClient(env.API_KEY, { endpointUrl });
const mcp = new Client({ name: "baseline", version: "1" });
const threads = new Map();
const listed = mcp.connect(new StdioClientTransport(servers[0])).then(() => mcp.listTools());

async function ask(messages) {
  const tools = (await listed).tools.map(({ name, description, inputSchema: parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const reply = { role: "assistant", content: "" };
  for await (const { choices } of inference.chatCompletionStream({ model, messages, tools })) {
    reply.content += choices[0]?.delta.content ?? "";
    for (const { index, id, function: part } of choices[0]?.delta.tool_calls ?? []) {
      reply.tool_calls ??= [];
      reply.tool_calls[index] ??= { id, type: "function", function: { name: part.name, arguments: "" } };
      reply.tool_calls[index].function.arguments += part.arguments ?? "";
    }
  }
  return reply;
}

async function answer(thread, text) {
  const messages = threads.get(thread) ?? [{ role: "system", content: "You are a helpful colleague." }];
  threads.set(thread, messages);
  messages.push({ role: "user", content: text });
  while (true) {
    const reply = await ask(messages);
    messages.push(reply);
    if (!reply.tool_calls) return reply.content;
    for (const { id, function: call } of reply.tool_calls) {
      const { content } = await mcp.callTool({ name: call.name, arguments: JSON.parse(call.arguments) });
      messages.push({ role: "tool", tool_call_id: id, content: content[0].text });
    }
  }
}

async function serveSlack() {
  const { App } = await import("@slack/bolt");
  const app = new App({
    token: env.SLACK_BOT_TOKEN,
    appToken: env.SLACK_APP_TOKEN,
    socketMode: true,
    clientOptions: { slackApiUrl: env.SLACK_API_URL },
  });
  app.event("app_mention", async ({ event, say }) => {
    const thread = event.thread_ts ?? event.ts;
    await say({ thread_ts: thread, text: await answer(thread, event.text) });
  });
  await app.start();
}

async function serveDiscord() {
  const discord = await import("discord.js");
  const client = new discord.Client({
    intents: ["Guilds", "GuildMessages", "MessageContent"],
    rest: { api: env.DISCORD_API_URL },
  });
  client.on("messageCreate", async (message) => {
    if (message.author.bot || !message.mentions.has(client.user)) return;
    const { channel } = message;
    const [thread, text] = await Promise.all([
      channel.isThread() ? channel : message.startThread({ name: "Task" }),
      answer(channel.isThread() ? channel.id : message.id, message.content),
    ]);
    await thread.send(text);
  });
  await client.login(env.DISCORD_TOKEN);
}

await (env.SLACK_API_URL ? serveSlack() : serveDiscord());
