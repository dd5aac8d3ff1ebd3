import { setMaxListeners } from "node:events";

/** How a turn is interrupted from outside: by a person's `stop`, a shutdown, or another replica's takeover. */
export class Signals {
  /** The turn must end soon, and leave its task for a later turn. */
  leaving = false;
  #steps = new AbortController();
  #calls = new AbortController();
  #stop = new AbortController();

  /** Cancels the model request, and keeps further calls from starting. */
  get stepSignal(): AbortSignal {
    return this.#steps.signal;
  }

  /** Cancels running calls. */
  get callSignal(): AbortSignal {
    return this.#calls.signal;
  }

  /** Aborts only for a person's `stop`. A shutdown must not abort it, since a cancelled download is not repeated. */
  get stopSignal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Fresh signals for the turn's next move. */
  renew(): void {
    this.#steps = new AbortController();
    this.#calls = new AbortController();
    this.#stop = new AbortController();
    // Each call of a step adds a listener, and there may be many.
    setMaxListeners(0, this.#calls.signal);
  }

  cancel(): void {
    this.canceller()();
  }

  /** Returns a function that cancels the turn's current move, and has no effect on a later one. */
  canceller(): () => void {
    const controllers = [this.#steps, this.#calls, this.#stop];
    return () => {
      for (const controller of controllers) controller.abort();
    };
  }

  /** Ends the turn once its running calls have finished. */
  leave(): void {
    this.leaving = true;
    this.#steps.abort();
  }

  leaveNow(): void {
    this.leave();
    this.#calls.abort();
  }
}
