import { type Command, Option } from "commander";

/** The commands that read or change what the bot has stored. Each is loaded on use, so that `run` starts without them. */
export function addDataCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program.command(name).description(description).argument("[folder]", "the folder that holds agent.json");

  command("audit", "list requests, tool calls, approvals and tokens, or print a thread")
    .option(
      "--since <time>",
      "from a date or time (2026-03-01, 2026-03-01T14:30, in UTC without an offset) or an age (30m, 24h, 7d, 2w)",
    )
    .option("--until <time>", "up to such a time; a date includes its whole day")
    .option("--person <id>", "what this person asked for, approved or denied; the id may begin with PLATFORM:")
    .option("--channel <id>", "what happened in this channel")
    .option("--tool <pattern>", "calls of this tool, as a rule names it: ops/deploy, files/*")
    .addOption(
      new Option("--format <format>", "table shortens long text, and json prints one object a line")
        .choices(["table", "json", "csv"])
        .default("table"),
    )
    .addOption(
      new Option("--thread <id>", "print this thread's whole transcript").conflicts([
        "since",
        "until",
        "person",
        "channel",
        "tool",
      ]),
    )
    .action(async (folder, options) => (await import("./audit.ts")).audit(folder, options));

  command("erase", "erase a thread, or one person's data")
    .addOption(new Option("--thread <id>", "a thread, as `audit` names it").conflicts("person"))
    .option("--person <id>", "a person, such as slack:U012AB3CD")
    .option("--purge", "only clear the SQLite file of text that was deleted earlier")
    .option("-y, --yes", "do not ask for confirmation")
    .action(async (folder, options) => (await import("./erase.ts")).erase(folder, options));

  command("backup", "copy the store and the workspaces to a folder, also while the bot runs")
    .requiredOption("--to <path>", "a new or empty folder")
    .action(async (folder, options) => (await import("./backup.ts")).backup(folder, options));

  command("restore", "bring a backup back, while the bot is stopped")
    .requiredOption("--from <path>", "a folder that `backup` wrote")
    .option("--replace", "move the present store and workspaces to DATA_DIR/replaced-…")
    .action(async (folder, options) => (await import("./restore.ts")).restore(folder, options));

  command("move", "copy the SQLite store in DATA_DIR to the empty PostgreSQL at DATABASE_URL").action(async (folder) =>
    (await import("./move.ts")).move(folder),
  );
}
