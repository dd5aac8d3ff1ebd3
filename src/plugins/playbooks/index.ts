// Named procedures that the model loads when a task calls for one.
import type { JsonObject } from "../../agent/model.ts";
import type { Person, Place, Scope } from "../../agent/scope.ts";
import { channelKey, requirePerson } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import { identityAt } from "../../bot/agents.ts";
import { explain, hasCode } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, fenced, literal, mask, oneLine, shownName } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { Command } from "../../port/command.ts";
import type { Plugin } from "../../port/plugin.ts";
import { scopeAt } from "../../store/place.ts";
import { optionalText, requiredText } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { Catalog, type Edit, type Listed } from "./catalog.ts";
import { checkSkills, playbookName } from "./skills.ts";
import type { SavedPlaybook } from "./store.ts";

const CHARS = { name: 200, path: 1000, description: 1024, body: 10_000 };
/** How much the `playbooks` command shows. Past `described`, it gives names alone. */
const SHOWN = { described: 20, named: 80, problems: 5 };
const TEXT = { type: "string" };

export function playbooks(host: BuiltinHost): Plugin {
  const catalog = new Catalog(host);
  return {
    name: "playbooks",
    tools: [playbookRead(host, catalog), playbookSave(catalog)],
    prompt: (scope) => catalog.prompt(scope),
    commands: [playbooksCommand(host, catalog)],
    start: () => catalog.reload(),
    reload: () => catalog.reload(),
    check: () => checkSkills(host.settings.folder),
  };
}

const playbookRead = (host: BuiltinHost, catalog: Catalog): Tool => ({
  id: "builtin/playbook_read",
  name: "playbook_read",
  description: "Load a playbook, one of its files or an older version.",
  parameters: {
    type: "object",
    properties: { name: TEXT, arguments: { type: "object" }, file: TEXT, version: { type: "integer" } },
    required: ["name"],
  },
  readOnly: true,
  policy: "allow",
  async run(args, context) {
    const request = {
      name: requiredText(args, "name", CHARS.name),
      arguments: argumentsOf(args.arguments),
      file: optionalText(args, "file", CHARS.path),
      version: Number(args.version) || undefined,
    };
    const text = mask(await catalog.read(request, context), host.settings.secrets);
    return { outcome: "ok", text, tainted: await catalog.isServerPrompt(request.name, context) };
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

const playbookSave = (catalog: Catalog): Tool => ({
  id: "builtin/playbook_save",
  name: "playbook_save",
  description: "Save a procedure for this channel. Its body must stand alone.",
  parameters: {
    type: "object",
    properties: { name: TEXT, description: TEXT, body: TEXT },
    required: ["name", "description", "body"],
  },
  readOnly: false,
  policy: "ask",
  alwaysAsks: true,
  async preview(args, scope) {
    const { name, version, authorName, replaces } = await catalog.nextVersion(
      scope.place,
      authorOf(scope),
      editFrom(args),
    );
    const what = replaces
      ? `replaces the playbook ${code(name)} with version ${version}`
      : `saves the playbook ${code(name)}`;
    return `This ${what}, by ${shownName(authorName)}. Anyone in this channel can then run it.`;
  },
  async run(args, context) {
    const edit = editFrom(args);
    const version = await catalog.change(context.place, authorOf(context), edit);
    return { outcome: "ok", text: `Saved ${edit.name}, version ${version}. People can say \`playbooks\` to list it.` };
  },
});

const editFrom = (args: JsonObject): Edit => ({
  name: playbookName(requiredText(args, "name", CHARS.name)),
  description: oneLine(requiredText(args, "description", CHARS.description)),
  body: requiredText(args, "body", CHARS.body),
});

const authorOf = (scope: Scope): Person => requirePerson(scope, "A playbook has an author");

/** A button names one version in one channel, so that an old list deletes nothing newer. */
const keyOf = (place: Place, { name, version }: SavedPlaybook): string => idFrom(channelKey(place), name, version);

const lineOf = ({ name, description }: Listed): string => `${code(name)} ${literal(clip(oneLine(description), 80))}`;

const playbooksCommand = (host: BuiltinHost, catalog: Catalog): Command => ({
  word: "playbooks",
  summary: "The procedures that I can run here",
  async run({ place, person }) {
    const scope = { ...scopeAt(host.settings.dataDir, place, person), ...identityAt(host.settings, place) };
    const [saved, provided] = await Promise.all([catalog.saved(place), catalog.provided(scope)]);
    const problems = (await catalog.skills()).problems.map(
      ({ name, detail, remedy }) => `⚠ ${code(name)} is left out. ${detail} ${remedy}`,
    );
    const paragraphs = [
      saved.length + provided.length
        ? "Ask me to run or show any of these playbooks."
        : 'There are no playbooks here. After a task, say "save what we just did as NAME".',
      describeProvided(provided),
      [...problems.slice(0, SHOWN.problems), ...(problems.length > SHOWN.problems ? ["The log names more."] : [])].join(
        "\n",
      ),
      saved.length && "Saved in this channel:",
    ];
    const items = saved.map((playbook) => itemOf(place, playbook));
    return listing(paragraphs.filter(Boolean).join("\n\n"), items);
  },
  async click({ place, person }, rest) {
    const [verb, key] = rest.split(":");
    const playbook = (await catalog.saved(place)).find((candidate) => keyOf(place, candidate) === key);
    if (!playbook) return "That playbook was changed or deleted. Say `playbooks` for today's list.";
    const { name, body } = playbook;
    if (verb !== "delete") return `${lineOf(playbook)}\n\n${fenced(body)}`;
    try {
      await catalog.change(place, person, { name, description: "", body: "", deleted: true });
      return `Deleted ${code(name)}. Its versions are kept.`;
    } catch (error) {
      if (hasCode(error, "playbook")) return explain(error);
      throw error;
    }
  },
});

function describeProvided(provided: Listed[]): string {
  if (provided.length <= SHOWN.described) return provided.map((playbook) => `- ${lineOf(playbook)}`).join("\n");
  const names = provided.slice(0, SHOWN.named).map(({ name }) => code(name));
  return [...names, ...(provided.length > SHOWN.named ? [`and ${provided.length - SHOWN.named} more`] : [])].join(", ");
}

const itemOf = (place: Place, playbook: SavedPlaybook): Item => ({
  text: `${lineOf(playbook)} (version ${playbook.version}, ${shownName(playbook.authorName)}, ${dayOf(playbook.at)})`,
  buttons: [
    { action: `playbooks:read:${keyOf(place, playbook)}`, label: "Read" },
    { action: `playbooks:delete:${keyOf(place, playbook)}`, label: "Delete", style: "danger" },
  ],
});
