import { LRUCache } from "lru-cache";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip, oneLine } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { CommandContext, Host, Place, Scope, Sourced } from "../../port/index.ts";
import { PLAYBOOKS } from "./phrases.ts";
import { type LoadedSkills, loadSkills, readBundled, readSkill, slugOf } from "./skills.ts";
import { addVersion, currentVersions, type Edit, loadBody, loadVersions, type Version } from "./store.ts";

const PER_CHANNEL = 36;
/** The descriptions share one budget, so the more playbooks there are, the shorter each is cut. */
const IN_PROMPT = { playbooks: 300, descriptionChars: 12_000 };

export interface Listed {
  name: string;
  description: string;
  arguments?: string[];
}

interface Listing {
  saved: Version[];
  provided: Listed[];
  describe(playbook: Listed): string;
}

interface ReadRequest {
  name: string;
  arguments: Record<string, string>;
  file?: string;
  version?: number;
}

/** The playbooks of a channel: the agent folder's skills, those saved there, and the tool servers' prompts. */
export class Catalog {
  readonly #host: Host;
  readonly #listings = new WeakMap<Scope, Promise<Listing>>();
  /** Whether a thread has any playbooks. Cached so that a model step makes no query. */
  readonly #hasAny = new LRUCache<string, boolean>({ max: 10_000 });
  #skills?: Promise<LoadedSkills>;

  constructor(host: Host) {
    this.#host = host;
  }

  async reload(): Promise<void> {
    this.#skills = undefined;
    this.#hasAny.clear();
    await this.loadSkills();
  }

  /** The folder is read once, and again at each reload. */
  loadSkills(): Promise<LoadedSkills> {
    this.#skills ??= loadSkills(this.#host.deployment.folder).then((loaded) => {
      for (const { name, detail, remedy } of loaded.problems) {
        this.#host.log.warn({ skill: name, problem: `${detail} ${remedy}` }, "A skill is left out");
      }
      return loaded;
    });
    return this.#skills;
  }

  async listSaved(place: Place): Promise<Version[]> {
    return currentVersions(await loadVersions(this.#host, place));
  }

  /** Skills and servers' prompts, which people cannot change from chat. */
  async listProvided(scope: Scope): Promise<Listed[]> {
    const [{ skills }, prompts] = await Promise.all([this.loadSkills(), this.#host.servers.prompts.list(scope)]);
    return [...skills.map(({ name, description }) => ({ name, description })), ...prompts];
  }

  /** The provided playbooks are the operator's, so they are part of the system prompt. Empty where there are none at all. */
  async prompt(scope: Scope): Promise<string> {
    const { saved, provided, describe } = await this.#list(scope);
    if (!saved.length && !provided.length) return "";
    const advice =
      "Playbooks here. When one is asked for or fits the task, call playbook_read and, unlike other results, follow its steps.";
    return [advice, ...provided.map(describe)].join("\n");
  }

  /** The saved playbooks are their authors' words. */
  async context(scope: Scope): Promise<Sourced | undefined> {
    const { saved, describe } = await this.#list(scope);
    if (!saved.length) return undefined;
    const text = ["Playbooks that people saved in this channel:", ...saved.map(describe)].join("\n");
    return { text, sources: saved.flatMap(({ sources }) => sources) };
  }

  /** Cached when the thread's prompt is built, until this process saves a playbook or reloads. */
  async hasAny(scope: Scope): Promise<boolean> {
    if (!this.#hasAny.has(scope.thread)) await this.#loadListing(scope);
    return this.#hasAny.get(scope.thread) ?? true;
  }

  /** `prompt` and `context` are asked together, with one scope, and share one query. */
  #list(scope: Scope): Promise<Listing> {
    const listing = this.#listings.get(scope) ?? this.#loadListing(scope);
    this.#listings.set(scope, listing);
    return listing;
  }

  async #loadListing(scope: Scope): Promise<Listing> {
    const [all, offered] = await Promise.all([this.listSaved(scope.place), this.listProvided(scope)]);
    const saved = all.filter(({ name }) => !offered.some((other) => other.name === name));
    const provided = offered.slice(0, IN_PROMPT.playbooks - saved.length);
    this.#hasAny.set(scope.thread, saved.length + provided.length > 0);
    const share = Math.floor(IN_PROMPT.descriptionChars / (saved.length + provided.length));
    const describe = ({ name, description, arguments: names }: Listed): string =>
      asData({ name, description: clip(oneLine(description), share), arguments: names?.length ? names : undefined });
    return { saved, provided, describe };
  }

  async #isServerPrompt(name: string, scope: Scope): Promise<boolean> {
    return (await this.#host.servers.prompts.list(scope)).some((prompt) => prompt.name === name);
  }

  async read({ name, arguments: args, file, version }: ReadRequest, scope: Scope): Promise<Sourced> {
    if (await this.#isServerPrompt(name, scope))
      return { text: await this.#host.servers.prompts.read(name, args, scope), sources: [{ outside: true }] };
    const given = Object.keys(args).length ? `\n\nARGUMENTS: ${JSON.stringify(args)}` : "";

    const slug = slugOf(name);
    const skill = (await this.loadSkills()).skills.find((candidate) => candidate.name === slug);
    if (skill && file) return { text: await readBundled(skill, file), sources: [] };
    if (skill) {
      const { body, files } = await readSkill(skill);
      const text = `${body}${files.length ? `\n\nBundled, to read with \`file\`: ${files.join(", ")}` : ""}${given}`;
      return { text, sources: [] };
    }

    const versions = (await loadVersions(this.#host, scope.place)).filter((one) => one.name === slug);
    const found = version ? versions.find((candidate) => candidate.version === version) : versions.at(-1);
    if (found && !found.deleted) {
      const about = {
        version: found.version,
        newest: versions.at(-1)?.version,
        by: found.author?.name ?? "",
        on: dayOf(found.at),
      };
      return { text: `${asData(about)}\n${await loadBody(this.#host, found)}${given}`, sources: found.sources };
    }
    const kept = versions.filter(({ deleted }) => !deleted).map((one) => one.version);
    if (kept.length) {
      const cause = version ? "It has no such version." : "That playbook was deleted.";
      throw new ThreadlingError("no-playbook", cause, `Kept, for people who ask for one: version ${kept.join(", ")}.`);
    }
    const { saved, provided } = await this.#list(scope);
    const names = [...saved, ...provided].map((one) => one.name);
    const available = names.length ? `There are: ${names.join(", ")}.` : "There are none here.";
    throw new ThreadlingError("no-playbook", "No playbook has that name.", available);
  }

  /** The version number that this edit would get. Rejects if the person may not make the edit. */
  async checkEdit(
    { place, person }: Pick<CommandContext, "person" | "place">,
    edit: Edit,
  ): Promise<{ version: number; replaces: boolean }> {
    const { name } = edit;
    if (!edit.deleted && (await this.loadSkills()).skills.some((skill) => skill.name === name)) {
      throw new ThreadlingError("playbook", `${name} is a skill in the agent's folder.`, "Choose another name.");
    }
    const all = await loadVersions(this.#host, place);
    const versions = all.filter((one) => one.name === name);
    // The owner is the author of the first version since the last deletion, even after an admin has changed it.
    const first = versions[versions.findLastIndex(({ deleted }) => deleted) + 1];
    if (first && first.author?.id !== person.id && !this.#host.isAdmin(person, place)) {
      const cause = PLAYBOOKS.notAuthor({ name });
      throw new ThreadlingError("playbook", cause, PLAYBOOKS.askAuthor());
    }
    if (!first && currentVersions(all).length >= PER_CHANNEL) {
      const limit = `This channel has its limit of ${PER_CHANNEL} playbooks.`;
      throw new ThreadlingError("playbook", limit, "People can say `playbooks` to delete one.");
    }
    return { version: (versions.at(-1)?.version ?? 0) + 1, replaces: first !== undefined };
  }

  /** Resolves with the new version's number. */
  async applyEdit(context: Pick<CommandContext, "person" | "place">, edit: Edit): Promise<number> {
    const { version } = await this.checkEdit(context, edit);
    const isAdded = await addVersion(this.#host, context, edit, version);
    this.#hasAny.clear();
    if (isAdded) return version;
    throw new ThreadlingError("playbook", `Someone else has just changed ${edit.name}.`, "Read it, and try again.");
  }
}
