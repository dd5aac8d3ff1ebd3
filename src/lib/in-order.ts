/** Runs one piece of work at a time for each key, in the order of the calls. An idle key holds no memory. */
export function inOrder(): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const newest = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const done = Promise.resolve(newest.get(key)).then(work);
    const forget = (): unknown => newest.get(key) === settled && newest.delete(key);
    const settled: Promise<unknown> = done.then(forget, forget);
    newest.set(key, settled);
    return done;
  };
}
