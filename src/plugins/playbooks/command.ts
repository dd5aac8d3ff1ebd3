// The `playbooks` command, which lists a channel's playbooks, with buttons to read or delete the saved ones.
import { explain, hasCode } from "../../lib/errors.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, fenced, literal, oneLine, shownName } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { Check, Command, Host } from "../../port/index.ts";
import type { Catalog, Listed } from "./catalog.ts";
import { loadBody, type Version } from "./store.ts";

/** How many entries the list shows. With more than `described` skills and prompts, it gives only their names. */
const SHOWN = { described: 20, named: 80, problems: 5 };

export const playbooksCommand = (host: Host, catalog: Catalog): Command => ({
  word: "playbooks",
  summary: "The procedures that I can run here",
  async run({ place, person }) {
    const scope = host.scopeAt(place, person);
    const [saved, provided] = await Promise.all([catalog.listSaved(place), catalog.listProvided(scope)]);
    const paragraphs = [
      saved.length + provided.length
        ? "Ask me to run or show any of these playbooks."
        : 'There are no playbooks here. After a task, say "save what we just did as NAME".',
      describeProvided(provided),
      describeProblems((await catalog.loadSkills()).problems),
      saved.length && "Saved in this channel:",
    ];
    return listing(paragraphs.filter(Boolean).join("\n\n"), saved.map(toItem));
  },
  async click(context, value) {
    const [verb, key] = value.split(":");
    const playbook = (await catalog.listSaved(context.place)).find((candidate) => candidate.key === key);
    if (!playbook) return "That playbook was changed or deleted. Say `playbooks` for today's list.";
    if (verb !== "delete") return `${describe(playbook)}\n\n${fenced(await loadBody(host, playbook))}`;
    try {
      await catalog.applyEdit(context, { name: playbook.name, description: "", body: "", deleted: true });
      return `Deleted ${code(playbook.name)}. Its versions are kept.`;
    } catch (error) {
      if (hasCode(error, "playbook")) return explain(error);
      throw error;
    }
  },
});

const describe = ({ name, description }: Listed): string => `${code(name)} ${literal(clip(oneLine(description), 80))}`;

function describeProvided(provided: Listed[]): string {
  if (provided.length <= SHOWN.described) return provided.map((playbook) => `- ${describe(playbook)}`).join("\n");
  const names = provided.slice(0, SHOWN.named).map(({ name }) => code(name));
  return [...names, ...(provided.length > SHOWN.named ? [`and ${provided.length - SHOWN.named} more`] : [])].join(", ");
}

function describeProblems(problems: Check[]): string {
  const shown = problems.slice(0, SHOWN.problems);
  const lines = shown.map(({ name, detail, remedy }) => `⚠ ${code(name)} is left out. ${detail} ${remedy}`);
  return [...lines, ...(problems.length > shown.length ? ["The log names more."] : [])].join("\n");
}

const toItem = (playbook: Version): Item => ({
  text: `${describe(playbook)} (version ${playbook.version}, ${shownName(playbook.author?.name)}, ${dayOf(playbook.at)})`,
  buttons: [
    { action: `playbooks:read:${playbook.key}`, label: "Read" },
    { action: `playbooks:delete:${playbook.key}`, label: "Delete", style: "danger" },
  ],
});
