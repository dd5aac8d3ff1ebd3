// Lets plain async functions wrap a model's requests, while the model's text keeps streaming.
import type { Model, ModelEvent, ModelRequest, Reply } from "../agent/model.ts";

interface Exchange {
  signal: AbortSignal;
  /** Passes streamed text on, towards the caller of `Model.stream`. */
  emit(event: ModelEvent): void;
}

type Send = (request: ModelRequest, exchange: Exchange) => Promise<Reply>;

/** Must settle promptly once the signal aborts. */
export type ModelWrapper = (request: ModelRequest, next: Send, exchange: Exchange) => Promise<Reply>;

/** The first wrapper is outermost. */
export function wrapModel(model: Model, wrappers: readonly ModelWrapper[]): Model {
  async function sendToModel(request: ModelRequest, { signal, emit }: Exchange): Promise<Reply> {
    const stream = model.stream(request, signal);
    for (;;) {
      const step = await stream.next();
      if (step.done) return step.value;
      emit(step.value);
    }
  }
  const send = wrappers.reduceRight<Send>(
    (next, wrapper) => (request, exchange) => wrapper(request, next, exchange),
    sendToModel,
  );
  return { ...model, stream: (request, signal) => streamEvents((emit) => send(request, { signal, emit })) };
}

/** Yields what `work` emits, and then ends as `work` does. */
async function* streamEvents(work: (emit: Exchange["emit"]) => Promise<Reply>): AsyncGenerator<ModelEvent, Reply> {
  const events: ModelEvent[] = [];
  let wake = (): void => {};
  let settled = false;
  const reply = work((event) => {
    events.push(event);
    wake();
  });
  void Promise.allSettled([reply]).then(() => {
    settled = true;
    wake();
  });
  while (events.length || !settled) {
    if (events.length) yield* events.splice(0);
    else await new Promise<void>((resolve) => (wake = resolve));
  }
  return reply;
}
