import { scopeAt } from "../../bot/place.ts";
import { type Command } from "../../bot/plugin.ts";
import { channelKey } from "../../bot/place.ts";
import { type Place } from "../../agent/scope.ts";
import { explain, hasCode } from "../../util/errors.ts";
import { idFrom } from "../../util/ids.ts";
import { clip, code, fenced, literal, oneLine, shownName } from "../../util/text.ts";
import { dayOf, type Item, listing } from "../common.ts";
import type { Library, Listed } from "./library.ts";
import type { SavedPlaybook } from "./store.ts";

const DESCRIBED = 20;
const NAMED = 80;
const PROBLEMS = 5;

/** A button holds for one version in one channel, so that an old list deletes nothing newer. */
const keyOf = (place: Place, { name, version }: SavedPlaybook): string => idFrom(channelKey(place), name, version);

const lineOf = ({ name, description }: Listed): string => `${code(name)} ${literal(clip(oneLine(description), 80))}`;

export const playbooksCommand = (library: Library): Command => ({
  word: "playbooks",
  summary: "The procedures that I can run here",
  async run(place, person) {
    const scope = scopeAt(place, person);
    const [saved, provided, shelf] = await Promise.all([
      library.saved(place),
      library.provided(scope),
      library.shelf(),
    ]);
    const problems = shelf.problems.map(
      ({ name, detail, remedy }) => `⚠ ${code(name)} is left out. ${detail} ${remedy}`,
    );
    const paragraphs = [
      saved.length + provided.length
        ? "Ask me to run or show any of these playbooks."
        : 'There are no playbooks here. After a task, say "save what we just did as NAME".',
      describeProvided(provided),
      [...problems.slice(0, PROBLEMS), ...(problems.length > PROBLEMS ? ["The log names more."] : [])].join("\n"),
      saved.length && "Saved in this channel:",
    ];
    const items = saved.map((playbook) => itemOf(place, playbook));
    return listing(paragraphs.filter(Boolean).join("\n\n"), items);
  },
  async click({ place, person }, rest) {
    const [verb, key] = rest.split(":");
    const playbook = (await library.saved(place)).find((candidate) => keyOf(place, candidate) === key);
    if (!playbook) return "That playbook was changed or deleted. Say `playbooks` for today's list.";
    const { name, body } = playbook;
    if (verb !== "delete") return `${lineOf(playbook)}\n\n${fenced(body)}`;
    try {
      await library.change(place, person, { name, description: "", body: "", deleted: true });
      return `Deleted ${code(name)}. Its versions are kept.`;
    } catch (error) {
      if (hasCode(error, "playbook")) return explain(error);
      throw error;
    }
  },
});

function describeProvided(provided: Listed[]): string {
  if (provided.length <= DESCRIBED) return provided.map((playbook) => `- ${lineOf(playbook)}`).join("\n");
  const names = provided.slice(0, NAMED).map(({ name }) => code(name));
  return [...names, ...(provided.length > NAMED ? [`and ${provided.length - NAMED} more`] : [])].join(", ");
}

const itemOf = (place: Place, playbook: SavedPlaybook): Item => ({
  text: `${lineOf(playbook)} (version ${playbook.version}, ${shownName(playbook.authorName)}, ${dayOf(playbook.at)})`,
  buttons: [
    { action: `playbooks:read:${keyOf(place, playbook)}`, label: "Read" },
    { action: `playbooks:delete:${keyOf(place, playbook)}`, label: "Delete", style: "danger" },
  ],
});
