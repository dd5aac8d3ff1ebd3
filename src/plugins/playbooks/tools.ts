// The `playbook_read` and `playbook_save` tools.

import { z } from "zod";
import { optionalText, requiredText } from "../../lib/arguments.ts";
import { sentences } from "../../lib/language.ts";
import { code, oneLine, shownName } from "../../lib/text.ts";
import {
  type CommandContext,
  type Host,
  requirePerson,
  type Scope,
  type Tool,
  tool,
  toolResult,
} from "../../port/index.ts";
import type { Catalog } from "./catalog.ts";
import { PLAYBOOKS } from "./phrases.ts";
import { playbookName } from "./skills.ts";
import { TITLES } from "./title-phrases.ts";

const NAME_CHARS = 200;

export const playbookRead = (host: Host, catalog: Catalog): Tool =>
  tool({
    name: "playbook_read",
    title: TITLES.playbookRead(),
    mainArgument: "name",
    description: "Load a playbook, one of its files or an older version.",
    // `arguments` and `version` take any value, since small models send text for both.
    parameters: z.object({
      name: requiredText(NAME_CHARS),
      arguments: z.unknown().optional().meta({ type: "object" }),
      file: optionalText(1000),
      version: z.unknown().optional().meta({ type: "integer" }),
    }),
    readOnly: true,
    trusted: true,
    isOffered: (scope) => catalog.hasAny(scope),
    async run({ name, arguments: given, file, version }, context) {
      const request = { name, arguments: toTextByName(given), file, version: Number(version) || undefined };
      const { text, sources } = await catalog.read(request, context);
      return toolResult({ text: host.mask(text), sources });
    },
  });

/** An MCP prompt takes only named text arguments. */
function toTextByName(given: unknown): Record<string, string> {
  const named = given && typeof given === "object" ? given : { input: given || undefined };
  const pairs = Object.entries(named).filter(([, value]) => value != null);
  return Object.fromEntries(
    pairs.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

export const playbookSave = (catalog: Catalog): Tool =>
  tool({
    name: "playbook_save",
    title: TITLES.playbookSave(),
    mainArgument: "name",
    description:
      "Save a procedure (steps, a routine, a checklist) as a playbook of this channel. Its body must stand alone.",
    parameters: z.object({
      name: requiredText(NAME_CHARS),
      description: requiredText(1024).overwrite(oneLine),
      body: requiredText(10_000),
    }),
    trusted: true,
    alwaysAsks: true,
    async preview(args, scope) {
      const name = playbookName(args.name);
      const { version, replaces } = await catalog.checkEdit(requireAuthor(scope), { ...args, name });
      const about = { name: code(name), author: shownName(scope.person.name) };
      const what = replaces ? PLAYBOOKS.replaces({ ...about, version }) : PLAYBOOKS.saves(about);
      return sentences(what, PLAYBOOKS.anyoneRuns());
    },
    async run(args, context) {
      const name = playbookName(args.name);
      const version = await catalog.applyEdit(requireAuthor(context), {
        ...args,
        name,
        sources: await context.sources(),
      });
      return `Saved ${name}, version ${version}. People can say \`playbooks\` to list it.`;
    },
  });

const requireAuthor = (scope: Scope): Pick<CommandContext, "person" | "place"> => ({
  place: scope.place,
  person: requirePerson(scope, "A playbook has an author"),
});
