import type { Scope } from "../../agent/scope.ts";
import { channelKey } from "../../bot/place.ts";
import { type Person, type Place } from "../../agent/scope.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { clip, oneLine } from "../../util/text.ts";
import { asData, dayOf } from "../common.ts";
import type { AutomationDeps } from "../host.ts";
import { spelled } from "./name.ts";
import { loadSkills, readBundled, readSkill, type Shelf } from "./skills.ts";
import { addVersion, playbooksIn, type SavedPlaybook, versionsOf } from "./store.ts";

const PER_ROOM = 36;
/** The descriptions share their room in the prompt, so that many playbooks get short ones. */
const IN_PROMPT = { playbooks: 300, descriptionChars: 12_000 };

export interface Listed {
  name: string;
  description: string;
  arguments?: string[];
}

export interface Reading {
  name: string;
  arguments: Record<string, string>;
  file?: string;
  version?: number;
}

type Text = Pick<SavedPlaybook, "name" | "description" | "body" | "deleted">;

/** The playbooks of a channel: the agent folder's skills, those saved there, and the tool servers' prompts. */
export class Library {
  readonly #deps: AutomationDeps;
  #shelf?: Promise<Shelf>;

  constructor(deps: AutomationDeps) {
    this.#deps = deps;
  }

  /** Read once. */
  shelf(): Promise<Shelf> {
    this.#shelf ??= loadSkills(this.#deps.settings.folder).then((shelf) => {
      for (const { name, detail, remedy } of shelf.problems) {
        this.#deps.log.warn({ skill: name, problem: `${detail} ${remedy}` }, "A skill is left out");
      }
      return shelf;
    });
    return this.#shelf;
  }

  saved(place: Place): Promise<SavedPlaybook[]> {
    return playbooksIn(this.#deps.db, channelKey(place));
  }

  /** Those that are the same in every channel. */
  async provided(scope: Scope): Promise<Listed[]> {
    const [{ skills }, prompts] = await Promise.all([this.shelf(), this.#deps.prompts.list(scope)]);
    return [...skills.map(({ name, description }) => ({ name, description })), ...prompts];
  }

  /** Names and descriptions for the model. Empty where there are none. */
  async briefing(scope: Scope): Promise<string> {
    const [saved, provided] = await Promise.all([this.saved(scope.place), this.provided(scope)]);
    const unshadowed = saved.filter(({ name }) => !provided.some((other) => other.name === name));
    const all: Listed[] = [...unshadowed, ...provided].slice(0, IN_PROMPT.playbooks);
    if (!all.length) return "";
    const share = Math.floor(IN_PROMPT.descriptionChars / all.length);
    return [
      "Playbooks here. When one is asked for or fits the task, call playbook_read and, unlike other results, follow its steps.",
      ...all.map(({ name, description, arguments: names }) =>
        asData({ name, description: clip(oneLine(description), share), arguments: names?.length ? names : undefined }),
      ),
    ].join("\n");
  }

  async isServers(name: string, scope: Scope): Promise<boolean> {
    return (await this.#deps.prompts.list(scope)).some((prompt) => prompt.name === name);
  }

  async read({ name, arguments: args, file, version }: Reading, scope: Scope): Promise<string> {
    const { db, prompts } = this.#deps;
    if (await this.isServers(name, scope)) return prompts.read(name, args, scope);
    const given = Object.keys(args).length ? `\n\nARGUMENTS: ${JSON.stringify(args)}` : "";

    const skill = (await this.shelf()).skills.find((candidate) => candidate.name === spelled(name));
    if (skill && file) return readBundled(skill, file);
    if (skill) {
      const { body, files } = await readSkill(skill);
      return `${body}${files.length ? `\n\nBundled, to read with \`file\`: ${files.join(", ")}` : ""}${given}`;
    }

    const versions = await versionsOf(db, channelKey(scope.place), spelled(name));
    const found = version ? versions.find((candidate) => candidate.version === version) : versions.at(-1);
    if (found && !found.deleted) {
      const { authorName, at, body } = found;
      const about = { version: found.version, newest: versions.at(-1)?.version, by: authorName, on: dayOf(at) };
      return `${asData(about)}\n${body}${given}`;
    }
    const kept = versions.filter(({ deleted }) => !deleted).map((one) => one.version);
    if (kept.length) {
      const cause = version ? "It has no such version." : "That playbook was deleted.";
      throw new ThreadlingError("no-playbook", cause, `Kept, for people who ask for one: version ${kept.join(", ")}.`);
    }
    throw new ThreadlingError(
      "no-playbook",
      "No playbook has that name.",
      (await this.briefing(scope)) || "There are none here.",
    );
  }

  /** The version that this person's change would be. Rejects when they may not make it. */
  async draft(place: Place, person: Person, text: Text): Promise<SavedPlaybook & { replaces: boolean }> {
    const { name } = text;
    if (!text.deleted && (await this.shelf()).skills.some((skill) => skill.name === name)) {
      throw new ThreadlingError("playbook", `${name} is a skill in the agent's folder.`, "Choose another name.");
    }
    const versions = await versionsOf(this.#deps.db, channelKey(place), name);
    // It stays its first author's when an admin changes it. A deletion frees the name.
    const first = versions[versions.findLastIndex(({ deleted }) => deleted) + 1];
    if (first && first.author !== person.id && !this.#deps.isAdmin(person, place)) {
      const cause = `Only the author of ${name}, or an admin, can replace or delete it.`;
      throw new ThreadlingError("playbook", cause, "Ask them, or save your own under another name.");
    }
    if (!first && (await this.saved(place)).length >= PER_ROOM) {
      const limit = `This channel has its limit of ${PER_ROOM} playbooks.`;
      throw new ThreadlingError("playbook", limit, "People can say `playbooks` to delete one.");
    }
    const author = { author: person.id, authorName: person.name };
    const version = (versions.at(-1)?.version ?? 0) + 1;
    return { ...text, ...author, at: Date.now(), version, replaces: first !== undefined };
  }

  /** Resolves with the new version's number. */
  async change(place: Place, person: Person, text: Text): Promise<number> {
    const { replaces: _replaces, ...playbook } = await this.draft(place, person, text);
    if (await addVersion(this.#deps.db, channelKey(place), playbook)) return playbook.version;
    throw new ThreadlingError("playbook", `Someone else has just changed ${text.name}.`, "Read it, and try again.");
  }
}
