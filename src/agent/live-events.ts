// A running tool reports progress and asks questions through callbacks. This queue turns both into the loop's events.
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

export class LiveEvents {
  readonly #queue: LiveEvent[] = [];
  #wake?: () => void;

  push(event: LiveEvent): void {
    this.#queue.push(event);
    this.#wake?.();
  }

  /** Yields each event that is pushed until `work` has settled, and returns its value. */
  async *during<T>(work: Promise<T>): AsyncGenerator<LiveEvent, T> {
    let settled = false;
    const settle = (): void => {
      settled = true;
      this.#wake?.();
    };
    work.then(settle, settle);
    while (!settled || this.#queue.length) {
      const event = this.#queue.shift();
      if (event) yield event;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
      // Only the first response counts.
      if (event?.type === "form") event.respondWith({ action: "cancel" });
    }
    return await work;
  }
}
