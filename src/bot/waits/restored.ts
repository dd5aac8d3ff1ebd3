// Work that was under way or queued when a backup was made. It may have been done since, so a person decides.

import type { PauseAnswer, RestoredWait } from "../../store/shapes/wait.ts";
import { unlessOwner, type WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

/** A new message starts a new task. A trigger queues behind the wait, since no person would have decided. */
export const restored: WaitKind<RestoredWait, PauseAnswer> = {
  waitsFor: WAIT.restoreAwaited(),
  objection: (_wait, _choice, person, authority) => unlessOwner(authority, person),
  press: async (_wait, _choice, by) => ({ answer: { type: "continue", by } }),
  resolve: () => ({ footer: WAIT.continued() }),
};
