import { isTool } from "../../agent/define-tool.ts";
import { assertUniqueNames } from "../../agent/toolkit.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import type { Command } from "../../port/command.ts";
import type { Plugin } from "../../port/plugin.ts";

const METHODS = [
  "context",
  "instructions",
  "aroundTool",
  "aroundModel",
  "onRun",
  "onMessage",
  "timezoneOf",
  "automations",
  "readFile",
  "start",
  "reload",
  "stop",
  "check",
];

/** Slack and Discord take no other name for a slash command. */
const WORD = /^[a-z][a-z\d_-]{0,31}$/;
const SUMMARY_CHARS = 100;

/** The bot's own commands. The actions of cards' buttons begin with "wait". */
const RESERVED_WORDS = ["help", "stop", "reset", "status", "tools", "usage", "wait"];

export function refuse(message: string, remedy: string): never {
  throw new ThreadlingError("options", message, remedy);
}

/** Finds mistakes in plug-ins at the start, rather than in the middle of a task. */
export function assertPlugins(plugins: readonly Plugin[]): void {
  for (const plugin of plugins) {
    if (plugin instanceof Promise) refuse("A plug-in is a promise.", "Make it at once, and do slow work in `start`.");
    if (!plugin?.name) refuse("A plug-in has no name.", "Give each a `name`.");
    const { name, tools = [], routes = [], commands = [], prompt } = plugin;
    if (isTool(plugin)) refuse(`${name} is a tool, and not a plug-in.`, "Move its file to tools/.");
    if (prompt && typeof prompt !== "string" && typeof prompt !== "function")
      refuse(`The prompt of ${name} is not text.`, "Give text, or a function that gives it.");
    if (!Array.isArray(routes) || !Array.isArray(commands))
      refuse(`The commands or routes of ${name} are not a list.`, "Put them in [ ].");
    const singular = ["tool", "command", "route"].find((key) => key in plugin && !(`${key}s` in plugin));
    if (singular) refuse(`The plug-in ${name} has \`${singular}\`, which is not read.`, `Did you mean "${singular}s"?`);
    const wrong = METHODS.find((key) => Object(plugin)[key] && typeof Object(plugin)[key] !== "function");
    if (wrong)
      refuse(
        `\`${wrong}\` of the plug-in ${name} is not a function.`,
        "docs/reference/plugins.md describes each member.",
      );
    if (typeof tools !== "function" && !(Array.isArray(tools) && tools.every(isTool))) {
      refuse(`The tools of ${name} are not a list of tools.`, "Make each with `tool()`.");
    }
    for (const { method, path, handle } of routes) {
      if (/^(GET|POST) (\/[^/:*][^/]*)*\/?$/.test(`${method} ${path}`) && path && typeof handle === "function")
        continue;
      const remedy = 'Give { method: "GET" or "POST", path, handle }. A path begins with / and has no parameters.';
      refuse(`The route ${method} ${path} of ${name} is not valid.`, remedy);
    }
  }
  assertUniqueNames(plugins);
  assertCommands(plugins.flatMap(({ commands = [] }) => commands));
}

export function assertCommands(commands: Command[]): void {
  const taken = new Set(RESERVED_WORDS);
  for (const { word, summary, run } of commands) {
    const subject = `The command ${JSON.stringify(word)}`;
    if (!WORD.test(word ?? ""))
      refuse(`${subject} has a wrong word.`, "Give up to 32 lower-case letters, digits, - and _.");
    if (taken.has(word)) refuse(`${subject} is taken.`, "Choose another word.");
    if (!summary || String(summary).length > SUMMARY_CHARS)
      refuse(`${subject} needs a summary.`, `Give up to ${SUMMARY_CHARS} characters.`);
    if (typeof run !== "function") refuse(`${subject} has no run.`, "Give the function that answers it.");
    taken.add(word);
  }
}
