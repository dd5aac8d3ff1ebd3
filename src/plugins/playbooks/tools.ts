import type { JsonObject } from "../../agent/model.ts";
import type { Scope } from "../../agent/scope.ts";
import type { Tool } from "../../agent/toolbox.ts";
import type { Person } from "../../agent/scope.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { code, mask, oneLine, shownName } from "../../util/text.ts";
import { optionalText, requiredText } from "../common.ts";
import type { Library } from "./library.ts";
import { playbookName } from "./name.ts";

const CHARS = { name: 200, path: 1000, description: 1024, body: 10_000 };
const TEXT = { type: "string" };

export const playbookRead = (library: Library, secrets: readonly string[]): Tool => ({
  id: "builtin/playbook_read",
  name: "playbook_read",
  description: "Load a playbook's steps, or a file that it bundles, or an earlier version.",
  parameters: {
    type: "object",
    properties: { name: TEXT, arguments: { type: "object" }, file: TEXT, version: { type: "integer" } },
    required: ["name"],
  },
  readOnly: true,
  policy: "allow",
  async run(args, context) {
    const reading = {
      name: requiredText(args, "name", CHARS.name),
      arguments: argumentsOf(args.arguments),
      file: optionalText(args, "file", CHARS.path),
      version: Number(args.version) || undefined,
    };
    const text = mask(await library.read(reading, context), secrets);
    return { outcome: "ok", text, tainted: await library.isServers(reading.name, context) };
  },
});

/** Text by name, as a server's prompts take them. */
function argumentsOf(given: unknown): Record<string, string> {
  const named = given && typeof given === "object" ? given : { input: given || undefined };
  const pairs = Object.entries(named).filter(([, value]) => value != null);
  return Object.fromEntries(
    pairs.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

export const playbookSave = (library: Library): Tool => ({
  id: "builtin/playbook_save",
  name: "playbook_save",
  description: "Save a procedure for this channel. The body is its steps, complete without this thread.",
  parameters: {
    type: "object",
    properties: { name: TEXT, description: TEXT, body: TEXT },
    required: ["name", "description", "body"],
  },
  readOnly: false,
  policy: "ask",
  alwaysAsks: true,
  async preview(args, scope) {
    const { name, version, authorName, replaces } = await library.draft(scope.place, authorOf(scope), textOf(args));
    const what = replaces
      ? `replaces the playbook ${code(name)} with version ${version}`
      : `saves the playbook ${code(name)}`;
    return `This ${what}, by ${shownName(authorName)}. Anyone in this channel can then run it.`;
  },
  async run(args, context) {
    const text = textOf(args);
    const version = await library.change(context.place, authorOf(context), text);
    return { outcome: "ok", text: `Saved ${text.name}, version ${version}. People can say \`playbooks\` to list it.` };
  },
});

const textOf = (args: JsonObject): { name: string; description: string; body: string } => ({
  name: playbookName(requiredText(args, "name", CHARS.name)),
  description: oneLine(requiredText(args, "description", CHARS.description)),
  body: requiredText(args, "body", CHARS.body),
});

function authorOf({ person }: Scope): Person {
  if (person) return person;
  const cause = "A playbook has an author, and this task acts for no person.";
  throw new ThreadlingError("no-person", cause, "Someone has to ask for it in chat.");
}
