// The `playbooks` command, which lists a channel's playbooks, with buttons to read or delete the saved ones.

import { explanation, hasCode } from "../../lib/errors.ts";
import { joined, sentences } from "../../lib/language.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip, code, fenced, literal, oneLine, shownName } from "../../lib/text.ts";
import { shownDay } from "../../lib/time.ts";
import type { Check, Command, Host, Language, Text } from "../../port/index.ts";
import type { Catalog, Listed } from "./catalog.ts";
import { PLAYBOOKS } from "./phrases.ts";
import { loadBody, type Version } from "./store.ts";

/** How many entries the list shows. With more than `described` skills and prompts, it gives only their names. */
const SHOWN = { described: 20, named: 80, problems: 5 };

export const playbooksCommand = (host: Host, catalog: Catalog): Command => ({
  word: "playbooks",
  summary: PLAYBOOKS.summary(),
  async run({ place, person, language }) {
    const scope = host.scopeAt(place, person);
    const [saved, provided] = await Promise.all([catalog.listSaved(place), catalog.listProvided(scope)]);
    const paragraphs = [
      saved.length + provided.length ? PLAYBOOKS.intro() : PLAYBOOKS.none(),
      describeProvided(provided),
      describeProblems((await catalog.loadSkills()).problems),
      saved.length > 0 && PLAYBOOKS.saved(),
    ];
    return listing(
      language.say(joined(paragraphs, "\n\n")),
      saved.map((playbook) => toItem(playbook, language)),
    );
  },
  async click(context, value) {
    const [verb, key] = value.split(":");
    const playbook = (await catalog.listSaved(context.place)).find((candidate) => candidate.key === key);
    if (!playbook) return PLAYBOOKS.changed();
    if (verb !== "delete") return `${describe(playbook)}\n\n${fenced(await loadBody(host, playbook))}`;
    try {
      await catalog.applyEdit(context, { name: playbook.name, description: "", body: "", deleted: true });
      return PLAYBOOKS.deleted({ name: code(playbook.name) });
    } catch (error) {
      if (hasCode(error, "playbook")) return explanation(error);
      throw error;
    }
  },
});

const describe = ({ name, description }: Listed): string => `${code(name)} ${literal(clip(oneLine(description), 80))}`;

function describeProvided(provided: Listed[]): Text {
  if (provided.length <= SHOWN.described) return provided.map((playbook) => `- ${describe(playbook)}`).join("\n");
  const names = provided.slice(0, SHOWN.named).map(({ name }) => code(name));
  return joined(
    [...names, provided.length > SHOWN.named && COMMON.more({ count: provided.length - SHOWN.named })],
    ", ",
  );
}

function describeProblems(problems: Check[]): Text {
  const shown = problems.slice(0, SHOWN.problems);
  const lines = shown.map(({ name, detail, remedy }) =>
    sentences("⚠", PLAYBOOKS.leftOut({ name: code(name) }), detail, remedy),
  );
  return joined([...lines, problems.length > shown.length && PLAYBOOKS.moreInLog()], "\n");
}

const toItem = (playbook: Version, language: Language): Item => ({
  text: language.say(
    PLAYBOOKS.entry({
      playbook: describe(playbook),
      version: playbook.version,
      author: playbook.author?.name ? shownName(playbook.author.name) : COMMON.someone(),
      day: shownDay(playbook.at),
    }),
  ),
  buttons: [
    { action: `playbooks:read:${playbook.key}`, label: language.say(PLAYBOOKS.read()) },
    { action: `playbooks:delete:${playbook.key}`, label: language.say(PLAYBOOKS.delete()), style: "danger" },
  ],
});
