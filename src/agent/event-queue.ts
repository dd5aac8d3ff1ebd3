/** Turns the callbacks of an async function into the events of a generator. */
export class EventQueue<Event> {
  readonly #queue: Event[] = [];
  readonly #afterRead?: (event: Event) => void;
  #wake?: () => void;

  constructor(afterRead?: (event: Event) => void) {
    this.#afterRead = afterRead;
  }

  push(event: Event): void {
    this.#queue.push(event);
    this.#wake?.();
  }

  /** Yields each event that is pushed until `work` has settled, and returns the value of `work`. */
  async *during<T>(work: Promise<T>): AsyncGenerator<Event, T> {
    let settled = false;
    const settle = (): void => {
      settled = true;
      this.#wake?.();
    };
    work.then(settle, settle);
    while (!settled || this.#queue.length) {
      if (!this.#queue.length) await new Promise<void>((resolve) => (this.#wake = resolve));
      for (const event of this.#queue.splice(0)) {
        yield event;
        this.#afterRead?.(event);
      }
    }
    return await work;
  }
}
