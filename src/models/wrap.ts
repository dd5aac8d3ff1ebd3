// Lets plain async functions wrap a model's requests, while the model's text keeps streaming.
import { EventQueue } from "../agent/event-queue.ts";
import { type Model, type ModelEvent, type ModelRequest, type Reply, replyOf } from "../agent/model.ts";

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
  const sendToModel: Send = (request, { signal, emit }) => replyOf(model.stream(request, signal), emit);
  const send = wrappers.reduceRight<Send>(
    (next, wrapper) => (request, exchange) => wrapper(request, next, exchange),
    sendToModel,
  );
  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    const events = new EventQueue<ModelEvent>();
    return yield* events.during(send(request, { signal, emit: (event) => events.push(event) }));
  }
  return { ...model, stream };
}
