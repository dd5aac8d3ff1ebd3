// The commands and their flags. `npm run schema` writes docs/reference/commands.md from these descriptions.
import { setFlagsFromString } from "node:v8";
import { Command, Option } from "commander";
import { PACKAGE } from "../lib/package.ts";
import { addDataCommands } from "./data/index.ts";
import { Lifetime } from "./lifetime.ts";

export const FOLDER = "the agent's folder (default: this one, or else the built-in agent)";

// Each command loads its own code, so that `run` waits for nothing that it does not need.
export const program = new Command("threadling")
  .description(PACKAGE.description)
  .version(PACKAGE.version)
  .showHelpAfterError("Add --help to see what it takes.");

program
  .command("run")
  .summary("serve Slack and Discord; with no chat token, chat in the terminal")
  .description(
    "Serve Slack and Discord. With no chat token it runs `chat`, or exits with 1 if it has neither a terminal " +
      "nor input. SIGHUP reloads the settings. SIGTERM and SIGINT give running tools 20 seconds to finish, and " +
      "the process exits within 25 seconds, or at once on a second signal. Unfinished work resumes at the next " +
      "start.",
  )
  .argument("[folder]", FOLDER)
  .action(async (folder) => {
    const lifetime = new Lifetime();
    // Without a handler, a SIGHUP during start-up would end the process.
    process.on("SIGHUP", () => {});
    // Loading the SDKs would grow V8's young generation by about 25 MB, which only a busy bot has a use for.
    setFlagsFromString("--semi-space-growth-factor=1");
    const letGrow = (): void => setFlagsFromString("--semi-space-growth-factor=2");
    await (await import("./run.ts")).run(folder, lifetime, () => setTimeout(letGrow, 1500));
  });

program
  .command("chat")
  .summary("talk to the agent in the terminal")
  .description(
    "Talk to the agent in the terminal, where you count as an admin. Type a button's number or label to press " +
      "it. Ctrl-C stops a task, and Ctrl-D or `exit` leaves. Piped lines are sent one at a time. The " +
      "conversation is kept in `chat.db` in `DATA_DIR`, and shared files in `chat/files`, so it can run beside " +
      "`run`. It starts no schedules, webhooks or watches from the settings, and opens `PORT` only for a " +
      "sign-in.",
  )
  .argument("[folder]", FOLDER)
  .action(async (folder) => {
    const lifetime = new Lifetime();
    await (await import("./chat.ts")).chat(folder, lifetime);
  });

program
  .command("init")
  .summary("set up an agent: write .env, agent.json and AGENTS.md")
  .description(
    "Set up an agent. It asks for the platform, the model and the tools, tries each token, and writes `.env` " +
      "(with a random `SECRET_KEY`), `agent.json` and `AGENTS.md`. It sets `contextTokens` if the model's server " +
      "reports its window, and `vision` if the model can describe a test picture. If you run it again, it keeps " +
      "the other lines of `.env`, and never sends a stored `API_KEY` to another endpoint.",
  )
  .argument("[folder]", "where to write them", ".")
  .addOption(
    new Option("--platform <name>", "where the bot works; with --yes, by default wherever a token is set").choices([
      "slack",
      "discord",
      "both",
      "terminal",
    ]),
  )
  .option("--model <id>", "the model")
  .addOption(
    new Option(
      "--provider <name>",
      "anthropic, openai, gemini, openrouter, mistral, deepseek, xai, ollama, llama.cpp, lmstudio, vllm, or a " +
        "Hugging Face provider such as groq (openai means Hugging Face's only if --model begins with openai/)",
    ).conflicts("endpointUrl"),
  )
  .option("--endpoint-url <url>", "an OpenAI-compatible server, in place of Hugging Face")
  .option("--tools <list>", "built-in tools: files,browser,chat,code,web (the default), shell, or none")
  .option("--knowledge <folder>", "documents to answer from, as a path from the agent's folder")
  .option("-y, --yes", "ask nothing, take tokens from the environment, and write nothing if one is refused")
  .option("--force", "replace files that exist")
  .option("--no-check", "do not try the tokens or the model")
  .addHelpText(
    "after",
    "\nTokens come from the environment: SLACK_BOT_TOKEN, SLACK_APP_TOKEN, DISCORD_TOKEN, HF_TOKEN, API_KEY.",
  )
  .action(async (folder, options) => (await import("./init/index.ts")).init(folder, options));

program
  .command("add")
  .description("connect a service, an MCP server, an npm package or a REST API, and list its tools")
  .argument(
    "<what>",
    "GitHub, Linear, Notion, Atlassian, Sentry, Stripe or Hugging Face; a built-in server; " +
      "an MCP server's address; an npm package; or an OpenAPI document's file or address",
  )
  .argument("[args...]", "a package's own arguments, after --")
  .option("--folder <folder>", "the agent's folder (default: this one)")
  .option("--name <name>", "its name in rules and tool names (default: from the service, host, package or file)")
  .option("--url <url>", "where calls go, in place of the address that the catalogue or the document gives")
  .option(
    "--env <variable>",
    "the variable that holds the key (default: NAME_SERVER_KEY); for a package, one to pass on, and repeatable",
    (name: string, earlier: string[] = []) => [...earlier, name],
  )
  .option("--key-stdin", "read the key from standard input")
  .option("--header <name>", "the header that holds the key as it is (default: Authorization, as a bearer token)")
  .addOption(
    new Option("--sign-in <who>", "OAuth in place of a key: each person's own account, or one for the team")
      .choices(["user", "shared"])
      .conflicts(["env", "keyStdin", "header"]),
  )
  .option("--issuer <url>", "the sign-in's issuer, where it is not the address of its metadata")
  .option("--no-check", "do not try the server")
  .action(async (what, args, options) => (await import("./add/index.ts")).add(what, args, options));

program
  .command("manifest")
  .summary("print the Slack manifest, the link that creates the app, and the Discord invite link")
  .description(
    "Print the Slack manifest, the link that creates the app, and the Discord invite link. It needs no token.",
  )
  .argument("[folder]", FOLDER)
  .option("--name <name>", "the Slack app's name")
  .option("--http", "take Slack's events at PUBLIC_URL, not through Socket Mode")
  .option("--discord-app <id>", "the Discord Application ID (default: that of DISCORD_TOKEN)")
  .option("--json", "print the Slack manifest alone")
  .action(async (folder, options) => (await import("./manifest.ts")).manifest(folder, options));

program
  .command("doctor")
  .summary("find what would leave the bot silent, and give the remedy")
  .description(
    "Check the settings, tokens, store, port, models, servers, tools, rules, skills and documents, and give " +
      "a remedy for each problem. It is safe beside a running bot: it posts nothing and changes no store. It " +
      "makes small requests to each model, and starts a copy of each tool server. A fault makes it exit with 1, " +
      "and a warning does not.",
  )
  .argument("[folder]", FOLDER)
  .option("--json", "print { ok, checks }, where each check has a name, a status, a detail and perhaps a remedy")
  .action(async (folder, options) => (await import("./doctor/index.ts")).doctor(folder, options));

program
  .command("rehearse")
  .summary("replay stored tasks against the agent as it is now, with no tool run and nothing posted")
  .description(
    "Replay stored tasks against the agent as it is now, and show where the calls differ. The model is real, " +
      "but tools answer from the record, so nothing runs, is posted or is stored. It exits with 1 if a task " +
      "fails.",
  )
  .argument("[folder]", FOLDER)
  .option("--since <time>", "tasks from a date or time in UTC (2026-03-01), or from a while ago (24h, 7d)")
  .option("--thread <id>", "the tasks of this thread, as `audit` names it")
  .addOption(new Option("--feedback <vote>", "tasks whose answer got this thumb").choices(["down", "up"]))
  .option(
    "--limit <number>",
    "how many of the newest tasks to replay (default: 20, or all that --since or --thread name)",
  )
  .option("--model <name>", "a name from `models` or a model's id, in place of each task's own")
  .addOption(new Option("--format <format>", "json prints one object a line").choices(["text", "json"]).default("text"))
  .option("--private", "also replay DMs, private channels and private threads, whose text then shows here")
  .option("--check", "exit with 1 if a task makes other calls, or a call would now ask, be denied or find no tool")
  .action(async (folder, options) => (await import("./rehearse/index.ts")).rehearse(folder, options));

program
  .command("rules")
  .summary("say which rule decides a call, and why")
  .description(
    "Print the rule that decides a call, and why each earlier rule did not. It starts the tool's server to " +
      "learn the tool's default, and calls no tool.",
  )
  .argument("<tool>", "SERVER/TOOL, or the name that the model uses")
  .argument("[json]", "the call's arguments")
  .option("--channel <id>", "apply this channel's rules too")
  .option("--agent <name>", "apply this named agent's rules too (default: the channel's)")
  .option("--folder <folder>", FOLDER)
  .action(async (tool, json, options) => (await import("./rules.ts")).rules(tool, json, options));

program
  .command("phrases")
  .summary("print the bot's own words as JSON, to change them or to add a language")
  .description("Print the bot's own words as JSON, so that you can change them or add a language.")
  .argument("[folder]", FOLDER)
  .option("--language <tag>", "en (the default), de, fr, es, pt, ja or zh")
  .action(async (folder, options) => (await import("./phrases.ts")).phrases(folder, options));

addDataCommands(program);
