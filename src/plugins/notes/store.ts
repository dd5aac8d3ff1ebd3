// The rows of notes and time zones. Their labels tell `erase` what to delete with a person or with a DM.

import { idFrom } from "../../lib/ids.ts";
import {
  type Collection,
  type CommandContext,
  channelKey,
  type Host,
  humanIn,
  type Source,
  UNKNOWN_AUTHOR,
} from "../../port/index.ts";
import { NOTES } from "./phrases.ts";

export interface Note {
  id: string;
  text: string;
  at: number;
  /** Erasing the author deletes the whole row, so the name can be part of the value. */
  authorName: string;
}

/** Whether a note belongs to the channel, or to the person who asked for it. */
export type NoteScope = "channel" | "person";

/** The notes of one channel or of one person. */
export class NoteList {
  readonly #rows: Collection<Note>;
  readonly #scope: NoteScope;
  readonly #context: Pick<CommandContext, "person" | "place">;
  /** Names the channel or the person. Note ids are made from it, and posted buttons hold those ids. */
  readonly #holder: string;
  readonly #prefix: string;
  readonly #host: Host;

  constructor(host: Host, scope: NoteScope, context: Pick<CommandContext, "person" | "place">) {
    const { place, person } = context;
    this.#rows = host.collection("notes");
    this.#host = host;
    this.#scope = scope;
    this.#context = context;
    this.#holder = scope === "person" ? `${place.platform}:person:${person.id}` : channelKey(place);
    this.#prefix = `${idFrom(this.#holder)}:`;
  }

  /** Oldest first. */
  async load(): Promise<(Note & { sources: Source[] })[]> {
    const rows = await this.#rows.list({ prefix: this.#prefix });
    const notes = rows.map(({ value, owner, madeFrom }) => ({
      ...value,
      sources: [{ author: owner?.id ?? UNKNOWN_AUTHOR }, ...(madeFrom?.sources ?? [])],
    }));
    return notes.sort((a, b) => a.at - b.at);
  }

  /** Does nothing if the list has a note with this text. */
  async add(text: string, sources?: Source[]): Promise<void> {
    const { place } = this.#context;
    const author = humanIn(this.#context);
    const id = idFrom(this.#holder, text);
    const note = {
      id,
      text,
      at: Date.now(),
      authorName: author?.name ?? this.#host.languageAt(place).say(NOTES.automation()),
    };
    await this.#rows.put(this.#prefix + id, note, {
      ifVersion: 0,
      madeFrom: sources && { platform: place.platform, sources },
      owner: author && { platform: place.platform, id: author.id },
      channel: this.#scope === "channel" ? channelKey(place) : undefined,
    });
  }

  /** Resolves with the note, unless the list does not have it. */
  async remove(id: string): Promise<Note | undefined> {
    const row = await this.#rows.get(this.#prefix + id);
    return row && (await this.#rows.delete(row.key)) ? row.value : undefined;
  }
}

const zones = (host: Host): Collection<string> => host.collection("timezones");

export const loadZone = async (host: Host, platform: string, id: string): Promise<string | undefined> =>
  (await zones(host).get(`${platform}:${id}`))?.value;

export const saveZone = (host: Host, platform: string, id: string, zone: string): Promise<boolean> =>
  zones(host).put(`${platform}:${id}`, zone, { owner: { platform, id } });

export const deleteZone = (host: Host, platform: string, id: string): Promise<boolean> =>
  zones(host).delete(`${platform}:${id}`);
