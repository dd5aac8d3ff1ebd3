// After a time in which the bot heard no events, asks the platform what became of the messages that a thread holds.
import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { MessageRef } from "../../port/platform.ts";
import { findCopies } from "../../store/erase/holders.ts";
import { recordErasure } from "../../store/erase/record.ts";
import type { Revision } from "../../store/shapes/input.ts";
import { markHeard } from "../../store/threads.ts";
import { addRevision, editOf, loadHolders } from "../inbox/revisions.ts";
import type { TurnParts } from "./parts.ts";
import { passOn } from "./revisions.ts";

const PATIENCE_MS = 20 * SECOND;

/** Stores each change as if its event had come. If the platform does not answer, the next turn asks again. */
export async function recheck(since: number, parts: TurnParts): Promise<void> {
  const { db, settings, thread, platform, work, signals } = parts;
  if (!platform.changes) return;
  await work.commit();
  const copies = await findCopies(db, thread.id);
  const refs = copies.flatMap(({ message, channel, thread: said }): MessageRef[] => {
    // Whether an edit's author is admitted depends on the server, and on whether the place is a DM.
    const { direct, guild } = channel === thread.place.channel ? thread.place : ({} as Partial<Place>);
    const place = channel
      ? { platform: platform.name, channel, thread: said ?? undefined, direct, guild }
      : thread.place;
    return place.thread ? [{ id: message, place }] : [];
  });
  const signal = AbortSignal.any([signals.stopSignal, AbortSignal.timeout(PATIENCE_MS)]);
  const changes = await unlessAborted(signal, platform.changes(refs, since)).catch((error: unknown) => {
    thread.log.warn(problemOf(error), "Edits and deletions during an outage could not be read");
  });
  if (!changes) return;

  async function announce({ place, id }: MessageRef, revision: Revision): Promise<void> {
    for (const holder of await loadHolders(db, place, id)) {
      await (holder.id === thread.id ? addRevision(db, holder.id, revision) : passOn(db, holder, revision));
    }
  }
  for (const { place, id } of changes.deleted) {
    await recordErasure(settings.dataDir, { kind: "message", place, message: id });
    await announce({ place, id }, { kind: "delete", message: id });
  }
  for (const { place, message } of changes.edited) {
    await announce({ place, id: message.id }, editOf(settings, place, message));
  }
  await markHeard(db, thread.id);
}
