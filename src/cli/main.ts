#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { Command, Option } from "commander";
import { problemOf } from "../lib/errors.ts";
import { PACKAGE } from "../lib/package.ts";
import { addDataCommands } from "./data/index.ts";
import { Lifetime } from "./lifetime.ts";

const FOLDER = "the agent's folder (default: this one, or else the built-in agent)";

// Each command loads its own code, so that `run` waits for nothing that it does not need.
const program = new Command("threadling")
  .description(PACKAGE.description)
  .version(PACKAGE.version)
  .showHelpAfterError("Add --help to see what it takes.");

program
  .command("run")
  .description("serve Slack and Discord; with no chat token, chat in the terminal")
  .argument("[folder]", FOLDER)
  .action(async (folder) => {
    const lifetime = new Lifetime();
    // A reload that is asked for this early has nothing to do, and must not end the process.
    process.on("SIGHUP", () => {});
    // Loading the SDKs would grow V8's young generation by about 25 MB, which only a busy bot has a use for.
    setFlagsFromString("--semi-space-growth-factor=1");
    const letGrow = (): void => setFlagsFromString("--semi-space-growth-factor=2");
    await (await import("./run.ts")).run(folder, lifetime, () => setTimeout(letGrow, 1500));
  });

program
  .command("chat")
  .description("talk to the agent in the terminal")
  .argument("[folder]", FOLDER)
  .action(async (folder) => {
    const lifetime = new Lifetime();
    await (await import("./chat.ts")).chat(folder, lifetime);
  });

program
  .command("init")
  .description("set up an agent: write .env, agent.json and AGENTS.md")
  .argument("[folder]", "where to write them", ".")
  .addOption(new Option("--platform <name>", "where the bot works").choices(["slack", "discord", "both", "terminal"]))
  .option("--model <id>", "the model")
  .addOption(
    new Option(
      "--provider <name>",
      "anthropic, gemini, openrouter, mistral, ollama and others, or a Hugging Face provider",
    ).conflicts("endpointUrl"),
  )
  .option("--endpoint-url <url>", "an OpenAI-compatible server, in place of Hugging Face")
  .option("--tools <list>", "built-in tools: files,browser,chat,code,web (the default), shell, or none")
  .option("--knowledge <folder>", "documents to answer from, as a path from the agent's folder")
  .option("-y, --yes", "ask nothing, as when there is no terminal")
  .option("--force", "replace files that exist")
  .option("--no-check", "do not try the tokens or the model")
  .addHelpText(
    "after",
    "\nTokens come from the environment: SLACK_BOT_TOKEN, SLACK_APP_TOKEN, DISCORD_TOKEN, HF_TOKEN, API_KEY.",
  )
  .action(async (folder, options) => (await import("./init/index.ts")).init(folder, options));

program
  .command("manifest")
  .description("print the Slack manifest, the link that creates the app, and the Discord invite link")
  .argument("[folder]", FOLDER)
  .option("--name <name>", "the Slack app's name")
  .option("--http", "take Slack's events at PUBLIC_URL, not through Socket Mode")
  .option("--discord-app <id>", "the Discord Application ID (default: that of DISCORD_TOKEN)")
  .option("--json", "print the Slack manifest alone")
  .action(async (folder, options) => (await import("./manifest.ts")).manifest(folder, options));

program
  .command("doctor")
  .description("find what would leave the bot silent, and give the remedy")
  .argument("[folder]", FOLDER)
  .option("--json", "print the findings as JSON")
  .action(async (folder, options) => (await import("./doctor/index.ts")).doctor(folder, options));

program
  .command("rehearse")
  .description("replay stored tasks against the agent as it is now, with no tool run and nothing posted")
  .argument("[folder]", FOLDER)
  .option("--since <time>", "tasks from a date or time in UTC (2026-03-01), or from a while ago (24h, 7d)")
  .option("--thread <id>", "the tasks of this thread, as `audit` names it")
  .addOption(new Option("--feedback <vote>", "tasks whose answer got this thumb").choices(["down", "up"]))
  .option("--limit <number>", "only the newest so many (default: 20, or all that --since or --thread name)")
  .option("--model <name>", "a name from `models` or a model's id, in place of each task's own")
  .addOption(new Option("--format <format>", "json is JSON lines").choices(["text", "json"]).default("text"))
  .option("--private", "also DMs, private channels and private threads")
  .option("--check", "exit with 1 if any task differs")
  .action(async (folder, options) => (await import("./rehearse/index.ts")).rehearse(folder, options));

program
  .command("rules")
  .description("say which rule decides a call, and why")
  .argument("<tool>", "SERVER/TOOL, or the name that the model uses")
  .argument("[json]", "the call's arguments")
  .option("--channel <id>", "with this channel's rules")
  .option("--agent <name>", "with this named agent's rules (default: the channel's)")
  .option("--folder <folder>", FOLDER)
  .action(async (tool, json, options) => (await import("./rules.ts")).rules(tool, json, options));

program
  .command("phrases")
  .description("print the bot's own words as JSON, to change them or to add a language")
  .argument("[folder]", FOLDER)
  .option("--language <tag>", "en (the default), de, fr, es, pt, ja or zh")
  .action(async (folder, options) => (await import("./phrases.ts")).phrases(folder, options));

addDataCommands(program);

/** The plug-ins take time to load, so they are asked only for the help, or for a command that is not one of those above. */
async function runCommand(): Promise<void> {
  const known = [...program.commands.map((command) => command.name()), "--version", "-V"];
  if (!known.includes(process.argv[2] ?? "")) (await import("./plugin-commands.ts")).addPluginCommands(program, FOLDER);
  await program.parseAsync();
}

function complain(error: unknown): void {
  const { problem, stack } = problemOf(error);
  console.error(stack ? `${problem}\n${stack}` : problem);
  process.exitCode = 1;
}

const outputs = [process.stdout, process.stderr];
// Whoever reads the output may go away, as `head` or a log shipper does.
for (const output of outputs) output.on("error", () => {});
process.on("uncaughtException", (error) => {
  complain(error);
  process.exit();
});

await runCommand().catch(complain);
// An SDK may leave a timer or a socket behind, so the process is ended, once its output is out.
await Promise.all(outputs.map((output) => new Promise((flushed) => output.write("", flushed))));
process.exit();
