// A running tool reports progress and asks questions through callbacks. This queue turns both into the loop's events.
import { EventQueue } from "./event-queue.ts";
import type { Elicitation, ElicitationAnswer } from "./form.ts";
import type { Tool } from "./tool.ts";

export type LiveEvent =
  /** `id` is the call's. */
  | { type: "progress"; id: string; text: string }
  /** A tool asks people a question. It is cancelled unless `respondWith` is called before the next event is read. */
  | {
      type: "form";
      tool: Tool;
      request: Elicitation;
      callEnded: AbortSignal;
      respondWith(answer: ElicitationAnswer | Promise<ElicitationAnswer>): void;
    };

/** Cancels a form that its reader has not answered. Only the first response counts. */
export const liveEvents = (): EventQueue<LiveEvent> =>
  new EventQueue((event) => event.type === "form" && event.respondWith({ action: "cancel" }));
