import { EventEmitter, setMaxListeners } from "node:events";

/** How a run is reached from outside. It emits `look` whenever the store may hold news for it. */
export class Signals extends EventEmitter<{ look: [] }> {
  /** The run must end soon, and leave its task for a later one. */
  leaving = false;
  #steps = new AbortController();
  #calls = new AbortController();

  /** Cancels the model request, and keeps further calls from starting. */
  get steps(): AbortSignal {
    return this.#steps.signal;
  }

  /** Cancels running calls. */
  get calls(): AbortSignal {
    return this.#calls.signal;
  }

  /** Fresh signals for the next stretch of work. */
  rearm(): void {
    this.#steps = new AbortController();
    this.#calls = new AbortController();
    // Each call of a step listens, and there may be many.
    setMaxListeners(0, this.#calls.signal, this);
  }

  /** Returns what cancels the present stretch of work, and no later one. */
  canceller(): () => void {
    const controllers = [this.#steps, this.#calls];
    return () => {
      for (const controller of controllers) controller.abort();
    };
  }

  /** Lets running calls finish. */
  leave(): void {
    this.leaving = true;
    this.#steps.abort();
  }

  leaveNow(): void {
    this.leave();
    this.#calls.abort();
  }
}
