import type { Person, Place, Scope } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip, oneLine } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { BuiltinHost } from "../host.ts";
import { type LoadedSkills, loadSkills, readBundled, readSkill, slugOf } from "./skills.ts";
import { addVersion, playbooksIn, type SavedPlaybook, versionsOf } from "./store.ts";

const PER_CHANNEL = 36;
/** The descriptions share one budget, so the more playbooks there are, the shorter each is cut. */
const IN_PROMPT = { playbooks: 300, descriptionChars: 12_000 };

export interface Listed {
  name: string;
  description: string;
  arguments?: string[];
}

interface ReadRequest {
  name: string;
  arguments: Record<string, string>;
  file?: string;
  version?: number;
}

export type Edit = Pick<SavedPlaybook, "name" | "description" | "body" | "deleted">;

/** The playbooks of a channel: the agent folder's skills, those saved there, and the tool servers' prompts. */
export class Catalog {
  readonly #host: BuiltinHost;
  #skills?: Promise<LoadedSkills>;

  constructor(host: BuiltinHost) {
    this.#host = host;
  }

  async reload(): Promise<void> {
    this.#skills = undefined;
    await this.skills();
  }

  /** The folder is read once, and again at each reload. */
  skills(): Promise<LoadedSkills> {
    this.#skills ??= loadSkills(this.#host.settings.folder).then((loaded) => {
      for (const { name, detail, remedy } of loaded.problems) {
        this.#host.log.warn({ skill: name, problem: `${detail} ${remedy}` }, "A skill is left out");
      }
      return loaded;
    });
    return this.#skills;
  }

  saved(place: Place): Promise<SavedPlaybook[]> {
    return playbooksIn(this.#host.db, channelKey(place));
  }

  /** Skills and servers' prompts, which people cannot change from chat. */
  async provided(scope: Scope): Promise<Listed[]> {
    const [{ skills }, prompts] = await Promise.all([this.skills(), this.#host.mcp.prompts.list(scope)]);
    return [...skills.map(({ name, description }) => ({ name, description })), ...prompts];
  }

  /** Names and descriptions for the model. Empty where there are none. */
  async prompt(scope: Scope): Promise<string> {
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

  async isServerPrompt(name: string, scope: Scope): Promise<boolean> {
    return (await this.#host.mcp.prompts.list(scope)).some((prompt) => prompt.name === name);
  }

  async read({ name, arguments: args, file, version }: ReadRequest, scope: Scope): Promise<string> {
    const { db, mcp } = this.#host;
    if (await this.isServerPrompt(name, scope)) return mcp.prompts.read(name, args, scope);
    const given = Object.keys(args).length ? `\n\nARGUMENTS: ${JSON.stringify(args)}` : "";

    const skill = (await this.skills()).skills.find((candidate) => candidate.name === slugOf(name));
    if (skill && file) return readBundled(skill, file);
    if (skill) {
      const { body, files } = await readSkill(skill);
      return `${body}${files.length ? `\n\nBundled, to read with \`file\`: ${files.join(", ")}` : ""}${given}`;
    }

    const versions = await versionsOf(db, channelKey(scope.place), slugOf(name));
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
    const available = (await this.prompt(scope)) || "There are none here.";
    throw new ThreadlingError("no-playbook", "No playbook has that name.", available);
  }

  /** The version that this person's change would be. Rejects when they may not make it. */
  async nextVersion(place: Place, person: Person, edit: Edit): Promise<SavedPlaybook & { replaces: boolean }> {
    const { name } = edit;
    if (!edit.deleted && (await this.skills()).skills.some((skill) => skill.name === name)) {
      throw new ThreadlingError("playbook", `${name} is a skill in the agent's folder.`, "Choose another name.");
    }
    const versions = await versionsOf(this.#host.db, channelKey(place), name);
    // The owner is the author of the first version since the last deletion, even after an admin has changed it.
    const first = versions[versions.findLastIndex(({ deleted }) => deleted) + 1];
    if (first && first.author !== person.id && !this.#host.isAdmin(person, place)) {
      const cause = `Only the author of ${name}, or an admin, can replace or delete it.`;
      throw new ThreadlingError("playbook", cause, "Ask them, or save your own under another name.");
    }
    if (!first && (await this.saved(place)).length >= PER_CHANNEL) {
      const limit = `This channel has its limit of ${PER_CHANNEL} playbooks.`;
      throw new ThreadlingError("playbook", limit, "People can say `playbooks` to delete one.");
    }
    const author = { author: person.id, authorName: person.name };
    const version = (versions.at(-1)?.version ?? 0) + 1;
    return { ...edit, ...author, at: Date.now(), version, replaces: first !== undefined };
  }

  /** Resolves with the new version's number. */
  async change(place: Place, person: Person, edit: Edit): Promise<number> {
    const { replaces: _replaces, ...playbook } = await this.nextVersion(place, person, edit);
    if (await addVersion(this.#host.db, channelKey(place), playbook)) return playbook.version;
    throw new ThreadlingError("playbook", `Someone else has just changed ${edit.name}.`, "Read it, and try again.");
  }
}
