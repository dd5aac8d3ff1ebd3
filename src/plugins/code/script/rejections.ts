/**
 * Runs inside QuickJS, from its source text, so it must use nothing else of this module. It defines the global function
 * `name`, which source.ts calls. Returns a function that throws the first rejection that nothing has handled.
 */
export function trackRejections(name: string): () => void {
  const Native = Promise;
  const { then } = Native.prototype;
  const handled = new WeakSet<object>();
  const rejected = new Map<object, unknown>();

  function track(promise: Promise<unknown>): Promise<unknown> {
    then.call(promise, undefined, (error: unknown) => handled.has(promise) || rejected.set(promise, error));
    handled.delete(promise);
    return promise;
  }
  const tracking = { apply: (make: () => Promise<unknown>, self: unknown, args: []) => track(make.apply(self, args)) };

  // `await`, `then` and `Promise.all` each read a promise's constructor, which is the only sign that they use it.
  Object.defineProperty(Native.prototype, "constructor", {
    get(this: object) {
      handled.add(this);
      rejected.delete(this);
      return Native;
    },
  });
  // biome-ignore lint/suspicious/noThenProperty: this is the method of promises
  Object.defineProperty(Native.prototype, "then", { value: new Proxy(then, tracking) });
  for (const method of ["all", "any", "race", "reject"] as const) {
    Object.defineProperty(Native, method, {
      value: new Proxy(Native[method].bind(Native) as () => Promise<unknown>, tracking),
    });
  }
  const generators = Object.getPrototypeOf(async function* () {}).prototype;
  generators.next = new Proxy(generators.next, tracking);
  Object.defineProperty(Native, "resolve", { value: Native.resolve.bind(Native) });
  Object.defineProperty(globalThis, name, { value: track });
  globalThis.Promise = new Proxy(Native, { construct: (target, args) => track(Reflect.construct(target, args)) });

  return () => {
    for (const error of rejected.values()) throw error;
  };
}
