#!/usr/bin/env node
import { problemOf } from "../lib/errors.ts";
import { FOLDER, program } from "./program.ts";

/** Plug-ins load slowly, so their commands are added only for the help, or if `program` lacks the command. */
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
// Ignores EPIPE from a reader that has exited, such as `head`.
for (const output of outputs) output.on("error", () => {});
process.on("uncaughtException", (error) => {
  complain(error);
  process.exit();
});

await runCommand().catch(complain);
// An SDK may leave a timer or a socket behind, so the process is ended, once its output is flushed.
await Promise.all(outputs.map((output) => new Promise((flushed) => output.write("", flushed))));
process.exit();
